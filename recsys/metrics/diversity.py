"""How varied each slate is, and whether it is full."""

from functools import partial

import numpy as np

from recsys.base.arrays import Doubles, Floats, Indices, Offsets
from recsys.base.blocks import map_blocks
from recsys.base.jit import leaf_kernel
from recsys.base.vectors import dot
from recsys.density.statistic import densities
from recsys.metrics.scoring import Metric, ScoredSlates, metric


@metric("space")
def ild(shown: ScoredSlates) -> Doubles:
    """Intra-list diversity, 1 − D(slate), for slates with two vectors or more."""
    return 1 - shown.density


def ild_in(space_name: str) -> Metric:
    """ILD in one of the reference's other spaces, which the re-ranker did not optimise."""

    def compute(shown: ScoredSlates) -> Doubles:
        return 1 - densities(shown.slates, shown.reference.other_spaces[space_name]).density

    return Metric(f"ild_{space_name}", compute, other_space=space_name)


@metric("space", lower_is_better=True)
def nearest_pair(shown: ScoredSlates) -> Doubles:
    """The highest cosine within a slate, which shows the duplicates that a mean hides."""
    slates, space = shown.slates, shown.reference.space
    assert space is not None
    highest = np.empty(len(slates))
    rows = space.rows_of(slates.item_ids)[slates.items]
    task = partial(_highest_cosines, slates.offsets, rows, space.vectors, highest)
    map_blocks(task, len(slates), len(rows) * slates.longest)
    return highest


@metric("space", "history", lower_is_better=True)
def breadth_gap(shown: ScoredSlates) -> Doubles:
    """|D(slate) − D(history)|."""
    return np.abs(shown.density - shown.reference.history_density)


@metric("category")
def category_coverage(shown: ScoredSlates) -> Doubles:
    """The share of all categories that the slate touches."""
    return np.asarray((shown.category_mix > 0).mean(axis=1) + 0 * shown.sizes)


@metric("category", "history", lower_is_better=True)
def miscalibration(shown: ScoredSlates) -> Doubles:
    """KL(p ‖ 0.99 q + 0.01 p) for the categories p of the history and q of the slate (Steck)."""
    from scipy.special import rel_entr

    past = shown.reference.history_mix
    divergence = rel_entr(past, 0.99 * shown.category_mix + 0.01 * past).sum(axis=1, dtype=float)
    return np.where(past.any(axis=1), divergence + 0 * shown.sizes, np.nan)


@metric(lower_is_better=True)
def empty_share(shown: ScoredSlates) -> Doubles:
    return np.asarray(shown.slates.lengths == 0, np.float64)


@metric(lower_is_better=True)
def short_share(shown: ScoredSlates) -> Doubles:
    """Slates with fewer than k items, the empty ones included."""
    return (shown.slates.lengths < shown.reference.k).astype(np.float64)


@leaf_kernel
def _highest_cosines(
    offsets: Offsets, rows: Indices, vectors: Floats, highest: Doubles, start: int, stop: int
) -> None:
    for user in range(start, stop):
        best = -np.inf
        for entry in range(offsets[user], offsets[user + 1]):
            for earlier in range(offsets[user], entry):
                if rows[entry] >= 0 and rows[earlier] >= 0:
                    best = max(best, float(dot(vectors, rows[entry], vectors, rows[earlier])))
        highest[user] = min(best, 1.0) if best > -np.inf else np.nan
