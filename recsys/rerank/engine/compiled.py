"""Methods that run on the shared greedy loop."""

from functools import partial
from typing import ClassVar, Literal

import numpy as np

from recsys.base.arrays import Doubles, Offsets
from recsys.base.blocks import map_blocks
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.engine.greedy import SCALES, GreedyProblem, fill_slates
from recsys.rerank.engine.objective import Objective
from recsys.rerank.method import Method

Scale = Literal["range", "zscore", "raw"]


class Greedy(Method):
    scale: Scale | None = None
    """How each user's gains are scaled: to [0, 1], to z-scores, or not at all. By default scores
    are scaled, so that their units do not matter, and a learned gain is not."""

    rule: ClassVar[Objective]
    score_scale: ClassVar[Scale] = "range"

    def choose(self, batch: PreparedBatch) -> Offsets:
        return self.run(self.personalise(self.problem(batch), batch))

    def run(self, problem: GreedyProblem) -> Offsets:
        users, k = len(problem.offsets) - 1, len(problem.discount)
        chosen = np.empty((users, k), np.int64)
        task = partial(fill_slates, problem, self.rule.compiled, chosen)
        map_blocks(task, users, len(problem.items) * (1 + k // 4))
        return chosen

    def problem(self, batch: PreparedBatch) -> GreedyProblem:
        lists = batch.candidates
        problem = self.blank_problem(batch.k, batch.space.dimensions, lists.longest)._replace(
            offsets=lists.offsets,
            items=lists.items,
            gains=batch.gains,
            rows=batch.rows,
            vectors=batch.space.vectors,
        )
        if batch.learned is not None and self.scale is None:
            problem = problem._replace(scale=SCALES.index("raw"))
        if batch.rules is not None:
            problem = problem._replace(pins=batch.pin_table)
        if (groups := batch.cap_groups) is not None:
            problem = problem._replace(group_offsets=groups[0], groups=groups[1], caps=groups[2])
        return problem

    def blank_problem(self, k: int, dimensions: int, candidates: int) -> GreedyProblem:
        """No users and no rules yet."""
        indices, offsets = np.empty(0, np.int32), np.empty(0, np.int64)
        return GreedyProblem(
            offsets=offsets,
            items=indices,
            gains=np.empty(0, np.float32),
            rows=indices,
            vectors=np.empty((0, dimensions), np.float32),
            scale=SCALES.index(self.scale or self.score_scale),
            discount=self.discount(k),
            diversity=np.array([self.diversity]),
            settings=np.array([self.rule_settings()], np.float32),
            extra=np.empty(0),
            note_width=self.note_width(k, dimensions, candidates),
            pins=np.empty((0, k), np.int32),
            group_offsets=offsets,
            groups=indices,
            caps=indices,
            may_sweep=self.rule.sweep is not None,
        )

    def personalise(self, problem: GreedyProblem, batch: PreparedBatch) -> GreedyProblem:
        """Add what the method takes from the users' histories."""
        return problem

    def discount(self, k: int) -> Doubles:
        """The worth of gain at each position."""
        return np.ones(k)

    def rule_settings(self) -> list[float]:
        """What the rule finds in `pool.settings`."""
        return []

    def note_width(self, k: int, dimensions: int, candidates: int) -> int:
        """The columns that the rule needs in `pool.notes`."""
        return 0
