"""How far a candidate lies outside the span of the picks, by Gram-Schmidt.

`sums[t]` is the direction that pick t added, and `scratch[-1, t]` its appended coordinate times
√bias. `scratch[i, t]` is candidate i's coordinate along it, and the last column holds the squared
length that is left.
"""

from typing import Any

import numpy as np

from recsys.base.arrays import Floats
from recsys.base.kernels.dots import dots
from recsys.base.kernels.jit import inner_kernel
from recsys.base.kernels.vectors import dot
from recsys.rerank.engine.state import Pool

# Below this, what is left of a float32 vector is rounding error.
LEAST_SQUARE = np.float32(1e-5)


@inner_kernel
def note_latest_pick(pool: Pool, step: int, bias: Any, window: int) -> None:
    """Find the direction that it adds."""
    new, pick, last = np.uint32(step - 1), pool.picked[step - 1], len(pool.scratch) - 1
    square = residual_square(pool, pick, step - 1, bias, window)
    scale = np.float32(1) / np.sqrt(square) if square > LEAST_SQUARE else np.float32(0)
    directions, row, appended = pool.sums, pool.rows[pick], bias * scale
    for column in range(directions.shape[1]):
        directions[new, column] = scale * pool.vectors[row, column]
    for earlier in range(np.uint32(max(0, step - 1 - window)), new):
        along = scale * pool.scratch[pick, earlier]
        appended -= along * pool.scratch[last, earlier]
        for column in range(directions.shape[1]):
            directions[new, column] -= along * directions[earlier, column]
    pool.scratch[last, new] = appended


@inner_kernel
def residual_square(pool: Pool, candidate: Any, step: int, bias: Any, window: int) -> np.float32:
    """ρ² outside the last `window` picks, for unit vectors with √bias appended."""
    scratch, left = pool.scratch, pool.scratch.shape[1] - 1
    done, row, stop = pool.updated[candidate], pool.rows[candidate], np.uint32(step)
    square = scratch[candidate, left] if done else np.float32(1) + bias
    at = np.uint64(done)
    while at + np.uint64(4) <= stop:
        four = (at, at + np.uint64(1), at + np.uint64(2), at + np.uint64(3))
        products = dots(pool.sums, four, pool.vectors, (row,))
        for place in range(4):
            square -= _keep(scratch, candidate, four[place], products[place])
        at += np.uint64(4)
    for missed in range(at, np.uint64(stop)):
        square -= _keep(scratch, candidate, missed, dot(pool.sums, missed, pool.vectors, row))
    for forgotten in range(max(0, int(np.int64(done)) - window), step - window):
        square += scratch[candidate, forgotten] * scratch[candidate, forgotten]
    scratch[candidate, left] = square
    return max(square, LEAST_SQUARE)


@inner_kernel
def _keep(scratch: Floats, candidate: Any, direction: Any, product: Any) -> np.float32:
    """Store a coordinate, and return its square."""
    along = product + scratch[np.uint64(len(scratch) - 1), direction]
    scratch[candidate, direction] = along
    return np.float32(along * along)
