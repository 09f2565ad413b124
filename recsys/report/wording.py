"""Names and figures as text."""

import math
from typing import Any

from recsys.metrics.options import HEADLINE

Summary = dict[str, Any]

LEAST_USERS = 10
"""A smaller group's figures would mislead."""

_LABELS = {"ndcg": "NDCG", "ild": "ILD", "mrr": "MRR", "map": "MAP", "gini": "Gini"}
_LABELS |= {"alpha_ndcg": "α-nDCG", "provider_gini": "provider Gini"}
# For readers who know none of the field's terms: a name, and what it measures.
_PLAIN = {
    "ndcg": ("accuracy", "how high a list ranks what the user went on to like"),
    "recall": ("likes found", "the share of a user's later likes that the list holds"),
    "ild": ("variety", "how unlike a list's items are"),
    "ild_taste": ("variety in taste", "how different the items' audiences are"),
    "ild_categories": ("variety in categories", "how little the items' categories overlap"),
    "ild_text": ("variety in content", "how unlike the items' text, or your own vectors, are"),
    "ild_als": (
        "variety in ALS factors",
        "how unlike the factors are, which is largely popularity",
    ),
    "categories": ("categories per list", "how many different categories a list holds"),
    "top_category_share": (
        "largest category's share",
        "the share of a list that its commonest category has",
    ),
    "near_duplicates": (
        "near-duplicate pairs",
        "pairs in a list that are nearly the same (cosine over 0.9)",
    ),
    "interests_served": ("interests served", "how near the list comes to each later like"),
    "future_gap": ("future gap", "how far a list's variety is from that of the later likes"),
    "coverage": ("catalogue shown", "the share of all items that someone is shown"),
    "novelty": ("novelty", "how little known the items are"),
    "value": ("value", "what the later likes in a list are worth"),
    "provider_gini": ("inequality of providers", "0 if all have the same exposure"),
    "providers_unshown": ("providers never shown", "how many have no item in any list"),
    "alpha_ndcg": ("accuracy over subtopics", "a subtopic counts less each time it comes"),
    "subtopic_recall": ("subtopics covered", "the share of the wanted subtopics in the list"),
}
_SHARES = ("coverage", "top_category_share", "recall", "subtopic_recall")


def headline_metrics(summary: Summary) -> list[str]:
    """Those that get a column in a table of systems."""
    wanted = (*HEADLINE, "categories", "value", *summary.get("goal", {}).get("own_maximize", ()))
    measured = next(iter(summary["systems"].values()))
    return [name for name in dict.fromkeys(wanted) if name in measured]


def label(metric: str) -> str:
    """The field's name for a metric."""
    if metric.startswith("ild_"):
        return f"ILD ({metric.removeprefix('ild_')})"
    return _LABELS.get(metric, metric.replace("_", " "))


def heading(name: str) -> str:
    return capital(label(name))


def plain(metric: str) -> str:
    return _PLAIN[metric][0] if metric in _PLAIN else label(metric)


def meaning(metric: str) -> str:
    return _PLAIN[metric][1] if metric in _PLAIN else ""


def both_names(metric: str) -> str:
    """As in Accuracy (NDCG)."""
    known_as = f" ({label(metric)})" if metric in ("ndcg", "ild", "recall", "coverage") else ""
    return capital(plain(metric)) + known_as


def capital(text: str) -> str:
    return text[:1].upper() + text[1:] if text[:1].isascii() else text


def joined(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def is_known(value: float | None) -> bool:
    return value is not None and not math.isnan(value)


def percent(change: float | None) -> str:
    if change is None or not is_known(change):
        return "–"
    return f"{change:+.0%}" if abs(change) >= 0.995 else f"{change:+z.1%}"


def interval(found: Summary) -> str:
    return f"{percent(found['low'])} to {percent(found['high'])}" if is_known(found["low"]) else ""


def margin(found: Summary) -> str:
    """Half of the interval, where there is no room for its ends."""
    return f"±{50 * (found['high'] - found['low']):.1f}" if is_known(found["low"]) else ""


def change_with_interval(found: Summary) -> str:
    return percent(found["change"]) + (f" ({interval(found)})" if interval(found) else "")


def amount(value: float | None, metric: str) -> str:
    """A metric's value in its own unit."""
    if value is None or not is_known(value):
        return "–"
    if metric in _SHARES:
        return f"{value:.1%}"
    if metric == "providers_unshown" or abs(value) >= 100:
        return f"{value:,.0f}"
    if abs(value) >= (2 if metric.startswith("ild") else 1):
        return f"{value:.2f}"
    return f"{value:.3f}" if abs(value) >= 0.01 else f"{value:.2g}"
