"""How far a candidate lies outside the span of the picks, by an incremental Cholesky factor.

`scratch[i, t]` is candidate i's coordinate along the direction that pick t added. The last column
holds the squared length that is left.
"""

from typing import Any

import numpy as np

from recsys.base.kernels.jit import inner_kernel
from recsys.base.kernels.vectors import dot
from recsys.rerank.engine.state import Pool

# Below this, what is left of a float32 vector is rounding error.
LEAST_SQUARE = np.float32(1e-5)


@inner_kernel
def note_latest_pick(pool: Pool, step: int, bias: Any, window: int) -> None:
    """Keep 1 / (the length that the latest pick added) in `sums[step − 1, 0]`."""
    pick = pool.picked[step - 1]
    square = residual_square(pool, pick, step - 1, bias, window)
    pool.sums[step - 1, 0] = 1 / np.sqrt(square) if square > LEAST_SQUARE else 0


@inner_kernel
def residual_square(pool: Pool, candidate: Any, step: int, bias: Any, window: int) -> np.float32:
    """ρ² outside the last `window` picks, for unit vectors with √bias appended."""
    scratch, left = pool.scratch, pool.scratch.shape[1] - 1
    done, row = pool.updated[candidate], pool.rows[candidate]
    square = scratch[candidate, left] if done else np.float32(1) + bias
    for missed in range(done, step):
        pick, oldest = pool.picked[missed], max(0, missed - window)
        along = dot(pool.vectors, row, pool.vectors, pool.rows[pick]) + bias
        for earlier in range(np.uint32(oldest), np.uint32(missed)):
            along -= scratch[candidate, earlier] * scratch[pick, earlier]
        along *= pool.sums[missed, 0]
        scratch[candidate, missed] = along
        square -= along * along
        if missed >= window:
            square += scratch[candidate, oldest] * scratch[candidate, oldest]
    scratch[candidate, left] = square
    return max(square, LEAST_SQUARE)
