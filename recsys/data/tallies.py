"""Counting and summing by item, with no copy of the entries as NumPy would make."""

import numpy as np

from recsys.base.arrays import Doubles, Indices, Offsets
from recsys.base.kernels.jit import leaf_kernel


def tally(indices: Indices, size: int) -> Offsets:
    """How often each index below `size` occurs."""
    _tally(indices, counts := np.zeros(size, np.int64))
    return counts


def sums_by_list(offsets: Offsets, items: Indices, of_item: Doubles) -> Doubles:
    """Each list's sum of a value that each item has."""
    _sum(offsets, items, of_item, sums := np.zeros(len(offsets) - 1))
    return sums


@leaf_kernel
def _tally(indices: Indices, counts: Offsets) -> None:
    for at in range(len(indices)):
        counts[indices[at]] += 1


@leaf_kernel
def _sum(offsets: Offsets, items: Indices, of_item: Doubles, sums: Doubles) -> None:
    for row in range(len(sums)):
        for entry in range(offsets[row], offsets[row + 1]):
            sums[row] += of_item[items[entry]]
