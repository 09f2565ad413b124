"""What metrics are computed from: the fixed reference, and one system's slates against it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, overload

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recsys.base.arrays import Doubles, Floats, Indices, Offsets, plain
from recsys.base.errors import InputError
from recsys.data.ids import Ids
from recsys.data.items.catalogue import Catalogue
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.data.log.stats import LogStats
from recsys.data.policy import ShowPolicy
from recsys.data.requests import Requests
from recsys.data.tallies import sums_by_list
from recsys.density.statistic import densities
from recsys.metrics.attention import Exposure
from recsys.metrics.propensities import Propensities
from recsys.metrics.subtopics import Subtopics

# What a metric may need, and the flags that give it.
NEEDS = {
    "truth": "--truth",
    "history": "--events",
    "space": "--embeddings",
    "category": "--items with --category",
    "propensities": "--propensities",
    "subtopics": "subtopics in --truth, or --items with --category",
    "value": "--items with --value",
    "provider": "--items with --provider",
}


@dataclass(frozen=True, eq=False)
class Reference:
    """All that stays the same from one system to the next. Values for each list follow `users`."""

    users: Ids
    """The lists' keys: users or, with `requests`, requests."""
    k: int
    catalogue_size: int
    truth: ItemLists | None = None
    """The held-out items that count as hits; `columns["grade"]` holds their grades, if any."""
    history: ItemLists | None = None
    space: Embeddings | None = None
    other_spaces: Mapping[str, Embeddings] = field(default_factory=dict)
    catalogue: Catalogue | None = None
    category: str | None = None
    """The catalogue's column of categories."""
    propensities: Propensities | None = None
    requests: Requests | None = None
    """The user and time of each of `users`, where those are requests."""
    policy: ShowPolicy = field(default_factory=ShowPolicy)
    judgements: pl.DataFrame | None = None
    """The subtopics of held-out items: `key`, `item` and `subtopic`, as text."""
    value: str | None = None
    """The catalogue's column of what a hit is worth."""
    provider: str | None = None
    """The catalogue's column of providers."""
    known_stats: LogStats | None = None
    """Of the whole log, where `history` holds only some users'."""

    def has(self, need: str) -> bool:
        if need == "subtopics":
            return self.has("truth") and (self.has("judgements") or self.has("category"))
        return getattr(self, need) is not None

    def take(self, rows: Offsets) -> "Reference":
        """For some of the lists."""
        requests = self.requests and self.requests.take(rows)
        return replace(self, users=self.users.take(rows), requests=requests)

    @cached_property
    def stats(self) -> LogStats:
        assert self.history is not None
        return self.known_stats or LogStats.of(self.history)

    @cached_property
    def clusters(self) -> Indices | None:
        """Lists that share a number are one user's, and no independent evidence."""
        return None if self.requests is None else self.requests.clusters()

    @cached_property
    def empty_lists(self) -> ItemLists:
        return ItemLists.empty(self.users, Ids.count(0), self.requests)

    @cached_property
    def subtopics(self) -> Subtopics:
        if self.judgements is not None:
            return Subtopics.of_judgements(self.held_out, self.judgements)
        return Subtopics.of_labels(self.held_out, self.labels)

    @cached_property
    def ideal_alpha_dcg(self) -> Doubles:
        return self.subtopics.alpha_dcg(self.subtopics.ideal_ranks(self.k))

    @property
    def labels(self) -> ItemLists:
        """A list of categories for each item."""
        assert self.catalogue is not None
        assert self.category is not None
        return self.catalogue.labels(self.category)

    @cached_property
    def future_density(self) -> Doubles:
        assert self.space is not None
        return densities(self.held_out, self.space).density

    def inverse_propensities(self, lists: ItemLists) -> Doubles:
        """For each entry."""
        assert self.propensities is not None
        return 1 / self.propensities.of(lists.item_ids)[lists.items]

    @cached_property
    def popular(self) -> ItemLists:
        assert self.history is not None
        hidden = self.policy.hidden(self.history, self.empty_lists)
        return self.stats.most_popular(self.empty_lists if hidden is None else hidden, self.k)

    @cached_property
    def history_mix(self) -> Floats:
        assert self.catalogue is not None
        assert self.category is not None
        return self.catalogue.category_mix(self.category, self.own_history)

    @cached_property
    def held_out(self) -> ItemLists:
        assert self.truth is not None
        return self.truth.for_keys(self.users)

    @cached_property
    def relevant(self) -> Doubles:
        """T, each list's number of held-out items; NaN for none, which leaves the list out.

        A query whose judged items are all irrelevant scores 0, as in trec_eval, so its T is 1.
        """
        assert self.truth is not None
        lengths, graded = self.held_out.lengths, "grade" in self.truth.columns
        judged = self.truth.key_ids.locate(self.users) >= 0 if graded else lengths > 0
        return np.where(judged, np.maximum(lengths, 1), np.nan)

    @cached_property
    def own_history(self) -> ItemLists:
        assert self.history is not None
        return self.history.for_lists(self.empty_lists)

    @cached_property
    def history_density(self) -> Doubles:
        assert self.space is not None
        return densities(self.own_history, self.space).density


@dataclass(frozen=True, eq=False)
class ScoredSlates:
    """One system's slates, cut at k, with a list for each of the reference's users."""

    reference: Reference
    slates: ItemLists

    @classmethod
    def of(cls, slates: ItemLists, reference: Reference) -> "ScoredSlates":
        return cls(reference, slates.head(reference.k).for_keys(reference.users))

    @cached_property
    def hit_entries(self) -> Offsets:
        """The entries of `slates` that are held-out items."""
        return np.flatnonzero(self.slates.shared_with(self.reference.held_out))

    @cached_property
    def hit_users(self) -> Indices:
        after = np.searchsorted(self.slates.offsets, self.hit_entries, "right")
        return plain(after - 1, np.int32)

    @cached_property
    def hit_ranks(self) -> Offsets:
        """From 1."""
        return self.hit_entries - self.slates.offsets[self.hit_users] + 1

    @cached_property
    def held_out_ranks(self) -> Offsets:
        """For each entry of the held-out lists, its rank in the slate, or 0."""
        held_out, slates = self.reference.held_out, self.slates
        size = len(held_out.item_ids)
        codes = held_out.users.astype(np.int64) * size + held_out.items
        items = held_out.item_ids.locate(slates.item_ids)[slates.items[self.hit_entries]]
        order, ranks = np.argsort(codes), np.zeros(len(codes), np.int64)
        hits = self.hit_users.astype(np.int64) * size + items
        ranks[order[np.searchsorted(codes, hits, sorter=order)]] = self.hit_ranks
        return ranks

    @cached_property
    def exposure(self) -> Exposure:
        """Its `attention` is NaN unless there are providers, whose metrics alone need it."""
        slates = self.slates
        if self.reference.provider is not None:
            return Exposure.of(slates)
        return Exposure(slates.item_ids, slates.item_counts, np.full(len(slates.item_ids), np.nan))

    @cached_property
    def category_counts(self) -> ItemLists:
        """Each slate's categories, with the number of its items in each as the value."""
        labels = self.reference.labels.for_keys(self.slates.item_ids)
        counts = replace(self.slates, values=None).to_csr() @ labels.to_csr()
        offsets = counts.indptr.astype(np.int64)
        return ItemLists(offsets, counts.indices, counts.data, self.slates.key_ids, labels.item_ids)

    @cached_property
    def density(self) -> Doubles:
        assert self.reference.space is not None
        return densities(self.slates, self.reference.space).density

    @cached_property
    def category_mix(self) -> Floats:
        assert self.reference.catalogue is not None
        assert self.reference.category is not None
        return self.reference.catalogue.category_mix(self.reference.category, self.slates)

    def sum_over_hits(self, values: NDArray[Any] | None = None) -> Doubles:
        """Each user's sum of one value per hit (by default 1); NaN without held-out items."""
        sums = np.bincount(self.hit_users, values, len(self.slates))
        return sums + 0 * self.reference.relevant

    def mean_over_slate(self, of_item: NDArray[Any]) -> Doubles:
        """For each user, the mean of a value that each of the slates' items has."""
        slates, values = self.slates, plain(of_item, np.float64)
        if values.shape != (len(slates.item_ids),):
            raise InputError(f"give a value for each of the {len(slates.item_ids):,} item ids")
        return sums_by_list(slates.offsets, slates.items, values) / self.sizes

    @cached_property
    def sizes(self) -> Doubles:
        """Each slate's length; NaN for an empty one, which leaves it out of a mean."""
        return np.where(self.slates.lengths > 0, self.slates.lengths, np.nan)


Compute = Callable[[ScoredSlates], Doubles | float]


@dataclass(frozen=True)
class Metric:
    """`compute` gives a value for each user (NaN to leave one out), or one for the whole system."""

    name: str
    compute: Compute
    needs: tuple[str, ...] = ()
    """The fields of `Reference` that must be given."""
    lower_is_better: bool = False
    other_space: str | None = None
    """The one of the reference's other spaces that it is measured in."""
    from_exposure: Callable[[Exposure, Reference], float] | None = None
    """The same value from the exposure alone, where that is enough, as it adds up over batches."""

    def applies_to(self, reference: Reference) -> bool:
        given = all(map(reference.has, self.needs))
        return given and self.other_space in (None, *reference.other_spaces)

    def values(self, shown: ScoredSlates) -> Doubles | float:
        """What `compute` gives, checked, since it may be a user's code."""
        found = self.compute(shown)
        values = np.asarray(found)
        if values.dtype.kind not in "biuf" or values.shape not in ((), (len(shown.slates),)):
            raise InputError(
                f"the metric {self.name} must return one number, or one for each of the "
                f"{len(shown.slates):,} users, not {type(found).__name__} of shape {values.shape}"
            )
        return values.astype(np.float64, copy=False) if values.ndim else float(values)


@overload
def metric(compute: Compute, /) -> Metric: ...
@overload
def metric(
    *needs: str, lower_is_better: bool = False, name: str | None = None
) -> Callable[[Compute], Metric]: ...
def metric(*needs: Any, lower_is_better: bool = False, name: str | None = None) -> Any:
    """Turn a function into a `Metric`, by default of the same name.

    `needs` are the inputs that it uses: truth, history, space, category, propensities, subtopics,
    value or provider.
    """
    if len(needs) == 1 and callable(needs[0]):
        return metric()(needs[0])
    if unknown := [need for need in needs if need not in NEEDS]:
        raise InputError(f"a metric may need {', '.join(NEEDS)}, but not {unknown[0]!r}")
    return lambda compute: Metric(name or compute.__name__, compute, needs, lower_is_better)


def exposure_metric(
    *needs: str, lower_is_better: bool = False
) -> Callable[[Callable[[Exposure, Reference], float]], Metric]:
    """For one value of the whole system that depends only on how much each item is shown."""

    def define(formula: Callable[[Exposure, Reference], float]) -> Metric:
        def compute(shown: ScoredSlates) -> float:
            return formula(shown.exposure, shown.reference)

        return Metric(formula.__name__, compute, needs, lower_is_better, from_exposure=formula)

    return define
