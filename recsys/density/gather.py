"""Picking a list's rows out of a matrix and adding them up, which is most of measuring it.

Rows are asked for early, since a catalogue's vectors outgrow the core's own cache. Unsigned
indices spare numba's check for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recsys.base.arrays import Doubles, Floats, Indices, aligned_rows
from recsys.base.kernels.jit import inner_kernel
from recsys.base.kernels.lanes import coming, prefetch

UNWEIGHTED = np.empty(0, np.float32)


class Workspace(NamedTuple):
    """For one list at a time."""

    rows: NDArray[np.uint32]
    weights: Doubles
    total: Doubles
    """The weighted sum of the rows."""
    rounded: Floats
    """That sum as a matrix of one row, for `project`."""
    along: Floats
    lost: Doubles
    lost_pairs: Doubles

    @classmethod
    def of(cls, longest: int, dimensions: int) -> "Workspace":
        size = longest + 4
        return cls(
            rows=np.empty(size, np.uint32),
            weights=np.empty(size),
            total=np.empty(dimensions),
            rounded=aligned_rows(1, dimensions),
            along=np.empty(size, np.float32),
            lost=np.empty(size),
            lost_pairs=np.empty(size),
        )


@inner_kernel
def add_up(
    items: Indices,
    weights: Floats,
    rows: Indices,
    vectors: Floats,
    start: Any,
    stop: Any,
    work: Workspace,
) -> tuple[int, float, float]:
    """Sum the entries that have a row and a weight into `work`; returns their count, Σw and Σw²."""
    chosen, shares, total = work.rows, work.weights, work.total
    n, weight, squared = 0, 0.0, 0.0
    for entry in range(start, stop):
        prefetch(vectors, rows[coming(items, entry)] * vectors.shape[1])
        row = rows[np.uint32(items[np.uint64(entry)])]
        share = np.float64(weights[np.uint64(entry)]) if len(weights) else 1.0
        if row >= 0 and share > 0:
            chosen[np.uint64(n)], shares[np.uint64(n)] = row, share
            n, weight, squared = n + 1, weight + share, squared + share * share
    # Rows go four at a time, since setting up a loop costs more than one row does.
    for spare in range(4):
        chosen[np.uint64(n + spare)], shares[np.uint64(n + spare)] = 0, 0
    for at in range(len(total)):
        total[at] = 0
    for first in range(0, n, 4):
        a, b, c, d = chosen[first], chosen[first + 1], chosen[first + 2], chosen[first + 3]
        p, q, r, s = shares[first], shares[first + 1], shares[first + 2], shares[first + 3]
        for at in range(len(total)):
            total[at] += (
                p * vectors[a, at] + q * vectors[b, at] + r * vectors[c, at] + s * vectors[d, at]
            )
    return n, weight, squared


@inner_kernel
def add_row(total: Doubles, row: NDArray[Any], weight: float) -> None:
    for at in range(len(total)):
        total[at] += weight * row[at]


@inner_kernel
def inner(left: NDArray[Any], right: Doubles) -> float:
    """Of sums, which need more digits than the rows' own float32."""
    total = 0.0
    for at in range(len(left)):
        total += left[at] * right[at]
    return total
