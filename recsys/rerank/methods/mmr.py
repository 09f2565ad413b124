"""Maximal marginal relevance (Carbonell and Goldstein, 1998)."""

from typing import ClassVar

import numpy as np

from recsys.base.dots import dots
from recsys.base.jit import hook_kernel
from recsys.base.vectors import project
from recsys.rerank.engine.compiled import Greedy
from recsys.rerank.engine.objective import Objective
from recsys.rerank.engine.state import Pool


@hook_kernel
def _advance(pool: Pool, step: int, n: int, size: int) -> float:
    return 0.0


@hook_kernel
def _refresh(pool: Pool, step: int, count: int) -> None:
    for entry in range(np.uint32(count)):
        candidate = pool.queue[entry]
        row, closest = pool.rows[candidate], -pool.bonus[candidate]
        for missed in range(pool.updated[candidate], np.uint32(step), np.uint32(2)):
            two = (
                pool.rows[pool.picked[missed]],
                pool.rows[pool.picked[np.uint32(min(missed + 1, step - 1))]],
            )
            closest = max(closest, *dots(pool.vectors, two, pool.vectors, (row,)))
        pool.bonus[candidate] = -min(closest, np.float32(1))


@hook_kernel
def _sweep(pool: Pool, step: int, n: int) -> None:
    oldest, cosines = np.uint32(step), pool.queue.view(np.float32)  # Unused in a sweep.
    for candidate in range(n):
        oldest = min(oldest, pool.updated[candidate])
    for missed in range(oldest, np.uint32(step)):
        project(pool.vectors, pool.rows, n, pool.vectors, pool.rows[pool.picked[missed]], cosines)
        for candidate in range(n):
            bonus = max(-cosines[candidate], np.float32(-1))
            pool.bonus[candidate] = (
                pool.bonus[candidate] if pool.bonus[candidate] < bonus else bonus
            )


class MMR(Greedy):
    """Each step maximises (1 − d) · gain − d · (the highest cosine to a pick, at least 0)."""

    objective: ClassVar[Objective] = Objective(_advance, _refresh, sweep=_sweep)
