"""Reading a method's trade-off curve on test."""

from collections.abc import Callable

import numpy as np

import recsys as rs
from recsys.experiment.pipeline.stage import Stage
from recsys.metrics.evaluation import average, measure
from recsys.metrics.registry import find_metrics

KEEP = 0.98
_LOG_ODDS = np.linspace(-6, 6, 13)
Curve = list[dict[str, float]]


def means(slates: rs.ItemLists, stage: Stage, names: tuple[str, ...]) -> dict[str, float]:
    values = measure(slates, stage.reference, find_metrics(names, stage.reference))
    return {name: average(of_users) for name, of_users in values.items()}


def curve(slates_at: Callable[[float], rs.ItemLists], stage: Stage, least: float = 0.0) -> Curve:
    """Ratios to the base over `diversity`, densest where NDCG falls through the floor."""
    names = ("ndcg", "ild", "future_gap", *["categories"] * stage.reference.has("category"))
    base = means(stage.base, stage, names)

    def point(weight: float) -> dict[str, float]:
        found = means(slates_at(weight), stage, names)
        return {"weight": weight} | {name: found[name] / base[name] for name in names}

    points = [point(least)]
    for weight in (1 / (1 + np.exp(-_LOG_ODDS))).tolist():
        if weight > least and points[-1]["ndcg"] > KEEP - 0.05:
            points.append(point(weight))
    for _ in range(3):
        if (last := _last_kept(points)) is not None and last + 1 < len(points):
            middle = (points[last]["weight"] + points[last + 1]["weight"]) / 2
            points.insert(last + 1, point(middle))
    return points


def kept(points: Curve) -> Curve:
    """The points at 98% of the base's NDCG or more, with the one where the curve crosses it."""
    found = [point for point in points if point["ndcg"] >= KEEP]
    if (last := _last_kept(points)) is not None and last + 1 < len(points):
        inside, outside = points[last : last + 2]
        share = (inside["ndcg"] - KEEP) / (inside["ndcg"] - outside["ndcg"])
        found.append({key: at + share * (outside[key] - at) for key, at in inside.items()})
    return found


def _last_kept(points: Curve) -> int | None:
    return max((at for at, point in enumerate(points) if point["ndcg"] >= KEEP), default=None)


def sweep(reranker, stage: Stage) -> Callable[[float], rs.ItemLists]:
    return lambda weight: reranker.model_copy(update={"diversity": weight}).apply(stage.batch)
