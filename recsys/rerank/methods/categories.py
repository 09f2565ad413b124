"""Methods that spread a slate over the categories of the user's history.

On the shared loop, an item's "vector" is its shares of the categories, and `settings` are the
history's distribution p over them.
"""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from recsys.base.jit import hook_kernel, inner_kernel
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.engine.compiled import Greedy
from recsys.rerank.engine.greedy import GreedyProblem
from recsys.rerank.engine.objective import Objective, Pool
from recsys.rerank.methods.running_sum import ROUNDING, add_latest_pick, project_asked

_SMOOTHING = 0.01
_WORST_DIVERGENCE = float(-np.log(_SMOOTHING))


class _ByCategory(Greedy):
    category: str = "category"
    """The column of the items table that holds their categories."""

    def columns(self) -> Sequence[str]:
        return (self.category,)

    def personalise(self, problem: GreedyProblem, batch: PreparedBatch) -> GreedyProblem:
        assert batch.catalogue is not None
        shares = batch.catalogue.category_shares(self.category, batch.candidates.item_ids)
        rows = np.where(shares.any(axis=1), np.arange(len(shares)), -1).astype(np.int32)
        mix = batch.catalogue.category_mix(self.category, batch.own_history)
        return problem._replace(vectors=shares, rows=rows, settings=mix)


@inner_kernel
def _ask_all(pool: Pool, n: int) -> None:
    for candidate in range(n):
        pool.asked[candidate] = candidate


@hook_kernel
def _xquad_advance(pool: Pool, step: int, n: int, size: int) -> float:
    """`steps[step]` is each category's p, times the chance that no pick has served it."""
    highest = np.float32(0)
    for category in range(len(pool.settings)):
        if step:
            served = pool.vectors[pool.rows[pool.picked[step - 1]], category]
            pool.steps[step, category] = pool.steps[step - 1, category] * (1 - served)
        else:
            pool.steps[0, category] = pool.settings[category]
        highest = max(highest, pool.steps[step, category])
    if step == 0 and n:
        _ask_all(pool, n)
        project_asked(pool, step, n, 1.0)
    return float(highest) + ROUNDING


@hook_kernel
def _xquad_refresh(pool: Pool, step: int, count: int) -> None:
    project_asked(pool, step, count, 1.0)


class XQuAD(_ByCategory):
    """Santos et al. (2010): each step maximises (1 − d) · gain + d · Σ p꜀ sᵢ꜀ Πⱼ(1 − sⱼ꜀).

    s is an item's share of category c, and j runs over the picks.
    """

    rule: ClassVar[Objective] = Objective(_xquad_advance, _xquad_refresh)


@hook_kernel
def _calibrated_refresh(pool: Pool, step: int, count: int) -> None:
    """The fall in KL from adding a candidate rather than a blank; it only shrinks with steps."""
    for entry in range(count):
        row, fall = pool.rows[pool.asked[entry]], 0.0
        for category in range(len(pool.settings)):
            wanted, share = pool.settings[category], pool.vectors[row, category]
            if wanted * share > 0:
                floor = _SMOOTHING / (1 - _SMOOTHING) * wanted * (step + 1)
                fall += wanted * np.log(1 + share / (pool.steps[step, category] + floor))
        pool.bonus[pool.asked[entry]] = fall


@hook_kernel
def _calibrated_advance(pool: Pool, step: int, n: int, size: int) -> float:
    add_latest_pick(pool, step)
    if step == 0:
        _ask_all(pool, n)
        _calibrated_refresh(pool, step, n)
    return _WORST_DIVERGENCE + ROUNDING


class Calibrated(_ByCategory):
    """Steck (2018): each step maximises (1 − d) · gain − d · KL(p ‖ 0.99 q + 0.01 p).

    q is the distribution over categories of the picks and the candidate.
    """

    rule: ClassVar[Objective] = Objective(_calibrated_advance, _calibrated_refresh)
