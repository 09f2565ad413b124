"""The density re-ranker."""

from typing import Annotated, ClassVar

import numpy as np

from recsys.base.arrays import Doubles
from recsys.rerank import compactness, swaps
from recsys.rerank.base import Greedy, Share, Tunable
from recsys.rerank.greedy import Job
from recsys.rerank.request import Request
from recsys.rerank.rule import Rule


class Density(Greedy):
    """Chooses and orders k candidates to maximise (1 − diversity) · Σ wₜ gainₜ − diversity · C.

    w is the NDCG discount, summing to 1, and C = (1 − match) · D + match · |D − target|, where D is
    the slate's density and the target is that of the user's history. Without histories, C = D.
    """

    match: Annotated[Share, Tunable(0, 1)] = 0.5
    """0: as diverse as it pays to be. 0.5: up to the history's breadth. 1: match that breadth."""

    rule: ClassVar[Rule] = Rule(compactness.advance, compactness.refresh, swaps.swap)

    def personalise(self, job: Job, request: Request) -> Job:
        if self.match == 0 or request.targets is None:
            return job
        settings = np.full((len(request.targets), 2), self.match, np.float32)
        settings[:, 0] = request.targets
        return job._replace(settings=settings)

    def discount(self, k: int) -> Doubles:
        discount = 1 / np.log2(np.arange(k) + 2)
        return np.asarray(discount / discount.sum())

    def rule_settings(self) -> list[float]:
        return [0, 0]

    def note_width(self, k: int, dimensions: int) -> int:
        return compactness.NOTE_WIDTH
