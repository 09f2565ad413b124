"""What the report shows beyond the summary. Its size does not grow with users or items."""

from dataclasses import asdict
from itertools import permutations
from typing import Any

import numpy as np

from recsys.analytics.diagnosis.analysis import diagnose
from recsys.base.arrays import evenly
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.data.log.stats import LogStats
from recsys.experiment.details.distributions import (
    histograms,
    mean_by_quantile,
    rounded,
)
from recsys.experiment.details.latency import latency, peak_memory
from recsys.experiment.details.story import steps_of
from recsys.experiment.details.summary import missed_floors
from recsys.experiment.details.users import example_users
from recsys.experiment.pipeline.result import Result
from recsys.io.versions import stamped
from recsys.metrics.evaluation import Evaluation
from recsys.metrics.paired import Comparison
from recsys.metrics.segments import segment_users

_MOST_TRIALS, _MOST_AXES, _MOST_DOTS = 2_000, 7, 1_000
# Bounds on the neighbour search: its items, and its multiplications.
_MOST_HEALTH_ITEMS, _MOST_HEALTH_WORK = 10_000, 1e10
_POPULARITY_CUTS = (0.01, 0.05, 0.2)


def details_of(result: Result) -> dict[str, Any]:
    evaluation, memory = result.evaluation, peak_memory()
    # The documents call the last step `tuned`, also where no setting was chosen.
    sides = {"base": "base", "tuned": steps_of(result.summary)[-1]}
    return stamped(
        "report",
        after=sides["tuned"],
        trade_off=_trade_off(result),
        segments=_segments(evaluation, sides),
        density=_density(evaluation, sides),
        exposure=_exposure(evaluation, sides),
        health=_health(result),
        examples=example_users(result),
        latency=latency(result.tuned, result.test.plain),
        peak_memory=memory,
    )


def _trade_off(result: Result) -> dict[str, Any]:
    """Each trial's change from the origin on validation, and each method's front on two axes."""
    import moocore

    tuning, chosen = result.tuning, result.record.chosen(result.tuning)
    metrics = {metric.name: metric for metric in tuning.goal.metrics}
    wanted = dict.fromkeys([*tuning.goal.axes, *metrics])
    names = [name for name in wanted if tuning.base[name]]
    marked = [
        one["trial"]
        for one in (*result.summary["offers"].values(), result.summary["chosen"])
        if one
    ]
    methods = {}
    for method in dict.fromkeys(trial.method for trial in tuning.trials):
        numbers = [at for at, trial in enumerate(tuning.trials) if trial.method == method]
        trials = [tuning.trials[at] for at in numbers]
        changes = {
            name: np.array([trial.means[name] for trial in trials]) / tuning.base[name] - 1
            for name in names
        }
        fronts: dict[str, Any] = {name: {} for name in names}
        for x, y in permutations(names[:_MOST_AXES], 2):
            points = np.column_stack([changes[x], changes[y]])
            upward = [not metrics[name].lower_is_better for name in (x, y)]
            front = points[moocore.is_nondominated(points, maximise=upward)]
            fronts[x][y] = rounded(front[np.argsort(front[:, 0])][evenly(len(front), 100)].T)
        some = evenly(len(trials), _MOST_TRIALS // len(tuning.spaces))
        shown = np.union1d(some, np.flatnonzero(np.isin(numbers, marked)))
        methods[method] = {
            "changes": {name: rounded(values[shown]) for name, values in changes.items()},
            "fields": [trials[at].fields for at in shown],
            "trials": [numbers[at] for at in shown],
            "misses": [missed_floors(tuning, trials[at]) for at in shown],
            "fronts": fronts,
        }
    return {
        "metrics": names[:_MOST_AXES],
        "base": {name: tuning.base[name] for name in names},
        "origin": tuning.against,
        "methods": methods,
        "shown": sum(len(method["fields"]) for method in methods.values()),
        "chosen": chosen and {name: chosen.means[name] / tuning.base[name] - 1 for name in names},
    }


def _segments(evaluation: Evaluation, sides: dict[str, str]) -> list[dict[str, Any]]:
    reference, rows = evaluation.reference, []
    groups = {"all": {"everyone": np.arange(len(reference.users))}}
    if reference.history is not None:
        groups |= {by: segment_users(by, reference) for by in ("breadth", "activity")}
    for by, segments in (groups | dict(evaluation.segments)).items():
        for name, members in segments.items():
            clusters = None if reference.clusters is None else reference.clusters[members]
            users = len(members if clusters is None else np.unique(clusters))
            row: dict[str, Any] = {"by": by, "name": name, "users": users}
            for metric in ("ndcg", "ild"):
                base, tuned = (
                    np.asarray(evaluation.values[system][metric])[members]
                    for system in sides.values()
                )
                row[metric] = asdict(Comparison.of(tuned, base, clusters)) | {
                    "better": float(np.mean(tuned > base + 1e-6)),
                    "worse": float(np.mean(tuned < base - 1e-6)),
                }
            rows.append(row)
    return rows


def _density(evaluation: Evaluation, sides: dict[str, str]) -> dict[str, Any] | None:
    if evaluation.reference.history is None:
        return None
    values = {"history": evaluation.reference.history_density}
    values |= {side: 1 - np.asarray(evaluation.values[sides[side]]["ild"]) for side in sides}
    known = np.flatnonzero(~np.isnan(sum(values.values())))
    if not len(known):
        return None
    values = {name: of_users[known] for name, of_users in values.items()}
    dots = evenly(len(known), _MOST_DOTS)
    return {
        "users": len(known),
        "dots": {name: rounded(of_users[dots]) for name, of_users in values.items()},
        "trend": mean_by_quantile(values, "history"),
        "histograms": histograms(values),
        "quantiles": rounded(np.quantile(values["history"], [0.05, 0.5, 0.95])),
    }


def _exposure(evaluation: Evaluation, sides: dict[str, str]) -> dict[str, Any]:
    reference = evaluation.reference
    assert reference.space is not None
    items = reference.space.ids
    ranks = np.unique(np.geomspace(1, len(items), 120).round().astype(np.int64))
    history = reference.history
    by_popularity = (
        None if history is None else np.argsort(-reference.stats.audience(items), kind="stable")
    )
    cuts = np.ceil(np.array(_POPULARITY_CUTS) * len(items)).astype(np.int64)

    def spread(lists: ItemLists) -> dict[str, Any]:
        counts = LogStats.of(lists).audience(items)
        shares = counts / max(counts.sum(), 1)
        return {
            "items": int(np.count_nonzero(counts)),
            "cumulative": rounded(np.cumsum(np.sort(shares)[::-1])[ranks - 1]),
            "bands": None
            if by_popularity is None
            else [float(band.sum()) for band in np.split(shares[by_popularity], cuts)],
        }

    lists = {side: evaluation.slates[system] for side, system in sides.items()}
    lists["liked"] = reference.held_out
    return {
        "ranks": ranks.tolist(),
        "cuts": _POPULARITY_CUTS,
        "systems": {name: spread(of_system) for name, of_system in lists.items()},
    }


def _health(result: Result) -> dict[str, Any] | None:
    space = result.test.batch.space
    present = np.flatnonzero(space.has_vector)
    if len(present) <= 10:
        return None
    most = min(_MOST_HEALTH_ITEMS, int((_MOST_HEALTH_WORK / space.dimensions) ** 0.5))
    rows = np.sort(np.random.default_rng(0).permutation(present)[:most])
    sample = Embeddings(space.vectors[rows], space.ids.values.gather(rows), space.provenance)
    found = diagnose(sample, items=result.content.catalogue)
    return found.details() | {"sampled_from": len(present) if len(present) > most else None}
