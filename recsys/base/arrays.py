"""Array types, and the one layout that kernels are compiled for."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indices = NDArray[np.int32]
Offsets = NDArray[np.int64]
Mask = NDArray[np.bool_]

_CACHE_LINE = 64


def plain(values: ArrayLike, dtype: DTypeLike) -> NDArray[Any]:
    """Contiguous and writable, copied only if need be: numba compiles again for other layouts."""
    array = np.ascontiguousarray(values, dtype)
    return array if array.flags.writeable else array.copy()


def offsets_of(lengths: ArrayLike) -> Offsets:
    """Where each of the lists starts when they lie end to end, and where the last one stops."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def evenly(size: int, most: int) -> Offsets:
    """At most this many positions, evenly spaced, with both ends."""
    return np.linspace(0, size - 1, min(size, most)).round().astype(np.int64)


def aligned_rows(rows: int, columns: int) -> Floats:
    """An uninitialised matrix that starts on a cache line, so that wide loads do not span two."""
    spare = _CACHE_LINE // 4
    raw = np.empty(rows * columns + spare, np.float32)
    start = spare - np.int64(raw.ctypes.data) % _CACHE_LINE // 4
    return raw[start : start + rows * columns].reshape(rows, columns)
