"""The five metrics, and a whole tuning trial, on 100,000 users beside RecTools and pyversity.

python -m evaluation.speed.metrics
"""

from dataclasses import replace
from functools import partial

import recsys as rs
from evaluation.peers import pyversity_seconds, rectools_metrics
from evaluation.speed.timing import best_time, print_header, print_row
from evaluation.speed.workloads import als_workload
from recsys.experiment.pipeline.stage import Stage
from recsys.metrics.evaluation import measure
from recsys.metrics.options import HEADLINE, MetricOptions
from recsys.metrics.registry import find_metrics
from recsys.rerank.batch import PreparedBatch

USERS = 100_000


def main() -> None:
    work = als_workload(USERS)
    slates = work.pool.head(10)
    theirs = rectools_metrics(slates, work.truth, work.history, work.space)

    def score(names, convert):
        return rs.evaluate(
            {"mine": convert(slates)},
            truth=convert(work.truth),
            history=convert(work.history),
            embeddings=work.space if "ild" in names else None,
            metrics=names,
        )["mine"]

    frames = {
        lists: lists.to_frame("weight").select("user", "item")
        for lists in (work.truth, work.history)
    }
    frames[slates] = slates.to_frame()
    print_header("Work", "Input", "Peers s", "slatewise s", "Ratio")
    for title, names in (("Five metrics", HEADLINE), ("Without ILD", set(HEADLINE) - {"ild"})):
        peer = sum(theirs[name]["seconds"] for name in names)
        # `replace` makes a new object each time, so that nothing cached on the lists is reused.
        for form, convert in (("ItemLists", replace), ("frames", frames.get)):
            ours = best_time(partial(score, list(names), convert))
            print_row(title, form, f"{peer:.2f}", f"{ours:.3f}", f"{peer / ours:.1f}×")

    peer = pyversity_seconds(work.pool, work.space) + sum(one["seconds"] for one in theirs.values())
    stage = Stage.of(
        PreparedBatch(work.pool, work.space, 10, work.history), work.truth, None, MetricOptions()
    )
    metrics = find_metrics(HEADLINE, stage.reference)
    for method in (rs.MSD(diversity=0.3), rs.Density(diversity=0.3), rs.Density(exposure=0.2)):
        ours = best_time(lambda m=method: measure(m.apply(stage.batch), stage.reference, metrics))
        print_row(
            "A trial",
            type(method).__name__ + " with exposure" * bool(getattr(method, "exposure", 0)),
            f"{peer:.2f}",
            f"{ours:.3f}",
            f"{peer / ours:.1f}×",
        )

    print_header("Metric", "RecTools", "slatewise")
    for name, value in score(HEADLINE, replace).items():
        if name != "ild":
            print_row(name, f"{theirs[name]['value']:.6f}", f"{value:.6f}")


if __name__ == "__main__":
    main()
