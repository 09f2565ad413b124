"""Sliding spectrum decomposition (Huang et al., 2021), in its stabilised form."""

from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from recsys.base.kernels.jit import hook_kernel
from recsys.base.limits import MAX_K
from recsys.rerank.engine.compiled import Greedy, Scale
from recsys.rerank.engine.objective import Objective
from recsys.rerank.engine.state import PoolPointer, Scratch
from recsys.rerank.methods.span import note_latest_pick, residual_square

_FULL_LENGTH = 1.4143


@hook_kernel
def _advance(pointer: PoolPointer, step: int, n: int, size: int) -> float:
    pool = pointer[0]
    window = int(pool.params[0])
    if step:
        note_latest_pick(pool, step, np.float32(1), window)
    # Once picks leave the window, any candidate may regain its whole length.
    for earlier in range(step if step > window else 1):
        pool.slack[earlier] = _FULL_LENGTH
    return _FULL_LENGTH


@hook_kernel
def _refresh(pointer: PoolPointer, step: int, count: int) -> int:
    pool = pointer[0]
    for entry in range(count):
        candidate = pool.queue[entry]
        square = residual_square(pool, candidate, step, np.float32(1), int(pool.params[0]))
        pool.bonus[candidate] = np.sqrt(square)
    return count


class SSD(Greedy):
    """Each step maximises (1 − d) · gain + d · ρ, on unit vectors with a 1 appended.

    ρ is the length outside the span of the latest picks.
    """

    window: PositiveInt | None = None
    """How many picks back the user is taken to remember. By default, all."""

    score_scale: ClassVar[Scale] = "zscore"
    objective: ClassVar[Objective] = Objective(
        _advance, _refresh, scratch=Scratch(fixed=1, per_pick=1)
    )

    def params(self) -> list[float]:
        return [min(self.window or MAX_K, MAX_K)]
