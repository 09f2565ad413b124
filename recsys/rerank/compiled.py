"""Methods that run on the shared greedy loop."""

from functools import partial
from typing import ClassVar, Literal

import numpy as np

from recsys.base.arrays import Doubles, Offsets
from recsys.base.blocks import map_blocks
from recsys.rerank.base import Method
from recsys.rerank.greedy import SCALES, Job, fill_slates
from recsys.rerank.request import Request
from recsys.rerank.rule import Rule

Scale = Literal["range", "zscore", "raw"]


class Greedy(Method):
    scale: Scale | None = None
    """How each user's gains are scaled: to [0, 1], to z-scores, or not at all. By default scores
    are scaled, so that their units do not matter, and a learned gain is not."""

    rule: ClassVar[Rule]
    score_scale: ClassVar[Scale] = "range"

    def choose(self, request: Request) -> Offsets:
        return self.run(self.personalise(self.job(request), request))

    def run(self, job: Job) -> Offsets:
        users, k = len(job.offsets) - 1, len(job.discount)
        chosen = np.empty((users, k), np.int64)
        task = partial(fill_slates, job, self.rule.compiled, chosen)
        map_blocks(task, users, len(job.items) * (1 + k // 4))
        return chosen

    def job(self, request: Request) -> Job:
        lists = request.candidates
        job = self.blank_job(request.k, request.space.dimensions, lists.longest)._replace(
            offsets=lists.offsets,
            items=lists.items,
            gains=request.gains,
            rows=request.rows,
            vectors=request.space.vectors,
        )
        if request.learned is not None and self.scale is None:
            job = job._replace(scale=SCALES.index("raw"))
        if request.rules is not None:
            job = job._replace(pins=request.pin_table)
        if (groups := request.cap_groups) is not None:
            job = job._replace(group_offsets=groups[0], groups=groups[1], caps=groups[2])
        return job

    def blank_job(self, k: int, dimensions: int, candidates: int) -> Job:
        """No users and no rules yet."""
        indices, offsets = np.empty(0, np.int32), np.empty(0, np.int64)
        return Job(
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

    def personalise(self, job: Job, request: Request) -> Job:
        """Add what the method takes from the users' histories."""
        return job

    def discount(self, k: int) -> Doubles:
        """The worth of gain at each position."""
        return np.ones(k)

    def rule_settings(self) -> list[float]:
        """What the rule finds in `pool.settings`."""
        return []

    def note_width(self, k: int, dimensions: int, candidates: int) -> int:
        """The columns that the rule needs in `pool.notes`."""
        return 0
