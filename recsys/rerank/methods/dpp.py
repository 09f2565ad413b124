"""Greedy inference for a determinantal point process (Chen, Zhang and Zhou, 2018)."""

from typing import ClassVar

import numpy as np

from recsys.base.jit import hook_kernel
from recsys.base.limits import MAX_K
from recsys.rerank.engine.compiled import Greedy, Scale
from recsys.rerank.engine.objective import Objective
from recsys.rerank.engine.state import Pool
from recsys.rerank.methods.span import note_latest_pick, residual_square


@hook_kernel
def _advance(pool: Pool, step: int, n: int, size: int) -> float:
    if step:
        note_latest_pick(pool, step, np.float32(0), MAX_K)
    return 0.0


@hook_kernel
def _refresh(pool: Pool, step: int, count: int) -> None:
    for entry in range(count):
        candidate = pool.queue[entry]
        square = residual_square(pool, candidate, step, np.float32(0), MAX_K)
        pool.bonus[candidate] = np.float32(0.5) * np.log(square)


class DPP(Greedy):
    """Each step maximises (1 − d) · gain + d · ln ρ, ρ being the length outside the picks' span."""

    score_scale: ClassVar[Scale] = "zscore"
    objective: ClassVar[Objective] = Objective(_advance, _refresh, scratch=1, scratch_per_pick=1)
