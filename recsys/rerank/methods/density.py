"""The density re-ranker."""

from typing import Annotated, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from recsys.base.arrays import Doubles, Floats
from recsys.base.kernels.jit import inner_kernel, leaf_kernel
from recsys.base.settings import Share
from recsys.density.bias import Bias
from recsys.density.shrinkage import Population
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.engine.compiled import Greedy, Personaliser
from recsys.rerank.engine.objective import Objective
from recsys.rerank.method import Tunable
from recsys.rerank.methods import compactness, swaps

Slope = Annotated[float, Field(ge=-5, le=5)]


class Density(Greedy):
    """Chooses and orders k candidates to maximise

        (1 − d) · (Σ wₜ gainₜ + the mean of the item terms) − d · C

    w is the NDCG discount, summing to 1. C = (1 − match) · D + match · |D − target|, where D is the
    slate's density and the target is that of the user's history. Without histories, C = D.
    """

    match: Annotated[Share, Tunable(0, 1, "square", start=0.04)] = 0.5
    """0: as diverse as it pays to be. 0.5: up to the history's breadth. 1: match that breadth."""
    target: Literal["corrected", "shrunk", "plain"] = "corrected"
    """The history's density: plain, shrunk toward the population's, or also corrected for ALS's
    in-sample bias where a run has estimated that."""
    history_slope: Slope = 0
    """What the log-odds of `diversity` rise by for a history one deviation denser than usual."""
    pool_slope: Slope = 0
    """The same for the density of the candidate pool."""

    averaged: ClassVar[bool] = True
    objective: ClassVar[Objective] = Objective(
        compactness.advance,
        compactness.refresh,
        improve=swaps.swap,
        sweep=compactness.sweep,
        estimate=compactness.estimate,
        scratch=compactness.SCRATCH,
    )

    def uses_norms(self) -> bool:
        return bool(self.match or self.history_slope or self.pool_slope)

    def profiles(self, batch: PreparedBatch) -> Doubles:
        """(lists, 3): the history's number of vectors, its density, and the pool's density."""
        profiles = np.zeros((len(batch.candidates), 3))
        if batch.history is not None and (self.match or self.history_slope):
            profiles[:, 0] = batch.history_densities.n
            profiles[:, 1] = batch.history_densities.density
        if self.pool_slope:
            profiles[:, 2] = batch.pool_density
        return profiles

    def personaliser(self, batch: PreparedBatch) -> Personaliser:
        population = batch.population if self.match or self.history_slope else None
        if population is None and not self.pool_slope:
            return super().personaliser(batch)
        usual = population or Population(mean=0, between=0, within=0)
        pools = batch.norms.pools if self.pool_slope else None
        bias = batch.bias if batch.known_norms is None else batch.known_norms.bias
        bias = bias if self.target == "corrected" else Bias()
        setting = _Setting(
            diversity=float(self.diversity),
            match=float(self.match if population else 0),
            plain=float(self.target == "plain"),
            history_slope=float(self.history_slope),
            pool_slope=float(self.pool_slope),
            pool_mean=pools.mean if pools else 0.0,
            pool_deviation=pools.deviation if pools else 0.0,
            **usual.model_dump(),
            **bias.model_dump(include={"intercept", "slope", "short"}),
        )

        def personalise(profiles: Doubles) -> tuple[Doubles, Floats]:
            found = np.empty(len(profiles)), np.empty((len(profiles), 2), np.float32)
            _personalise(setting, profiles, *found)
            return found

        return personalise

    def params(self) -> list[float]:
        return [0, 0]


class _Setting(NamedTuple):
    """The method's fields, then the pools' `Spread`, the `Population` and the `Bias`."""

    diversity: float
    match: float
    plain: float
    history_slope: float
    pool_slope: float
    pool_mean: float
    pool_deviation: float
    mean: float
    between: float
    within: float
    intercept: float
    slope: float
    short: float


@leaf_kernel
def _personalise(setting: _Setting, profiles: Doubles, diversity: Doubles, params: Floats) -> None:
    """Each list's weight and target. A kernel, since NumPy would double one request's time."""
    for row in range(len(profiles)):
        n, pool = profiles[row, 0], profiles[row, 2]
        own = profiles[row, 1] if n >= 2 and not np.isnan(profiles[row, 1]) else setting.mean
        noise = setting.within / max(n - 1, 1)
        trust = setting.between / (setting.between + noise) if noise else 1.0
        shrunk = setting.mean + trust * (own - setting.mean)
        target = setting.intercept + setting.short / np.sqrt(max(n, 2)) + setting.slope * shrunk
        target = own if setting.plain else min(max(target, -1), 1)
        params[row, 0], params[row, 1] = target if setting.match else 0, setting.match
        shift = setting.history_slope * _z_score(shrunk, setting.mean, np.sqrt(setting.between))
        shift += setting.pool_slope * _z_score(pool, setting.pool_mean, setting.pool_deviation)
        raised = setting.diversity * np.exp(shift)
        diversity[row] = raised / (raised + (1 - setting.diversity))


@inner_kernel
def _z_score(value: float, mean: float, deviation: float) -> float:
    """Clipped to ±3; 0 where there is no value or no spread."""
    if deviation < 1e-9 or np.isnan(value):
        return 0.0
    return min(max((value - mean) / deviation, -3.0), 3.0)
