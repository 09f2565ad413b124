"""Methods that run on the shared greedy loop."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from recsys.base.arrays import Doubles, Floats, Indices
from recsys.data.ranks import discounts
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.engine.objective import Objective
from recsys.rerank.engine.plan import Plan
from recsys.rerank.engine.state import NO_LIMITS, SCALES, Tables
from recsys.rerank.method import Method
from recsys.rerank.terms.bonus import ItemBonus
from recsys.rerank.terms.fitting import Chooser

Scale = Literal["range", "zscore", "raw"]
Personaliser = Callable[[Any], tuple[Doubles, Floats]]
"""From the lists' profiles to their `diversity` and `params`."""


class Greedy(Method):
    scale: Scale | None = None
    """How each user's gains are scaled: to [0, 1], to z-scores, or not at all. By default scores
    are scaled, so that their units do not matter, and a learned gain is not."""

    objective: ClassVar[Objective]
    score_scale: ClassVar[Scale] = "range"
    averaged: ClassVar[bool] = False
    """Whether gains are discounted by rank and averaged, and not just added up."""

    def chooser(self, batch: PreparedBatch, bonus: ItemBonus | None) -> Chooser:
        plan = self.plan(batch, bonus)
        lists = batch.for_engine(*self.personaliser(batch)(self.profiles(batch)))
        return lambda more: plan.plus(more).choose(lists)

    def plan(self, batch: PreparedBatch, bonus: ItemBonus | None) -> Plan:
        """For the batch's items and rules, whatever its lists are."""
        plan = self.bare_plan(batch.k, *self.item_vectors(batch), batch.learned is not None)
        tables = plan.tables._replace(limits=batch.limits)
        if bonus is not None and (values := self.hit_values(batch, bonus)) is not None:
            tables = tables._replace(extra_per_hit=values / (batch.k if self.averaged else 1))
        terms = bonus.of(batch.candidates.item_ids) if bonus else None
        return replace(plan, tables=tables).plus(terms)

    def bare_plan(self, k: int, rows: Indices, vectors: Floats, learned: bool = False) -> Plan:
        """With no terms and no rules."""
        objective = self.objective
        tables = Tables(
            rows=rows,
            vectors=vectors,
            extra=np.empty(0),
            extra_per_hit=np.empty(0),
            limits=NO_LIMITS,
            scale=SCALES.index(self.scale or ("raw" if learned else self.score_scale)),
            discount=discounts(k) / discounts(k).sum() if self.averaged else np.ones(k),
            averaged=self.averaged,
            scratch=objective.scratch,
        )
        return Plan(tables, objective)

    def item_vectors(self, batch: PreparedBatch) -> tuple[Indices, Floats]:
        """Each item's row, or -1, and the matrix that the method diversifies in."""
        return batch.rows, batch.space.vectors

    def profiles(self, batch: PreparedBatch) -> NDArray[Any] | None:
        """What the method needs to know of each list and its history, a row for each."""
        return None

    def personaliser(self, batch: PreparedBatch) -> Personaliser:
        """It holds what is usual in the batch, and serves any lists."""
        same = self.same_for_all()
        return lambda _: same

    def same_for_all(self) -> tuple[Doubles, Floats]:
        return np.array([self.diversity]), np.array([self.params()], np.float32)

    def params(self) -> list[float]:
        """What the hooks find in `pool.params`."""
        return []
