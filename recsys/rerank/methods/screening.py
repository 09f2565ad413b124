"""Bounds on −(candidate · running sum) from 16-bit copies of a pool too big for the cache.

MSD's bonuses move too fast for old ones to rule much out, so every step reads the whole pool.
The copies, kept in `scratch`, are half its size, and only those who could win are scored exactly.
"""

import numpy as np

from recsys.base.jit import inner_kernel
from recsys.rerank.engine.state import Pool
from recsys.rerank.methods.running_sum import ROUNDING

# A unit vector's length in the copies, so that a product stays far below 2³¹.
_UNIT = 2.0**14
_CACHED_NUMBERS = 100_000


@inner_kernel
def is_worth_screening(pool: Pool, n: int, size: int) -> bool:
    return bool(size >= 8 and n * pool.vectors.shape[1] > _CACHED_NUMBERS)


@inner_kernel
def screen(pool: Pool, step: int, n: int, length: float) -> None:
    """Set every bonus to an upper bound. `length` is that of the running sum."""
    copies, dimensions = pool.scratch.view(np.int16), pool.vectors.shape[1]
    if step == 0:
        for candidate in range(n):
            row = pool.rows[candidate]
            for column in range(dimensions):
                copies[candidate, column] = np.int32(pool.vectors[row, column] * np.float32(_UNIT))
        return
    for column in range(dimensions):
        copies[n, column] = np.int32(pool.sums[step, column] * _UNIT / (length + ROUNDING))
    # Cutting off the fractions moves each of the two unit vectors by at most √d / _UNIT.
    doubt = 2 * np.sqrt(dimensions) / _UNIT
    for candidate in range(n):
        product = np.int32(0)
        for column in range(dimensions):
            term = np.int32(copies[candidate, column]) * np.int32(copies[n, column])
            product = np.int32(product + term)
        pool.bonus[candidate] = (length + ROUNDING) * (doubt - product / _UNIT**2)
