"""The density re-ranker."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from recsys.base.arrays import Doubles
from recsys.base.errors import InputError
from recsys.base.settings import Share
from recsys.data.popularity import self_information
from recsys.data.ranks import discounts
from recsys.rerank.batch import PreparedBatch, Target
from recsys.rerank.engine.compiled import Greedy
from recsys.rerank.engine.greedy import GreedyProblem
from recsys.rerank.engine.objective import Objective
from recsys.rerank.method import Tunable
from recsys.rerank.methods import compactness, swaps
from recsys.rerank.norms import ItemBonus, Spread
from recsys.rerank.terms.exposure import exposure_prices, pricing_users

Slope = Annotated[float, Field(ge=-5, le=5), Tunable(-0.4, 0.4)]


class Density(Greedy):
    """Chooses and orders k candidates to maximise

        (1 − d) · (Σ wₜ gainₜ + mean(novelty · surprise + exposure · price)) − d · C

    w is the NDCG discount, summing to 1. C = (1 − match) · D + match · |D − target|, where D is the
    slate's density and the target is that of the user's history. Without histories, C = D.
    """

    match: Annotated[Share, Tunable(0, 1, "square", start=0.04)] = 0.5
    """0: as diverse as it pays to be. 0.5: up to the history's breadth. 1: match that breadth."""
    target: Target = "corrected"
    """The history's density: plain, shrunk toward the population's, or also corrected for ALS's
    in-sample bias where a run has estimated that."""
    history_slope: Slope = 0
    """What the log-odds of `diversity` rise by for a history one deviation denser than usual."""
    pool_slope: Slope = 0
    """The same for the density of the candidate pool."""
    novelty: Annotated[float, Field(ge=0), Tunable(0, 1.5, "square", start=0.03)] = 0
    """The weight of an item's surprise: 0 if everyone likes it, and 1 if one user does."""
    exposure: Annotated[float, Field(ge=0), Tunable(0, 1.5, "square", start=0.06)] = 0
    """The weight of an item's price: 1 if nobody is shown it, and falling as more users are."""

    rule: ClassVar[Objective] = Objective(
        compactness.advance, compactness.refresh, swaps.swap, compactness.sweep
    )

    def personalise(self, problem: GreedyProblem, batch: PreparedBatch) -> GreedyProblem:
        problem = self._for_users(problem, batch)
        if bonus := self.item_bonus(batch):
            problem = problem._replace(extra=bonus.of(batch.candidates.item_ids) / batch.k)
        return problem

    def item_bonus(self, batch: PreparedBatch) -> ItemBonus | None:
        if batch.known_bonus is not None or not (self.novelty or self.exposure):
            return batch.known_bonus
        ids, novel = batch.candidates.item_ids, np.zeros(len(batch.candidates.item_ids) + 1)
        if self.novelty:
            if batch.history is None:
                raise InputError("novelty needs the users' histories: give --events, or history=")
            ids = ids.union(batch.history.item_ids)
            most = np.log2(max(2, batch.history.active_users))
            surprise = np.append(self_information(batch.history, ids) / most, 1)
            novel = (1 - self.diversity) * self.novelty * surprise
        if not self.exposure:
            return ItemBonus(ids, novel)
        sample = batch.sample(pricing_users(batch.candidates.items_in_use, batch.k))
        problem, weight = (
            self._for_users(self.problem(sample), sample),
            (1 - self.diversity) * self.exposure,
        )

        def times_shown(prices: Doubles) -> Doubles:
            chosen = self.run(problem._replace(extra=(novel + weight * prices) / batch.k))
            return np.bincount(problem.items[chosen[chosen >= 0]], minlength=len(novel)).astype(
                float
            )

        return ItemBonus(ids, novel + weight * exposure_prices(times_shown, len(novel), sample))

    def diversities(self, batch: PreparedBatch) -> Doubles:
        """Each user's own weight, or one for all."""
        shift = np.zeros(1)
        if self.history_slope and (usual := batch.population):
            spread = Spread(mean=usual.mean, deviation=usual.between**0.5)
            targets = batch.targets("shrunk")
            assert targets is not None
            shift = shift + self.history_slope * spread.z_scores(targets)
        if self.pool_slope:
            shift = shift + self.pool_slope * batch.norms.pools.z_scores(batch.pool_density)
        raised = self.diversity * np.exp(shift)
        return np.asarray(raised / (raised + (1 - self.diversity)))

    def _for_users(self, problem: GreedyProblem, batch: PreparedBatch) -> GreedyProblem:
        problem = problem._replace(diversity=self.diversities(batch))
        if self.match == 0 or (targets := batch.targets(self.target)) is None:
            return problem
        settings = np.full((len(targets), 2), self.match, np.float32)
        settings[:, 0] = targets
        return problem._replace(settings=settings)

    def discount(self, k: int) -> Doubles:
        return np.asarray(discounts(k) / discounts(k).sum())

    def rule_settings(self) -> list[float]:
        return [0, 0]

    def note_width(self, k: int, dimensions: int, candidates: int) -> int:
        return compactness.NOTE_WIDTH
