"""The greedy step of `Density`. `params` holds the user's target and `match`."""

import numpy as np

from recsys.base.kernels.jit import hook_kernel, inner_kernel
from recsys.base.kernels.vectors import project
from recsys.density.statistic import pair_mean
from recsys.rerank.engine.screening import links_error
from recsys.rerank.engine.state import Pool, PoolPointer, Scratch
from recsys.rerank.methods.running_sum import ROUNDING, add_latest_pick, drift, project_queue

# Columns of `scratch`, whose row t belongs to step t.
_REST, _SHARE = 0, 1
SCRATCH = Scratch(fixed=2)


@inner_kernel
def cost(pool: Pool, density: float) -> float:
    """C = (1 − match) · D + match · |D − target|."""
    target, match = pool.params[0], pool.params[1]
    return float((1 - match) * density + match * abs(density - target))


@hook_kernel
def advance(pointer: PoolPointer, step: int, n: int, size: int) -> float:
    """A candidate is in 2/k of the final pairs, which are taken to be like its pairs so far.

    The other pairs are taken to be like those among the picks. At the last step this is exact.
    """
    pool = pointer[0]
    square = add_latest_pick(pool, step)
    if step == 0:
        return 0.0
    target, match, share = pool.params[0], pool.params[1], 2 / size
    rest = (1 - share) * (pair_mean(square, step, step) if step > 1 else target)
    pool.scratch[step, _REST], pool.scratch[step, _SHARE] = rest, share / step
    for earlier in range(1, step):
        moved = drift(pool, step, earlier, share / step, share / earlier)
        pool.slack[earlier] = moved + 2 * match * abs(rest - pool.scratch[earlier, _REST])
    reach = share * np.sqrt(square) / step
    nearest = min(max(target, rest - reach), rest + reach)
    pool.slack[0] = cost(pool, rest) - min(cost(pool, rest - reach), cost(pool, nearest)) + ROUNDING
    return float(pool.slack[0])


@hook_kernel
def refresh(pointer: PoolPointer, step: int, count: int) -> int:
    pool = pointer[0]
    project_queue(pool, step, count, 1.0)
    for entry in range(count):
        pool.bonus[pool.queue[entry]] = _saving(pool, step, pool.bonus[pool.queue[entry]])
    return count


@hook_kernel
def sweep(pointer: PoolPointer, step: int, n: int) -> None:
    pool = pointer[0]
    project(pool.vectors, pool.rows, n, pool.sums, step, pool.bonus)
    for candidate in range(n):
        pool.bonus[candidate] = _saving(pool, step, pool.bonus[candidate])


@hook_kernel
def estimate(pointer: PoolPointer, step: int, n: int) -> float:
    """The cost's slope is at most 1, so a saving is no further off than the density is."""
    pool = pointer[0]
    for candidate in range(n):
        pool.estimate[candidate] = _saving(pool, step, pool.coarse.links[candidate])
    return float(pool.scratch[step, _SHARE] * links_error(pool, step)) + ROUNDING / 10


@inner_kernel
def _saving(pool: Pool, step: int, links: float) -> float:
    """The fall in cost from a candidate with this summed cosine to the picks."""
    rest = pool.scratch[step, _REST]
    return cost(pool, rest) - cost(pool, rest + pool.scratch[step, _SHARE] * links)
