"""How varied each slate is, and whether it is full."""

from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from recsys.base.arrays import Doubles, Floats, Indices, Offsets
from recsys.base.kernels.blocks import map_blocks
from recsys.base.kernels.jit import leaf_kernel
from recsys.base.kernels.vectors import dot
from recsys.data.lists import ItemLists
from recsys.density.statistic import densities
from recsys.metrics.scoring import Metric, ScoredSlates, metric

_NEAR_DUPLICATE = 0.9
_TINY = np.float32(1e-30)
_WITHIN: WeakKeyDictionary[ScoredSlates, tuple[Doubles, Offsets]] = WeakKeyDictionary()


@metric("space")
def ild(shown: ScoredSlates) -> Doubles:
    """Intra-list diversity, 1 − D(slate), for slates with two vectors or more."""
    return 1 - shown.density


def ild_in(space_name: str) -> Metric:
    """ILD in one of the reference's other spaces, such as one facet of a blend."""

    def compute(shown: ScoredSlates) -> Doubles:
        return 1 - densities(shown.slates, shown.reference.other_spaces[space_name]).density

    return Metric(f"ild_{space_name}", compute, other_space=space_name)


@metric("space", lower_is_better=True)
def nearest_pair(shown: ScoredSlates) -> Doubles:
    """The highest cosine within a slate, which shows the duplicates that a mean hides."""
    nearest = _within(shown)[0]
    highest, filled = np.full(len(shown.slates), np.nan), shown.slates.lengths > 0
    highest[filled] = np.fmax.reduceat(nearest, shown.slates.offsets[:-1][filled])
    return highest


@metric("space", lower_is_better=True)
def near_duplicates(shown: ScoredSlates) -> Doubles:
    """The number of pairs in a slate whose cosine is above 0.9."""
    return shown.slates.sum(_within(shown)[1]) + 0 * shown.sizes


@metric("space", "truth")
def interests_served(shown: ScoredSlates) -> Doubles:
    """The mean, over the held-out items, of the best cosine to an item of the slate."""
    held_out = shown.reference.held_out
    nearest = _nearest(shown, held_out)[0]
    known = held_out.count(~np.isnan(nearest))
    return held_out.sum(np.nan_to_num(nearest)) / np.where(known, known, np.nan)


@metric("space", "truth", lower_is_better=True)
def future_gap(shown: ScoredSlates) -> Doubles:
    """|D(slate) − D(held-out items)|: is the slate as varied as what the user went on to like?"""
    return np.abs(shown.density - shown.reference.future_density)


@metric("space", "history", lower_is_better=True)
def breadth_gap(shown: ScoredSlates) -> Doubles:
    """|D(slate) − D(history)|."""
    return np.abs(shown.density - shown.reference.history_density)


@metric("category")
def categories(shown: ScoredSlates) -> Doubles:
    """The number of distinct categories in the slate."""
    return np.asarray(shown.category_counts.lengths + 0 * shown.sizes)


@metric("category")
def category_coverage(shown: ScoredSlates) -> Doubles:
    """The share of all categories that the slate touches."""
    return np.asarray(categories.compute(shown) / max(1, len(shown.reference.labels.item_ids)))


@metric("category", lower_is_better=True)
def top_category_share(shown: ScoredSlates) -> Doubles:
    """The share of the slate's items that its commonest category has."""
    counts = shown.category_counts
    assert counts.values is not None
    most, filled = np.full(len(counts), np.nan), counts.lengths > 0
    most[filled] = np.maximum.reduceat(counts.values, counts.offsets[:-1][filled])
    return np.asarray(most / shown.sizes)


@metric("category", "history", lower_is_better=True)
def miscalibration(shown: ScoredSlates) -> Doubles:
    """KL(p ‖ 0.99 q + 0.01 p) for the categories p of the history and q of the slate (Steck)."""
    past = shown.reference.history_mix
    ratios = (past + _TINY) / (0.99 * shown.category_mix + 0.01 * past + _TINY)
    divergence = np.einsum("ij,ij->i", past, np.log(ratios), dtype=float)
    return np.where(past.any(axis=1), divergence + 0 * shown.sizes, np.nan)


@metric(lower_is_better=True)
def empty_share(shown: ScoredSlates) -> Doubles:
    return np.asarray(shown.slates.lengths == 0, np.float64)


@metric(lower_is_better=True)
def short_share(shown: ScoredSlates) -> Doubles:
    """Slates with fewer than k items, the empty ones included."""
    return (shown.slates.lengths < shown.reference.k).astype(np.float64)


def _within(shown: ScoredSlates) -> tuple[Doubles, Offsets]:
    """Two metrics need it, so it is kept for as long as the slates are."""
    if shown not in _WITHIN:
        _WITHIN[shown] = _nearest(shown, shown.slates)
    return _WITHIN[shown]


def _nearest(shown: ScoredSlates, lists: ItemLists) -> tuple[Doubles, Offsets]:
    """For each entry, its best cosine to the slate (NaN if none), and its near duplicates there.

    The slates' own entries are set against those before them.
    """
    slates, space = shown.slates, shown.reference.space
    assert space is not None
    own, theirs = (space.rows_of(some.item_ids)[some.items] for some in (lists, slates))
    nearest, close = np.empty(len(own)), np.empty(len(own), np.int64)
    given = (lists.offsets, own, slates.offsets, theirs, lists is slates, space.vectors)
    map_blocks(partial(_compare, *given, nearest, close), len(lists), len(own) * slates.longest)
    return nearest, close


@leaf_kernel
def _compare(
    offsets: Offsets,
    rows: Indices,
    slate_offsets: Offsets,
    slate_rows: Indices,
    only_earlier: bool,
    vectors: Floats,
    nearest: Doubles,
    close: Offsets,
    start: int,
    stop: int,
) -> None:
    for user in range(start, stop):
        for entry in range(offsets[user], offsets[user + 1]):
            best, count = -np.inf, 0
            for slot in range(
                slate_offsets[user], entry if only_earlier else slate_offsets[user + 1]
            ):
                if rows[entry] >= 0 and slate_rows[slot] >= 0:
                    cosine = float(dot(vectors, rows[entry], vectors, slate_rows[slot]))
                    best, count = max(best, cosine), count + (cosine > _NEAR_DUPLICATE)
            nearest[entry], close[entry] = min(best, 1.0) if best > -np.inf else np.nan, count
