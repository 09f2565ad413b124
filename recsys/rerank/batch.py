"""A batch of users made ready for re-ranking, once, however many re-rankers then try it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from recsys.base.arrays import Doubles, Floats, Indices, Offsets, evenly
from recsys.base.errors import InputError
from recsys.base.limits import check_candidates, check_k
from recsys.base.progress import log
from recsys.data.catalogue import Catalogue, load_catalogue
from recsys.data.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.data.ranks import discounts
from recsys.density.bias import Bias
from recsys.density.shrinkage import Population
from recsys.density.statistic import Densities, densities
from recsys.io.embedding_files import Vectors, load_embeddings
from recsys.io.loading.joins import check_join, check_known, check_vectors
from recsys.io.loading.lists import Lists, load_history, load_ranked
from recsys.io.loading.options import EventOptions
from recsys.io.tables.read import Source
from recsys.rerank.constraints.rules import Rules
from recsys.rerank.norms import ItemBonus, Norms, Spread

Target = Literal["corrected", "shrunk", "plain"]
_DEFAULT_READING = EventOptions()


@dataclass(frozen=True, eq=False)
class PreparedBatch:
    candidates: ItemLists
    """Without what each user has seen or is blocked from, and with what is pinned."""
    space: Embeddings
    k: int
    history: ItemLists | None = None
    catalogue: Catalogue | None = None
    rules: Rules | None = None
    learned: Floats | None = None
    """The learned gain of each candidate."""
    bias: Bias = field(default_factory=Bias)
    known_norms: Norms | None = None
    known_bonus: ItemBonus | None = None
    is_sample: bool = False
    """Whether the users were drawn from a larger batch already, and so stay as they are."""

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
        rules: Rules | None = None,
        reading: EventOptions = _DEFAULT_READING,
    ) -> Self:
        """Read and check users' inputs. `columns` of the items are needed, beside the capped."""
        check_k(k)
        pool, space = load_ranked(candidates, reading), load_embeddings(embeddings, reading)
        check_candidates(pool.longest)
        check_vectors(pool, "the candidates", space)
        past = None if history is None else load_history(history, reading)
        check_join(pool, "the candidates", past, "the events", new_users=True)
        catalogue = load_catalogue(items, [*columns, *(rules.max_per if rules else ())], reading)
        if catalogue is not None:
            check_known(pool, "the candidates", catalogue.ids, "the items table")
        if rules and len(pool) > 1:  # Not for each request that a server answers.
            rules.warn_of_unknown(pool.item_ids, space.ids, catalogue.ids if catalogue else None)
        return cls(pool, space, int(k), past, catalogue, rules).with_lists(pool, past)

    def with_lists(self, pool: ItemLists, past: ItemLists | None) -> Self:
        """The same request for other users' candidates, as the model gave them, and histories."""
        pool = pool if past is None else pool.without(past)
        return replace(
            self, candidates=self.rules.admit(pool) if self.rules else pool, history=past
        )

    def take(self, users: Offsets) -> "PreparedBatch":
        """Some of the users, to be treated just as they are among all."""
        learned = replace(self.candidates, values=self.learned).take(users).values
        part = replace(self, candidates=self.candidates.take(users), learned=learned)
        return replace(part, known_norms=self.norms)

    def sample(self, most: int) -> "PreparedBatch":
        """At most this many users, evenly spaced; the same object each time it is asked for."""
        if len(self.candidates) <= most or self.is_sample:
            return self
        if most not in self._samples:
            self._samples[most] = self.take(evenly(len(self.candidates), most))
        return self._samples[most]

    @cached_property
    def _samples(self) -> dict[int, "PreparedBatch"]:
        return {}

    @cached_property
    def scores(self) -> Floats:
        """The model's or, for lists that have only an order, the NDCG discount of each rank."""
        if self.candidates.values is not None:
            return self.candidates.values
        return discounts(self.candidates.longest)[self.candidates.positions].astype(np.float32)

    @property
    def gains(self) -> Floats:
        return self.scores if self.learned is None else self.learned

    def with_gain(self, learned: Floats) -> "PreparedBatch":
        """Sorted by the gain, so that no re-ranker has to sort again."""
        order = self.candidates.order_by(-learned)
        weighed = replace(self, candidates=self.candidates.reordered(order), learned=learned[order])
        # What does not depend on the order need not be worked out again.
        known = vars(self).keys() & {"rows", "own_history", "history_densities"}
        vars(weighed).update({name: vars(self)[name] for name in known})
        return weighed

    @cached_property
    def rows(self) -> Indices:
        """The row in the space of each of the candidates' item ids, or -1."""
        return self.space.rows_of(self.candidates.item_ids)

    @cached_property
    def own_history(self) -> ItemLists:
        """The histories in the candidates' order of users."""
        if self.history is None:
            raise InputError("this re-ranker needs the users' histories: give --events or history=")
        return self.history.for_keys(self.candidates.key_ids)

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
        same = self.own_history is self.history
        measured = self.history_densities if same else densities(self.history, self.space)
        return Population.fit(self.history, self.space, measured)

    @cached_property
    def norms(self) -> Norms:
        if self.known_norms is not None:
            return self.known_norms
        return Norms(population=self.population, pools=Spread.of(self.pool_density), bias=self.bias)

    def targets(self, kind: Target) -> Doubles | None:
        """The density of each user's history; the population's for a user who has none."""
        if self.population is None:
            return None
        if self.history is None:
            return np.full(len(self.candidates), self.population.mean)
        measured = self.history_densities
        if kind == "plain":
            return np.where(measured.n < 2, self.population.mean, measured.density)
        bias = self.bias if self.known_norms is None else self.known_norms.bias
        return (bias.corrected(self._shrunk) if kind == "corrected" else self._shrunk).density

    @cached_property
    def _shrunk(self) -> Densities:
        assert self.population is not None
        measured = self.history_densities
        return replace(measured, density=self.population.shrink(measured))

    @cached_property
    def pin_table(self) -> Indices:
        return (self.rules or Rules()).pin_table(self.candidates, self.k)

    @cached_property
    def cap_groups(self) -> tuple[Offsets, Indices, Indices] | None:
        if self.rules is None or not self.rules.max_per:
            return None
        assert self.catalogue is not None
        items, used = self.candidates.item_ids, self.candidates.item_counts > 0
        if unknown := np.count_nonzero(used & (self.catalogue.ids.locate(items) < 0)):
            log.warning("Candidates that no cap holds, as the items table lacks them: %d.", unknown)
        return self.rules.cap_groups(items, self.catalogue)
