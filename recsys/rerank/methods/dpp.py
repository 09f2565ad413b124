"""Greedy inference for a determinantal point process (Chen, Zhang and Zhou, 2018)."""

from typing import ClassVar

import numpy as np

from recsys.base.kernels.jit import hook_kernel
from recsys.base.limits import MAX_K
from recsys.rerank.engine.compiled import Greedy, Scale
from recsys.rerank.engine.objective import Objective
from recsys.rerank.engine.state import PoolPointer, Scratch
from recsys.rerank.methods.span import note_latest_pick, residual_square


@hook_kernel
def _advance(pointer: PoolPointer, step: int, n: int, size: int) -> float:
    pool = pointer[0]
    if step:
        note_latest_pick(pool, step, np.float32(0), MAX_K)
    return 0.0


@hook_kernel
def _refresh(pointer: PoolPointer, step: int, count: int) -> int:
    pool = pointer[0]
    for entry in range(count):
        candidate = pool.queue[entry]
        square = residual_square(pool, candidate, step, np.float32(0), MAX_K)
        pool.bonus[candidate] = np.float32(0.5) * np.log(square)
    return count


class DPP(Greedy):
    """Each step maximises (1 − d) · gain + d · ln ρ, ρ being the length outside the picks' span."""

    score_scale: ClassVar[Scale] = "zscore"
    objective: ClassVar[Objective] = Objective(
        _advance, _refresh, scratch=Scratch(fixed=1, per_pick=1)
    )
