"""The vector arithmetic that kernels share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from recsys.base.arrays import Floats, Mask, aligned_rows, plain
from recsys.base.kernels.dots import dots
from recsys.base.kernels.jit import inner_kernel, kernel, leaf_kernel

aligned = kernel(aligned_rows)


def as_floats(values: ArrayLike) -> NDArray[Any]:
    """In the kernels' layout: float32 if they are that already, and otherwise float64."""
    raw = np.asarray(values)
    return plain(raw, np.float32 if raw.dtype == np.float32 else np.float64)


@inner_kernel
def dot(left: Floats, row: Any, right: Floats, other: Any) -> np.float32:
    """`left[row] @ right[other]`."""
    product: np.float32 = dots(left, (row,), right, (other,))[0]
    return product


@inner_kernel
def project(
    vectors: Floats, rows: NDArray[Any], count: int, right: Floats, other: Any, out: Floats
) -> None:
    """`out[:count] = vectors[rows[:count]] @ right[other]`, eight rows to a pass."""
    for group in range((count + 7) // 8 if count >= 8 else 0):
        at = np.uint32(min(8 * group, count - 8))
        low = (rows[at], rows[at + 1], rows[at + 2], rows[at + 3])
        high = (rows[at + 4], rows[at + 5], rows[at + 6], rows[at + 7])
        products = dots(vectors, low + high, right, (other,))
        for place in range(8):
            out[at + place] = products[place]
    for index in range(count if count < 8 else 0):
        out[index] = dot(vectors, rows[index], right, other)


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
