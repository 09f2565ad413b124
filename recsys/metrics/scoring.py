"""What metrics are computed from: the fixed reference, and one system's slates against it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from recsys.base.arrays import Doubles, Floats, Indices, Offsets
from recsys.base.errors import InputError
from recsys.data.catalogue import Catalogue
from recsys.data.embeddings import Embeddings
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.data.popularity import most_popular
from recsys.density.statistic import densities
from recsys.metrics.propensities import Propensities

# What a metric may need, and the flags that give it.
NEEDS = {
    "truth": "--truth",
    "history": "--events",
    "space": "--embeddings",
    "category": "--items with --category",
    "propensities": "--propensities",
}


@dataclass(frozen=True, eq=False)
class Reference:
    """All that stays the same from one system to the next. Per-user values follow `users`."""

    users: Ids
    k: int
    catalogue_size: int
    truth: ItemLists | None = None
    history: ItemLists | None = None
    space: Embeddings | None = None
    other_spaces: Mapping[str, Embeddings] = field(default_factory=dict)
    catalogue: Catalogue | None = None
    category: str | None = None
    """The catalogue's column of categories."""
    propensities: Propensities | None = None

    def inverse_propensities(self, lists: ItemLists) -> Doubles:
        """For each entry."""
        assert self.propensities is not None
        return 1 / self.propensities.of(lists.item_ids)[lists.items]

    @cached_property
    def popular(self) -> ItemLists:
        assert self.history is not None
        return most_popular(self.history, self.users, self.k)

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
        """T, each user's number of held-out items; NaN for none, which leaves the user out."""
        return np.where(self.held_out.lengths > 0, self.held_out.lengths, np.nan)

    @cached_property
    def own_history(self) -> ItemLists:
        assert self.history is not None
        return self.history.for_keys(self.users)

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
        return self.slates.users[self.hit_entries]

    @cached_property
    def hit_ranks(self) -> Offsets:
        """From 1."""
        return self.hit_entries - self.slates.offsets[self.hit_users] + 1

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
        return self.slates.sum(of_item[self.slates.items]) / self.sizes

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

    def applies_to(self, reference: Reference) -> bool:
        given = all(getattr(reference, name) is not None for name in self.needs)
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

    `needs` are the inputs that it uses: truth, history, space, category or propensities.
    """
    if len(needs) == 1 and callable(needs[0]):
        return metric()(needs[0])
    if unknown := [need for need in needs if need not in NEEDS]:
        raise InputError(f"a metric may need {', '.join(NEEDS)}, but not {unknown[0]!r}")
    return lambda compute: Metric(name or compute.__name__, compute, needs, lower_is_better)
