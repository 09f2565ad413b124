"""Metrics by name."""

from collections.abc import Sequence

from recsys.base.errors import InputError
from recsys.metrics import accuracy, diversity, exposure
from recsys.metrics.scoring import Metric, Reference

HEADLINE = ("recall", "ndcg", "ild", "coverage", "novelty")

_BUILT_IN = (
    *(accuracy.recall, accuracy.ndcg, diversity.ild, exposure.coverage, exposure.novelty),
    accuracy.mrr,
    *(diversity.nearest_pair, diversity.breadth_gap, diversity.empty_share, diversity.short_share),
)
_HOW_TO_GIVE = {"truth": "--truth", "history": "--events", "space": "--embeddings"}


def available_metrics(reference: Reference) -> list[Metric]:
    """Every built-in metric that the reference has the inputs for."""
    known = [*_BUILT_IN, *map(diversity.ild_in, reference.other_spaces)]
    return [metric for metric in known if metric.applies_to(reference)]


def find_metrics(names: Sequence[str | Metric], reference: Reference) -> list[Metric]:
    known = {metric.name: metric for metric in (*_BUILT_IN, *available_metrics(reference))}
    found = []
    for name in names:
        metric = name if isinstance(name, Metric) else known.get(name.lower())
        if metric is None:
            raise InputError(f"unknown metric {name!r}; choose from {', '.join(known)}")
        if not metric.applies_to(reference):
            flags = " and ".join(_HOW_TO_GIVE[need] for need in metric.needs)
            raise InputError(f"the metric {metric.name} needs {flags}")
        found.append(metric)
    return found
