"""Max-sum diversification (Borodin, Lee and Ye, 2012)."""

from typing import ClassVar

import numpy as np

from recsys.base.kernels.jit import hook_kernel
from recsys.base.kernels.vectors import project
from recsys.rerank.engine.compiled import Greedy
from recsys.rerank.engine.objective import Objective
from recsys.rerank.engine.screening import links_error
from recsys.rerank.engine.state import PoolPointer
from recsys.rerank.methods.running_sum import ROUNDING, add_latest_pick, drift, project_queue


@hook_kernel
def _advance(pointer: PoolPointer, step: int, n: int, size: int) -> float:
    pool = pointer[0]
    length = float(np.sqrt(add_latest_pick(pool, step)))
    for earlier in range(step):
        pool.slack[earlier] = drift(pool, step, earlier, 1.0, 1.0)
    return length + ROUNDING


@hook_kernel
def _refresh(pointer: PoolPointer, step: int, count: int) -> int:
    pool = pointer[0]
    # Σ(1 − cosine) is the number of picks, which is the same for all, minus this dot product.
    project_queue(pool, step, count, -1.0)
    return 4 * count  # Its bonuses never settle, so it should screen sooner than others.


@hook_kernel
def _sweep(pointer: PoolPointer, step: int, n: int) -> None:
    pool = pointer[0]
    project(pool.vectors, pool.rows, n, pool.sums, step, pool.bonus)
    for candidate in range(n):
        pool.bonus[candidate] = -pool.bonus[candidate]


@hook_kernel
def _estimate(pointer: PoolPointer, step: int, n: int) -> float:
    pool = pointer[0]
    for candidate in range(n):
        pool.estimate[candidate] = -pool.coarse.links[candidate]
    return links_error(pool, step)


class MSD(Greedy):
    """Each step maximises (1 − d) · gain + d · Σ(1 − cosine to a pick)."""

    objective: ClassVar[Objective] = Objective(_advance, _refresh, sweep=_sweep, estimate=_estimate)
