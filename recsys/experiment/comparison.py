"""Comparing methods with one another, over several runs."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import polars as pl

from recsys.base.errors import InputError
from recsys.density.multiple import holm
from recsys.experiment.pipeline.result import Result
from recsys.metrics.paired import Comparison


def compare_runs(
    results: Mapping[str, Result], against: str = "base", metrics: Sequence[str] = ("ndcg", "ild")
) -> pl.DataFrame:
    """Each tuned method's paired change from the system `against`, in each named run.

    `p_adjusted` is corrected for all the rows of a metric. A method that never `qualified` on
    validation shows its nearest setting.
    """
    rows = []
    for data, result in results.items():
        evaluation, tuning = result.evaluation, result.tuning
        values, clusters = evaluation.values, evaluation.reference.clusters
        for metric in [metrics] if isinstance(metrics, str) else metrics:
            for name, known in ((against, values), (metric, values["base"])):
                if name not in known:
                    raise InputError(f"{data} has no {name!r}; choose from {', '.join(known)}")
            rows += [
                {"data": data, "method": method, "metric": metric}
                | {"value": evaluation[method][metric]}
                | asdict(Comparison.of(values[method][metric], values[against][metric], clusters))
                | {"qualified": tuning.best(method) is not None}
                for method in tuning.spaces
                if method != against
            ]
    if not rows:
        raise InputError(f"there is no method to set against {against!r}")
    frame = pl.DataFrame(rows)
    corrected = pl.col("p_value").map_batches(lambda p: pl.Series(holm(p)), pl.Float64)
    return frame.with_columns(p_adjusted=corrected.over("metric")).fill_nan(None)
