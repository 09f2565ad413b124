"""A batch of lists made ready for re-ranking, once, however many re-rankers then try it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from recsys.base.arrays import Doubles, Floats, Indices, Mask, Offsets, evenly, plain
from recsys.base.errors import InputError
from recsys.base.limits import check_candidates, check_k
from recsys.data.items.catalogue import Catalogue
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.data.log.stats import LogStats
from recsys.data.policy import ShowPolicy
from recsys.data.ranks import discounts
from recsys.density.bias import Bias
from recsys.density.shrinkage import Population
from recsys.density.statistic import Densities, densities
from recsys.io.embedding_files import Vectors, load_embeddings
from recsys.io.loading.catalogue import load_catalogue
from recsys.io.loading.events import load_history
from recsys.io.loading.joins import check_join, check_known, check_vectors
from recsys.io.loading.lists import Lists
from recsys.io.loading.options import EventOptions
from recsys.io.loading.ranked import load_candidates
from recsys.io.tables.read import Source
from recsys.rerank.constraints.constraint import limits_for
from recsys.rerank.constraints.pins import pin_table, pins_for
from recsys.rerank.constraints.rules import Rules
from recsys.rerank.constraints.unmet import Unmet, find_unmet
from recsys.rerank.engine import state
from recsys.rerank.norms import Norms, Spread
from recsys.rerank.terms.bonus import ItemBonus

SAMPLE = 20_000
"""What is usual among users, and the price of a share, are fitted on so many lists."""
SHOWINGS, _LEAST_FOR_TERMS = 4, 6_000
"""Terms are fitted on enough lists for an even exposure to show each item so often."""
MOST_SHOWN = 100
"""A slate is diversified against so many of the latest items of earlier pages."""
_DEFAULT_READING = EventOptions()


@dataclass(frozen=True, eq=False)
class PreparedBatch:
    candidates: ItemLists
    """As `with_lists` leaves them: what the policy admits, and what is pinned."""
    space: Embeddings
    k: int
    history: ItemLists | None = None
    catalogue: Catalogue | None = None
    rules: Rules | None = None
    learned: Floats | None = None
    """The learned gain of each candidate."""
    bias: Bias = field(default_factory=Bias)
    policy: ShowPolicy = field(default_factory=ShowPolicy)
    known_stats: LogStats | None = None
    """This and the next two come from all the lists of a job, where the batch is only a part."""
    known_norms: Norms | None = None
    known_bonus: ItemBonus | None = None

    @classmethod
    def prepare(
        cls,
        candidates: Lists,
        embeddings: Vectors,
        k: int,
        history: Lists | None = None,
        *,
        items: Source | Catalogue | None = None,
        columns: Sequence[str] = (),
        find_category: bool = False,
        rules: Rules | None = None,
        reading: EventOptions = _DEFAULT_READING,
        policy: ShowPolicy | None = None,
        stats: LogStats | None = None,
    ) -> Self:
        """Read and check users' inputs. `columns` of the items are needed, beside the rules'."""
        check_k(k)
        labels = [*columns, *(rules.label_columns if rules else ())]
        numbers = [rules.value] if rules and rules.value else []
        catalogue = load_catalogue(
            items, labels, reading, numbers=numbers, find_category=find_category
        )
        if rules:
            rules.check(catalogue, k)
        pool, space = load_candidates(candidates, reading), load_embeddings(embeddings, reading)
        check_candidates(pool.longest)
        check_vectors(pool, "the candidates", space)
        past = None if history is None else load_history(history, reading)
        check_join(pool, "the candidates", past, "the events", new_users=True)
        if catalogue is not None:
            check_known(pool, "the candidates", catalogue.ids, "the items table")
        if rules and len(pool) > 1:  # Not for each request that a server answers.
            rules.warn_of_unknown(pool.item_ids, space.ids, catalogue.ids if catalogue else None)
        policy = policy or ShowPolicy(allow_repeats=reading.repeats == "allow")
        blank = cls(pool, space, int(k), past, catalogue, rules, policy=policy, known_stats=stats)
        return blank.with_lists(pool, past)

    def with_lists(self, pool: ItemLists, past: ItemLists | None) -> Self:
        """The same job for these candidates, as the model gave them, and these histories."""
        rules = self.rules
        policy = rules.policy(self.policy) if rules else self.policy
        pool = policy.admit(
            pool, past, pins_for(rules.pinned, pool) if rules and rules.pinned else None
        )
        if (pages := policy.pages(pool)) is not None:
            known = pages.item_ids.take(np.flatnonzero(self.space.rows_of(pages.item_ids) >= 0))
            pool = replace(pool, item_ids=pool.item_ids.union(known))
        return replace(self, candidates=pool, history=past, policy=policy, learned=None)

    def with_gain(self, learned: Floats) -> Self:
        """Sorted by the gain, so that no re-ranker has to sort again."""
        order = self.candidates.order_by(-learned)
        return replace(self, candidates=self.candidates.reordered(order), learned=learned[order])

    def take(self, rows: Offsets) -> Self:
        """Some of the lists, to be treated just as they are among all."""
        learned = replace(self.candidates, values=self.learned).take(rows).values
        part = replace(self, candidates=self.candidates.take(rows), learned=learned)
        return replace(part, known_norms=self.norms, known_stats=self.stats)

    def sample(self, most: int) -> "PreparedBatch":
        """At most this many lists, evenly spaced; the same object each time it is asked for."""
        if len(self.candidates) <= most:
            return self
        if most not in self._samples:
            self._samples[most] = self.take(evenly(len(self.candidates), most))
        return self._samples[most]

    @property
    def sample_size(self) -> int:
        """All that depends on the whole job is fitted on so many of its lists."""
        return max(SAMPLE, SHOWINGS * len(self.candidates.item_ids) // self.k // 1_000 * 1_000)

    @property
    def lists_for_prices(self) -> int:
        """On fewer, most items go unshown, and their prices are not those of all lists."""
        return SHOWINGS * self.candidates.items_in_use // self.k

    @property
    def sample_for_terms(self) -> "PreparedBatch":
        sample = self.sample(self.sample_size)
        return sample.sample(max(_LEAST_FOR_TERMS, sample.lists_for_prices))

    @cached_property
    def _samples(self) -> dict[int, "PreparedBatch"]:
        return {}

    @cached_property
    def stats(self) -> LogStats | None:
        """Of the whole log."""
        if self.known_stats is not None or self.history is None:
            return self.known_stats
        return LogStats.of(self.history)

    @cached_property
    def scores(self) -> Floats:
        """The model's or, for lists that have only an order, the NDCG discount of each rank."""
        if self.candidates.values is not None:
            return self.candidates.values
        return discounts(self.candidates.longest)[self.candidates.positions].astype(np.float32)

    @cached_property
    def gains(self) -> Floats:
        """The learned gain or else the score, moved toward the list's lowest if shown lately."""
        gains = self.scores if self.learned is None else self.learned
        if self._freshness is None:
            return gains
        return demoted(self.candidates.offsets, gains, self._freshness)

    @cached_property
    def chances(self) -> Floats:
        """Of a hit, on the gain's scale. Empty if only scores are known."""
        chances = self.candidates.columns.get("chance", self.learned)
        if chances is None:
            return np.empty(0, np.float32)
        return plain(chances if self._freshness is None else chances * self._freshness, np.float32)

    @cached_property
    def _freshness(self) -> Floats | None:
        return self.policy.freshness(self.candidates, self.history)

    @cached_property
    def rows(self) -> Indices:
        """The row in the space of each of the candidates' item ids, or -1."""
        return self.space.rows_of(self.candidates.item_ids)

    @cached_property
    def own_history(self) -> ItemLists:
        """The history of each list."""
        if self.history is None:
            raise InputError("this re-ranker needs the users' histories: give --events or history=")
        return self.history.for_lists(self.candidates)

    @cached_property
    def history_densities(self) -> Densities:
        return densities(self.own_history, self.space)

    @cached_property
    def pool_density(self) -> Doubles:
        return densities(self.candidates, self.space).density

    @cached_property
    def population(self) -> Population | None:
        """Of all the histories, with or without candidates. None when none has a density."""
        if self.known_norms is not None:
            return self.known_norms.population
        if self.history is None:
            return None
        some = self.history.evenly(SAMPLE)
        measured = (
            self.history_densities if some is self.own_history else densities(some, self.space)
        )
        return Population.fit(some, self.space, measured)

    @cached_property
    def norms(self) -> Norms:
        if self.known_norms is not None:
            return self.known_norms
        some = self.candidates.evenly(self.sample_size)
        pools = (
            self.pool_density if some is self.candidates else densities(some, self.space).density
        )
        return Norms(population=self.population, pools=Spread.of(pools), bias=self.bias)

    @cached_property
    def limits(self) -> state.Limits:
        if self.rules is None or self.catalogue is None:
            return state.NO_LIMITS
        each, minimums = self.rules.each_label, self.rules.minimums
        return limits_for(each, minimums, self.catalogue, self.candidates.item_ids, self.k)

    @cached_property
    def pins(self) -> ItemLists | None:
        """Each list's. What an earlier page has shown is pinned no longer."""
        if self.rules is None or not self.rules.pinned:
            return None
        pins, pages = (
            pins_for(self.rules.pinned, self.candidates),
            self.policy.pages(self.candidates),
        )
        return pins if pages is None else pins.without(pages)

    @cached_property
    def pages(self) -> ItemLists | None:
        """The latest items of each list's earlier pages, numbered like the candidates."""
        if (pages := self.policy.pages(self.candidates)) is None:
            return None
        ids = self.candidates.item_ids
        pages = replace(pages, items=ids.locate(pages.item_ids)[pages.items], item_ids=ids)
        return pages.where(np.append(self.rows, -1)[pages.items] >= 0).tail(MOST_SHOWN)

    def for_engine(self, diversity: Doubles, params: Floats) -> state.Lists:
        return self._for_engine._replace(diversity=diversity, params=params)

    @cached_property
    def _for_engine(self) -> state.Lists:
        own = self.candidates
        lists = state.Lists(
            own.offsets, own.items, self.gains, np.empty(0), self.gains, self.chances
        )
        if self.pins is not None:
            lists = lists._replace(pins=pin_table(self.pins, own.item_ids, self.k))
        if self.pages is not None:
            lists = lists._replace(shown_offsets=self.pages.offsets, shown=self.pages.items)
        return lists

    @cached_property
    def item_values(self) -> Doubles | None:
        """What a hit on each of the candidates' item ids is worth; 0 where that is not given."""
        if self.rules is None or self.rules.value is None or self.catalogue is None:
            return None
        return np.nan_to_num(self.catalogue.numbers(self.rules.value, self.candidates.item_ids))

    @cached_property
    def _share_groups(self) -> dict[str, Mask]:
        if self.rules is None or self.catalogue is None:
            return {}
        ids = self.candidates.item_ids
        return {rule.key: rule.members(self.catalogue, ids) for rule in self.rules.shares}

    def priced(self, prices: Mapping[str, float]) -> Doubles | None:
        """What the prices of the exposure shares add to each item's gain."""
        each = [prices.get(key, 0.0) * group for key, group in self._share_groups.items()]
        return np.sum(each, axis=0) if each else None

    def shares_of(self, items: Indices) -> dict[str, float]:
        """For each exposure share, its group's share of these slots."""
        groups, slots = self._share_groups.items(), max(len(items), 1)
        return {key: int(np.count_nonzero(group[items])) / slots for key, group in groups}

    def unmet(self, slates: ItemLists) -> list[Unmet]:
        """For each rule that some of these slates miss, all the cases."""
        if self.rules is None:
            return []
        wanted = np.minimum(self.candidates.lengths, self.k)
        return list(find_unmet(self.rules, slates, wanted, self.pins, self.catalogue))


def demoted(offsets: Offsets, gains: Floats, freshness: Floats) -> Floats:
    """Each gain keeps this share of its lead over the lowest of its list."""
    lengths = np.diff(offsets)
    lowest = np.repeat(np.minimum.reduceat(gains, offsets[:-1][lengths > 0]), lengths[lengths > 0])
    return np.where(freshness < 1, lowest + (gains - lowest) * freshness, gains)
