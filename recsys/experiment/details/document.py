"""What the report shows beyond the summary. Its size does not grow with users or items."""

from dataclasses import asdict, replace
from itertools import permutations
from typing import Any

import numpy as np

from recsys.analytics.diagnosis.analysis import diagnose
from recsys.base.arrays import evenly
from recsys.data.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.data.popularity import audience
from recsys.experiment.details.distributions import (
    health_details,
    histograms,
    mean_by_quantile,
    rounded,
)
from recsys.experiment.details.examples import example_users
from recsys.experiment.details.latency import latency, peak_memory
from recsys.experiment.pipeline.result import Result
from recsys.experiment.tuning.search import Tuning
from recsys.io.versions import stamped
from recsys.metrics.evaluation import Evaluation
from recsys.metrics.paired import Comparison
from recsys.metrics.segments import segment_users

_MOST_TRIALS, _MOST_AXES, _MOST_DOTS = 2_000, 7, 1_000
# Multiplications in the neighbour search: about 20,000 items of 64 dimensions.
_MOST_HEALTH_WORK = 3e10
_POPULARITY_CUTS = (0.01, 0.05, 0.2)
_SYSTEMS = ("base", "tuned")


def details_of(result: Result) -> dict[str, Any]:
    evaluation, memory = result.evaluation, peak_memory()
    return stamped(
        "report",
        lower_is_better=[metric.name for metric in evaluation.metrics if metric.lower_is_better],
        trade_off=_trade_off(result.tuning),
        segments=_segments(evaluation),
        density=_density(evaluation),
        exposure=_exposure(evaluation),
        health=_health(result),
        examples=example_users(result),
        latency=latency(replace(result.tuned), result.test.plain),
        peak_memory=memory,
    )


def _trade_off(tuning: Tuning) -> dict[str, Any]:
    """Each trial's change from the origin on validation, and each method's front on two axes."""
    import moocore

    metrics = {metric.name: metric for metric in tuning.goal.metrics}
    wanted = dict.fromkeys([*tuning.goal.axes, *metrics])
    names = [name for name in wanted if tuning.base[name]][:_MOST_AXES]
    methods = {}
    for method in dict.fromkeys(trial.method for trial in tuning.trials):
        trials = [trial for trial in tuning.trials if trial.method == method]
        changes = {
            name: np.array([trial.means[name] for trial in trials]) / tuning.base[name] - 1
            for name in names
        }
        fronts: dict[str, Any] = {name: {} for name in names}
        for x, y in permutations(names, 2):
            points = np.column_stack([changes[x], changes[y]])
            upward = [not metrics[name].lower_is_better for name in (x, y)]
            front = points[moocore.is_nondominated(points, maximise=upward)]
            fronts[x][y] = rounded(front[np.argsort(front[:, 0])][evenly(len(front), 100)].T)
        shown = evenly(len(trials), _MOST_TRIALS // len(tuning.spaces))
        methods[method] = {
            "changes": {name: rounded(values[shown]) for name, values in changes.items()},
            "fields": [trials[at].fields for at in shown],
            "fronts": fronts,
        }
    winner = tuning.best()
    return {
        "metrics": names,
        "origin": tuning.against,
        "methods": methods,
        "shown": sum(len(method["fields"]) for method in methods.values()),
        "chosen": winner and {name: winner.means[name] / tuning.base[name] - 1 for name in names},
    }


def _segments(evaluation: Evaluation) -> list[dict[str, Any]]:
    reference, rows = evaluation.reference, []
    groups = {"all": {"everyone": np.arange(len(reference.users))}}
    groups |= {by: segment_users(by, reference) for by in ("breadth", "activity")}
    for by, segments in (groups | dict(evaluation.segments)).items():
        for name, members in segments.items():
            row: dict[str, Any] = {"by": by, "name": name, "users": len(members)}
            for metric in ("ndcg", "ild"):
                base, tuned = (
                    np.asarray(evaluation.values[system][metric])[members] for system in _SYSTEMS
                )
                row[metric] = asdict(Comparison.of(tuned, base)) | {
                    "better": float(np.mean(tuned > base + 1e-6)),
                    "worse": float(np.mean(tuned < base - 1e-6)),
                }
            rows.append(row)
    return rows


def _density(evaluation: Evaluation) -> dict[str, Any] | None:
    values = {"history": evaluation.reference.history_density}
    values |= {system: 1 - np.asarray(evaluation.values[system]["ild"]) for system in _SYSTEMS}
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


def _exposure(evaluation: Evaluation) -> dict[str, Any]:
    reference = evaluation.reference
    assert reference.space is not None
    assert reference.history is not None
    items = reference.space.ids
    ranks = np.unique(np.geomspace(1, len(items), 120).round().astype(np.int64))
    by_popularity = np.argsort(-audience(reference.history, items), kind="stable")
    cuts = np.ceil(np.array(_POPULARITY_CUTS) * len(items)).astype(np.int64)

    def spread(lists: ItemLists) -> dict[str, Any]:
        counts = audience(lists, items)
        shares = counts / max(counts.sum(), 1)
        return {
            "items": int(np.count_nonzero(counts)),
            "cumulative": rounded(np.cumsum(np.sort(shares)[::-1])[ranks - 1]),
            "bands": [float(band.sum()) for band in np.split(shares[by_popularity], cuts)],
        }

    lists = {system: evaluation.slates[system] for system in _SYSTEMS}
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
    most = int((_MOST_HEALTH_WORK / space.dimensions) ** 0.5)
    rows = np.sort(np.random.default_rng(0).permutation(present)[:most])
    sample = Embeddings(space.vectors[rows], space.ids.values.gather(rows), space.provenance)
    found = diagnose(sample, items=result.content.catalogue)
    return health_details(found) | {"sampled_from": len(present) if len(present) > most else None}
