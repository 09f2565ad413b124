"""Kernels for methods that need only a candidate's dot product with one running vector."""

import numpy as np

from recsys.base.kernels.dots import dots
from recsys.base.kernels.jit import inner_kernel
from recsys.rerank.engine.screening import is_screening
from recsys.rerank.engine.state import Pool

# Covers float32 rounding, so that a bound is never too tight.
ROUNDING = 1e-5
_FAR = 1e6


@inner_kernel
def add_latest_pick(pool: Pool, step: int) -> float:
    """Make `sums[step]` the sum of the first `step` picks, and return its squared length."""
    square = np.float32(0)
    if step == 0:
        for column in range(pool.sums.shape[1]):
            pool.sums[0, column] = 0
        return 0.0
    row = pool.rows[pool.picked[step - 1]]
    for column in range(pool.sums.shape[1]):
        total = pool.sums[step - 1, column] + pool.vectors[row, column]
        pool.sums[step, column] = total
        square += total * total
    return float(square)


@inner_kernel
def drift(pool: Pool, step: int, earlier: int, scale: float, earlier_scale: float) -> float:
    """The distance between two scaled sums, which bounds how far a dot product has moved."""
    if is_screening(pool):  # Old bonuses are then hardly ever asked for.
        return _FAR
    square, now, then = np.float32(0), np.float32(scale), np.float32(earlier_scale)
    for column in range(pool.sums.shape[1]):
        gap = now * pool.sums[step, column] - then * pool.sums[earlier, column]
        square += gap * gap
    return float(np.sqrt(square)) + ROUNDING


@inner_kernel
def project_queue(pool: Pool, step: int, count: int, factor: float) -> None:
    """Set each queue bonus to factor × (candidate · sums[step]), four candidates to a pass."""
    vectors, rows, queue, scale = pool.vectors, pool.rows, pool.queue, np.float32(factor)
    queue[count] = queue[count + 1] = queue[count + 2] = queue[count - 1]
    for group in range((count + 3) // 4):
        at = 4 * np.uint32(group)
        a, b, c, d = queue[at], queue[at + 1], queue[at + 2], queue[at + 3]
        four = (rows[a], rows[b], rows[c], rows[d])
        dot_a, dot_b, dot_c, dot_d = dots(vectors, four, pool.sums, (step,))
        pool.bonus[a], pool.bonus[b] = scale * dot_a, scale * dot_b
        pool.bonus[c], pool.bonus[d] = scale * dot_c, scale * dot_d
