"""The density statistic, in O(nd) time from the sum of the vectors."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from recsys.base.arrays import Doubles, Floats, Indices, Offsets
from recsys.base.blocks import map_blocks
from recsys.base.errors import InputError
from recsys.base.jit import inner_kernel, kernel, leaf_kernel
from recsys.data.embeddings import Embeddings, as_matrix
from recsys.data.lists import ItemLists
from recsys.data.vectors import normalise

_UNWEIGHTED = np.empty(0, np.float32)


@inner_kernel
def pair_mean(square: float, weight: float, weight_squared: float) -> float:
    """D = (|Σwx|² − Σw²) / ((Σw)² − Σw²) for unit vectors x; NaN when there is no pair.

    With all weights 1 this is (|S|² − n) / (n(n − 1)), the mean cosine over all pairs.
    """
    pairs = weight * weight - weight_squared
    if pairs <= 1e-12 * weight_squared:
        return np.nan
    return min(1.0, max(-1.0, (square - weight_squared) / pairs))


@leaf_kernel
def pair_means(squares: Doubles, weights: Doubles, weights_squared: Doubles, out: Doubles) -> None:
    """`pair_mean` over arrays, for callers that hold the sums themselves."""
    for at in range(len(out)):
        out[at] = pair_mean(squares[at], weights[at], weights_squared[at])


@dataclass(frozen=True)
class Densities:
    """For each list: its number of vectors, its density, and the jackknife's standard error."""

    n: Offsets
    density: Doubles
    error: Doubles


def semantic_density(vectors: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The mean cosine over all pairs of rows; NaN with fewer than two non-zero rows."""
    raw = as_matrix(vectors)
    unit, present = np.empty_like(raw), np.empty(len(raw), np.bool_)
    if (broken := normalise(raw, unit, present, 0, len(raw))) >= 0:
        raise InputError(f"vector {broken} holds NaN or infinity")
    items = np.arange(len(raw), dtype=np.int32)
    shares = _UNWEIGHTED if weights is None else np.array(weights, np.float32)
    if weights is not None and (shares.shape != items.shape or not np.all(shares >= 0)):
        raise InputError("weights must be one number of 0 or more for each vector")
    rows = np.where(present, items, -1)
    found = _measure(np.array([0, len(raw)]), items, shares, rows, unit, errors=False)
    return float(found.density[0])


def densities(
    lists: ItemLists, space: Embeddings, *, weights: Floats | None = None, errors: bool = False
) -> Densities:
    """The density of every list, over those of its items that have a vector."""
    shares = _UNWEIGHTED if weights is None else weights
    rows = space.rows_of(lists.item_ids)
    return _measure(lists.offsets, lists.items, shares, rows, space.vectors, errors)


def _measure(
    offsets: Offsets,
    items: Indices,
    weights: Floats,
    rows: Indices,
    vectors: NDArray[Any],
    errors: bool,
) -> Densities:
    lists = len(offsets) - 1
    found = Densities(np.empty(lists, np.int64), np.empty(lists), np.full(lists, np.nan))
    outputs = (found.n, found.density, found.error)
    task = partial(_measure_block, offsets, items, weights, rows, vectors, errors, *outputs)
    map_blocks(task, lists, 4 * len(items))
    return found


@kernel
def _measure_block(
    offsets: Offsets,
    items: Indices,
    weights: Floats,
    rows: Indices,
    vectors: NDArray[Any],
    errors: bool,
    counts: Offsets,
    density: Doubles,
    error: Doubles,
    start: int,
    stop: int,
) -> None:
    total = np.empty(vectors.shape[1])
    for group in range(start, stop):
        for column in range(len(total)):
            total[column] = 0
        n, weight, weight_squared = 0, 0.0, 0.0
        for entry in range(offsets[group], offsets[group + 1]):
            row = rows[items[entry]]
            share = np.float64(weights[entry]) if len(weights) else 1.0
            if row >= 0 and share > 0:
                n, weight, weight_squared = n + 1, weight + share, weight_squared + share * share
                for column in range(len(total)):
                    total[column] += share * vectors[row, column]
        square = 0.0
        for column in range(len(total)):
            square += total[column] * total[column]
        counts[group], density[group] = n, pair_mean(square, weight, weight_squared)
        if not errors or n < 3:
            continue
        # The jackknife: |S − wx|² = |S|² − 2w x·S + w² gives each leave-one-out density.
        moved, moved_squared = 0.0, 0.0
        for entry in range(offsets[group], offsets[group + 1]):
            row = rows[items[entry]]
            share = np.float64(weights[entry]) if len(weights) else 1.0
            if row >= 0 and share > 0:
                along = 0.0
                for column in range(len(total)):
                    along += total[column] * vectors[row, column]
                rest = square - 2 * share * along + share * share
                change = pair_mean(rest, weight - share, weight_squared - share**2) - density[group]
                moved, moved_squared = moved + change, moved_squared + change * change
        error[group] = np.sqrt(max(0.0, moved_squared - moved * moved / n) * (n - 1) / n)
