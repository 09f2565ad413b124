"""Methods that spread a slate over the categories of the user's history.

On the shared loop, an item's "vector" is its shares of the categories, and `params` are the
history's distribution p over them.
"""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from recsys.base.arrays import Doubles, Floats, Indices
from recsys.base.kernels.jit import hook_kernel, inner_kernel
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.engine.compiled import Greedy, Personaliser
from recsys.rerank.engine.objective import Objective
from recsys.rerank.engine.state import Pool, PoolPointer
from recsys.rerank.methods.running_sum import ROUNDING, add_latest_pick, project_queue

_SMOOTHING = 0.01
_WORST_DIVERGENCE = float(-np.log(_SMOOTHING))


class _ByCategory(Greedy):
    category: str = "category"
    """The column of the items table that holds their categories."""

    def columns(self) -> Sequence[str]:
        return (self.category,)

    def item_vectors(self, batch: PreparedBatch) -> tuple[Indices, Floats]:
        assert batch.catalogue is not None
        shares = batch.catalogue.category_shares(self.category, batch.candidates.item_ids)
        return np.where(shares.any(axis=1), np.arange(len(shares)), -1).astype(np.int32), shares

    def profiles(self, batch: PreparedBatch) -> Floats:
        assert batch.catalogue is not None
        return batch.catalogue.category_mix(self.category, batch.own_history)

    def personaliser(self, batch: PreparedBatch) -> Personaliser:
        diversity: Doubles = np.array([self.diversity])
        return lambda mix: (diversity, mix)


@inner_kernel
def _queue_all(pool: Pool, n: int) -> None:
    for candidate in range(n):
        pool.queue[candidate] = candidate


@hook_kernel
def _xquad_advance(pointer: PoolPointer, step: int, n: int, size: int) -> float:
    """`sums[step]` is each category's p, times the chance that no pick has served it."""
    pool = pointer[0]
    highest = np.float32(0)
    for category in range(len(pool.params)):
        if step:
            served = pool.vectors[pool.rows[pool.picked[step - 1]], category]
            pool.sums[step, category] = pool.sums[step - 1, category] * (1 - served)
        else:
            pool.sums[0, category] = pool.params[category]
        highest = max(highest, pool.sums[step, category])
    if step == 0 and n:
        _queue_all(pool, n)
        project_queue(pool, step, n, 1.0)
    return float(highest) + ROUNDING


@hook_kernel
def _xquad_refresh(pointer: PoolPointer, step: int, count: int) -> int:
    project_queue(pointer[0], step, count, 1.0)
    return count


class XQuAD(_ByCategory):
    """Santos et al. (2010): each step maximises (1 − d) · gain + d · Σ p꜀ sᵢ꜀ Πⱼ(1 − sⱼ꜀).

    s is an item's share of category c, and j runs over the picks.
    """

    objective: ClassVar[Objective] = Objective(_xquad_advance, _xquad_refresh)


@hook_kernel
def _calibrated_refresh(pointer: PoolPointer, step: int, count: int) -> int:
    """The fall in KL from adding a candidate rather than a blank; it only shrinks with steps."""
    pool = pointer[0]
    smoothing = np.float32(_SMOOTHING / (1 - _SMOOTHING) * (step + 1))
    for entry in range(count):
        row, fall, served = pool.rows[pool.queue[entry]], np.float32(0), np.uint64(0)
        for category in range(np.uint64(len(pool.params))):  # With no branch to guess.
            pool.columns[served] = category
            served += np.uint64(pool.params[category] * pool.vectors[row, category] > 0)
        for index in range(served):
            column = pool.columns[index]
            wanted = pool.params[column]
            held = pool.sums[step, column] + smoothing * wanted
            fall += wanted * np.log(np.float32(1) + pool.vectors[row, column] / held)
        pool.bonus[pool.queue[entry]] = fall
    return count


@hook_kernel
def _calibrated_advance(pointer: PoolPointer, step: int, n: int, size: int) -> float:
    pool = pointer[0]
    add_latest_pick(pool, step)
    if step == 0:
        _queue_all(pool, n)
        _calibrated_refresh(pointer, step, n)
    return _WORST_DIVERGENCE + ROUNDING


class Calibrated(_ByCategory):
    """Steck (2018): each step maximises (1 − d) · gain − d · KL(p ‖ 0.99 q + 0.01 p).

    q is the distribution over categories of the picks and the candidate.
    """

    objective: ClassVar[Objective] = Objective(_calibrated_advance, _calibrated_refresh)
