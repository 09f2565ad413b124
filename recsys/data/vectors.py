"""The vector arithmetic that kernels share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from recsys.base.arrays import Floats, Mask
from recsys.base.jit import inner_kernel, leaf_kernel


@inner_kernel
def dot(left: Floats, row: Any, right: Floats, other: Any) -> np.float32:
    """`left[row] @ right[other]`."""
    total = np.float32(0)
    for column in range(left.shape[1]):
        total += left[row, column] * right[other, column]
    return total


@leaf_kernel
def normalise(raw: NDArray[Any], unit: NDArray[Any], present: Mask, start: int, stop: int) -> int:
    """Scale rows to length 1; a zero or all-NaN row is no vector. Returns a broken row, or -1."""
    for row in range(start, stop):
        square = 0.0
        for column in range(raw.shape[1]):
            square += np.float64(raw[row, column]) * np.float64(raw[row, column])
        present[row] = 0 < square < np.inf
        if present[row]:
            scale = 1 / np.sqrt(square)
            for column in range(raw.shape[1]):
                unit[row, column] = raw[row, column] * scale
            continue
        for column in range(raw.shape[1]):
            if square != 0 and not np.isnan(raw[row, column]):
                return row
            unit[row, column] = 0
    return -1
