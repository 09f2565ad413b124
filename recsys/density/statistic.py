"""The density statistic, in O(nd) time from the sum of the vectors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from recsys.base.arrays import Doubles, Floats, Indices, Offsets
from recsys.base.errors import InputError
from recsys.base.kernels.blocks import map_blocks
from recsys.base.kernels.jit import inner_kernel, kernel, leaf_kernel
from recsys.base.kernels.vectors import dot, normalise, project
from recsys.data.items.embeddings import Embeddings, as_matrix
from recsys.data.lists import ItemLists
from recsys.density.gather import UNWEIGHTED, Workspace, add_row, add_up, inner
from recsys.density.jackknife import jackknife

SAMPLED_PAIRS = 16
"""The variance of a group's cosines comes from so many pairs that lie half the group apart."""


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
    shares = np.empty(0) if weights is None else checked_weights(weights, len(raw))
    density, broken = _density_of_rows(raw, shares, np.empty_like(raw[:1]), np.zeros(raw.shape[1]))
    if broken >= 0:
        raise InputError(f"vector {broken} holds NaN or infinity")
    return density


def checked_weights(weights: ArrayLike, rows: int) -> Doubles:
    shares = np.array(weights, np.float64)
    if shares.shape != (rows,) or not np.all((shares >= 0) & (shares < np.inf)):
        raise InputError("weights must be one number of 0 or more for each vector")
    return shares


@kernel
def _density_of_rows(
    raw: NDArray[Any], weights: Doubles, unit: NDArray[Any], total: Doubles
) -> tuple[float, int]:
    """And a broken row, or -1. Rows are scaled one by one, so that no copy of them is made."""
    present, weight, squared = np.empty(1, np.bool_), 0.0, 0.0
    for row in range(len(raw)):
        if normalise(raw[row : row + 1], unit, present, 0, 1) >= 0:
            return np.nan, row
        share = present[0] * (weights[row] if len(weights) else 1.0)
        weight, squared = weight + share, squared + share * share
        add_row(total, unit[0], share)
    return pair_mean(inner(total, total), weight, squared), -1


def densities(
    lists: ItemLists, space: Embeddings, *, weights: Floats | None = None, errors: bool = False
) -> Densities:
    """The density of every list, over those of its items that have a vector."""
    return measure_lists(lists, space, weights, errors)[0]


def measure_lists(
    lists: ItemLists, space: Embeddings, weights: Floats | None, errors: bool
) -> tuple[Densities, Offsets, Doubles]:
    """Also Kish's effective count and, with `errors`, the variance of the pairs' cosines."""
    n, effective = (np.empty(len(lists), np.int64) for _ in range(2))
    density, error, variance = (np.empty(len(lists)) for _ in range(3))
    shares, longest = UNWEIGHTED if weights is None else weights, lists.longest
    given = (lists.offsets, lists.items, shares, space.rows_of(lists.item_ids), space.vectors)

    def measure(start: int, stop: int) -> None:
        work = Workspace.of(longest, space.dimensions)
        _measure(*given, work, errors, n, effective, density, error, variance, start, stop)

    map_blocks(measure, len(lists), 4 * len(lists.items))
    return Densities(n, density, error), effective, variance


@leaf_kernel
def _measure(
    offsets: Offsets,
    items: Indices,
    weights: Floats,
    rows: Indices,
    vectors: Floats,
    work: Workspace,
    errors: bool,
    counts: Offsets,
    effective: Offsets,
    density: Doubles,
    error: Doubles,
    variance: Doubles,
    start: int,
    stop: int,
) -> None:
    chosen, total = work.rows, work.total
    for group in range(start, stop):
        n, weight, squared = add_up(
            items, weights, rows, vectors, offsets[group], offsets[group + 1], work
        )
        square = inner(total, total)
        whole = pair_mean(square, weight, squared)
        counts[group], effective[group] = n, np.rint(weight * weight / max(squared, 1e-300))
        density[group], error[group], variance[group] = whole, np.nan, np.nan
        if not errors or n < 3:
            continue
        for at in range(len(total)):
            work.rounded[0, at] = total[at]
        project(vectors, chosen, n, work.rounded, 0, work.along)
        for at in range(n):
            share = work.weights[at]
            work.lost[at] = 2 * share * (work.along[at] - share)
            work.lost_pairs[at] = 2 * share * (weight - share)
        error[group] = jackknife(
            square - squared, weight * weight - squared, work.lost, work.lost_pairs, n
        )
        half, spread, pairs = n // 2, 0.0, 0
        for at in range(0, half, 1 + half // (SAMPLED_PAIRS + 1)):
            spread += (
                np.float64(dot(vectors, chosen[at], vectors, chosen[at + half])) - whole
            ) ** 2
            pairs += 1
        variance[group] = spread / pairs
