"""Max-sum diversification (Borodin, Lee and Ye, 2012)."""

from typing import ClassVar

import numpy as np

from recsys.base.jit import hook_kernel
from recsys.base.vectors import project
from recsys.rerank.engine.compiled import Greedy
from recsys.rerank.engine.objective import Objective
from recsys.rerank.engine.state import Pool
from recsys.rerank.methods.running_sum import ROUNDING, add_latest_pick, drift, project_queue
from recsys.rerank.methods.screening import is_worth_screening, screen


@hook_kernel
def _advance(pool: Pool, step: int, n: int, size: int) -> float:
    length = float(np.sqrt(add_latest_pick(pool, step)))
    if is_worth_screening(pool, n, size):
        screen(pool, step, n, length)
    else:
        for earlier in range(step):
            pool.slack[earlier] = drift(pool, step, earlier, 1.0, 1.0)
    return length + ROUNDING


@hook_kernel
def _refresh(pool: Pool, step: int, count: int) -> None:
    # Σ(1 − cosine) is the number of picks, which is the same for all, minus this dot product.
    project_queue(pool, step, count, -1.0)


@hook_kernel
def _sweep(pool: Pool, step: int, n: int) -> None:
    project(pool.vectors, pool.rows, n, pool.sums, step, pool.bonus)
    for candidate in range(n):
        pool.bonus[candidate] = -pool.bonus[candidate]


class MSD(Greedy):
    """Each step maximises (1 − d) · gain + d · Σ(1 − cosine to a pick)."""

    objective: ClassVar[Objective] = Objective(
        _advance, _refresh, sweep=_sweep, scratch_per_dimension=0.5
    )
