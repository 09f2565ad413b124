"""Maximal marginal relevance (Carbonell and Goldstein, 1998)."""

from typing import ClassVar

import numpy as np

from recsys.base.kernels.dots import dots
from recsys.base.kernels.jit import hook_kernel
from recsys.base.kernels.vectors import project
from recsys.rerank.engine.compiled import Greedy
from recsys.rerank.engine.objective import Objective
from recsys.rerank.engine.state import PoolPointer


@hook_kernel
def _advance(pointer: PoolPointer, step: int, n: int, size: int) -> float:
    return 0.0


@hook_kernel
def _refresh(pointer: PoolPointer, step: int, count: int) -> int:
    pool = pointer[0]
    for entry in range(np.uint32(count)):
        candidate = pool.queue[entry]
        row, closest = pool.rows[candidate], -pool.bonus[candidate]
        missed, picked, rows = pool.updated[candidate], pool.picked, pool.rows
        while missed + np.uint32(4) <= np.uint32(step):
            a, b = picked[missed], picked[missed + np.uint32(1)]
            c, d = picked[missed + np.uint32(2)], picked[missed + np.uint32(3)]
            four = dots(pool.vectors, (rows[a], rows[b], rows[c], rows[d]), pool.vectors, (row,))
            closest, missed = max(closest, *four), np.uint32(missed + np.uint32(4))
        for at in range(missed, np.uint32(step), np.uint32(2)):
            two = (rows[picked[at]], rows[picked[np.uint32(min(at + 1, step - 1))]])
            closest = max(closest, *dots(pool.vectors, two, pool.vectors, (row,)))
        pool.bonus[candidate] = -min(closest, np.float32(1))
    return count


@hook_kernel
def _sweep(pointer: PoolPointer, step: int, n: int) -> None:
    pool = pointer[0]
    oldest, cosines = np.uint32(step), pool.estimate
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
