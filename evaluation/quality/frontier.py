"""Tuning one method on validation, and reading its trade-off curve on test."""

from collections.abc import Callable

import numpy as np

import recsys as rs
from recsys.experiment.config import ExperimentOptions
from recsys.experiment.pipeline.plan import Plan
from recsys.experiment.pipeline.stage import Stage
from recsys.experiment.tuning.search import tune_on
from recsys.metrics.evaluation import average, measure
from recsys.metrics.registry import find_metrics

KEEP, TRIALS = 0.98, 24
_WEIGHTS = 1 / (1 + np.exp(-np.linspace(-5.5, 5.5, 12)))


def means(slates: rs.ItemLists, stage: Stage, names=("ndcg", "ild")) -> np.ndarray:
    values = measure(slates, stage.reference, find_metrics(names, stage.reference))
    return np.array([average(of_users) for of_users in values.values()])


def relative(slates: rs.ItemLists, stage: Stage) -> list[float]:
    """NDCG and ILD as ratios to the base's."""
    return (means(slates, stage) / means(stage.base, stage)).tolist()


def tuned_for_ild(validation: Stage, method: type, seed: int, **search):
    """What `--maximize ild` chooses, on the gain that the stage has; None if nothing qualifies."""
    settings = {"method": method, "search": {method.__name__: search}, "gain": "scores"}
    options = ExperimentOptions(maximize="ild", keep=KEEP, trials=TRIALS, seed=seed, **settings)
    tuning = tune_on(validation, Plan.of(options))
    return (best := tuning.best()) and tuning.reranker(best)


def ild_at_floor(slates_at: Callable[[float], rs.ItemLists], stage: Stage, least=0.0) -> float:
    """The ILD gained where the curve over `diversity` last keeps 98% of the base's NDCG."""
    base = means(stage.base, stage)

    def point(weight: float) -> tuple[float, float, float]:
        return weight, *(means(slates_at(weight), stage) / base)

    points = [point(least)]
    for weight in _WEIGHTS[least < _WEIGHTS]:
        points.append(point(weight))
        if points[-1][1] < KEEP - 0.05:
            break
    kept = [at for at, (_, ndcg, _) in enumerate(points) if ndcg >= KEEP]
    if not kept:
        return 0.0
    best = max(points[at][2] for at in kept)
    if kept[-1] + 1 < len(points):
        inside, outside = points[kept[-1] : kept[-1] + 2]
        for _ in range(3):
            middle = point((inside[0] + outside[0]) / 2)
            inside, outside = (middle, outside) if middle[1] >= KEEP else (inside, middle)
        share = (inside[1] - KEEP) / (inside[1] - outside[1])
        best = max(best, inside[2] + share * (outside[2] - inside[2]))
    return max(0.0, float(best - 1))


def sweep(reranker, stage: Stage) -> Callable[[float], rs.ItemLists]:
    return lambda weight: reranker.model_copy(update={"diversity": weight}).apply(stage.batch)


def gap_curve(reranker, stage: Stage) -> list[list[float]]:
    """NDCG and the breadth gap, over `diversity`."""
    slates_at = sweep(reranker, stage)
    weights = (0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 0.9, 0.97)
    return [means(slates_at(weight), stage, ("ndcg", "breadth_gap")).tolist() for weight in weights]
