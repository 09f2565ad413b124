"""Metrics by name."""

from collections.abc import Sequence

from recsys.base.errors import InputError
from recsys.base.plugins import load_plugin, plugin_file
from recsys.metrics import accuracy, diversity, exposure, providers
from recsys.metrics.scoring import NEEDS, Metric, Reference

_BUILT_IN = (
    *(accuracy.recall, accuracy.ndcg, diversity.ild, exposure.coverage, exposure.novelty),
    *(accuracy.precision, accuracy.average_precision, accuracy.mrr, accuracy.hit_rate),
    *(accuracy.recall_ips, accuracy.ndcg_ips, accuracy.serendipity),
    *(accuracy.alpha_ndcg, accuracy.subtopic_recall, accuracy.value),
    *(diversity.nearest_pair, diversity.near_duplicates, diversity.breadth_gap),
    *(diversity.interests_served, diversity.future_gap),
    *(diversity.categories, diversity.top_category_share),
    *(diversity.category_coverage, diversity.miscalibration),
    *(exposure.gini, exposure.entropy, exposure.long_tail),
    *(providers.provider_gini, providers.providers_unshown),
    *(diversity.empty_share, diversity.short_share),
)


def available_metrics(reference: Reference, own: Sequence[str | Metric] = ()) -> list[Metric]:
    """Every built-in metric that the reference has the inputs for, and then the user's own."""
    known = [*_BUILT_IN, *map(diversity.ild_in, reference.other_spaces)]
    found = [metric for metric in known if metric.applies_to(reference)]
    return list(
        {metric.name: metric for metric in (*found, *find_metrics(own, reference))}.values()
    )


def find_metrics(
    names: Sequence[str | Metric], reference: Reference, own: Sequence[str | Metric] = ()
) -> list[Metric]:
    found = [find_metric(name, own) for name in names]
    for metric in found:
        if not metric.applies_to(reference):
            raise missing_input(metric)
    return found


def missing_input(metric: Metric) -> InputError:
    if metric.other_space:
        return InputError(
            f"the metric {metric.name} needs a run with several facets, {metric.other_space} among "
            "them: give --text, --embeddings or --category. With one facet, the metric is ild"
        )
    flags = " and ".join(NEEDS[need] for need in metric.needs)
    return InputError(f"the metric {metric.name} needs {flags}")


def find_metric(name: str | Metric, own: Sequence[str | Metric] = ()) -> Metric:
    """A built-in name, that of one of the user's `own`, `mine.py:name`, or the metric itself."""
    found: object = name
    if isinstance(name, str) and plugin_file(name):
        found = load_plugin(name)
    elif isinstance(name, str):
        spaces = map(diversity.ild_in, ("taste", "categories", "text", "als"))
        known = {
            metric.name.lower(): metric for metric in (*_BUILT_IN, *spaces, *map(find_metric, own))
        }
        if (found := known.get(name.lower())) is None:
            raise InputError(f"unknown metric {name!r}; choose from {', '.join(known)}")
    if not isinstance(found, Metric):
        raise InputError(f"{name!r} is not a metric; decorate its function with @recsys.metric()")
    return found
