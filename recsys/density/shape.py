"""What one mean hides: angles, quantiles of pair cosines, and outliers."""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from recsys.base.arrays import Doubles, Floats, Offsets
from recsys.base.errors import InputError
from recsys.base.kernels.jit import leaf_kernel
from recsys.base.kernels.vectors import dot
from recsys.data.items.embeddings import Embeddings

_MOST_PAIRS = 125_000
_OUTLIER_DEVIATIONS, _LEAST_DEVIATION = 3.0, 0.01


@dataclass(frozen=True)
class Shape:
    mean_angle: float = np.nan
    """In radians. It is the mean of the pairs' angles, which arccos(D) is not."""
    cosine_10: float = np.nan
    cosine_50: float = np.nan
    cosine_90: float = np.nan
    outlier_share: float = np.nan
    """Of vectors whose mean cosine to the rest is three robust deviations below the median."""


def shape_of(vectors: ArrayLike, seed: int = 0) -> Shape:
    """Exact for up to 500 vectors, and from sampled pairs beyond."""
    space = Embeddings(vectors)
    unit = space.vectors[space.has_vector]
    if len(unit) < 2:
        return Shape()
    cosines = _cosines(unit, *_pairs(len(unit), seed))
    to_rest = (unit @ unit.sum(axis=0, dtype=np.float64) - 1) / (len(unit) - 1)
    below = np.median(to_rest) - to_rest
    deviation = max(1.4826 * np.median(abs(below)), _LEAST_DEVIATION)
    low, middle, high = np.quantile(cosines, [0.1, 0.5, 0.9]).tolist()
    outliers = float(np.mean(below > _OUTLIER_DEVIATIONS * deviation))
    return Shape(float(np.arccos(cosines).mean()), low, middle, high, outliers)


def mean_angle(vectors: ArrayLike, documents: ArrayLike | None = None, seed: int = 0) -> float:
    """The mean angle over pairs, in radians.

    Given the vector of each row's document, a pair's angle is less that between its two documents
    (Sagi, Kaufmann and Clark, 2009). A row that lacks either vector is left out.
    """
    spaces = [Embeddings(each) for each in (vectors, documents) if each is not None]
    if len(spaces[0]) != len(spaces[-1]):
        raise InputError("documents must be one vector for each row")
    rows = np.flatnonzero(spaces[0].has_vector & spaces[-1].has_vector)
    if len(rows) < 2:
        return np.nan
    first, second = (rows[side] for side in _pairs(len(rows), seed))
    angles = [np.arccos(_cosines(space.vectors, first, second)).mean() for space in spaces]
    return float(angles[0] - sum(angles[1:]))


@functools.lru_cache(maxsize=32)
def _pairs(n: int, seed: int) -> tuple[Offsets, Offsets]:
    if n * (n - 1) // 2 <= _MOST_PAIRS:
        first, second = np.triu_indices(n, 1)
        return first.copy(), second.copy()
    # Each row takes an equal part, which leaves less noise than drawing both ends.
    rng = np.random.default_rng(seed)
    first = np.resize(rng.permutation(n), _MOST_PAIRS)
    return first, (first + rng.integers(1, n, _MOST_PAIRS)) % n


def _cosines(unit: Floats, first: Offsets, second: Offsets) -> Doubles:
    cosines = np.empty(len(first))
    _fill_cosines(unit, first, second, cosines)
    return cosines.clip(-1, 1)


@leaf_kernel
def _fill_cosines(unit: Floats, first: Offsets, second: Offsets, cosines: Doubles) -> None:
    for pair in range(len(first)):
        cosines[pair] = dot(unit, first[pair], unit, second[pair])
