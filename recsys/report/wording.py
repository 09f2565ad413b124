"""Names and figures as text."""

import math
from typing import Any

Summary = dict[str, Any]

_LABELS = {"ndcg": "NDCG", "ild": "ILD", "mrr": "MRR", "map": "MAP", "gini": "Gini"}


def heading(name: str) -> str:
    text = label(name)
    return text[:1].upper() + text[1:]


def label(metric: str) -> str:
    if metric.startswith("ild_"):
        return f"ILD ({metric.removeprefix('ild_')})"
    return _LABELS.get(metric, metric.replace("_", " "))


def joined(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def is_known(value: float | None) -> bool:
    return value is not None and not math.isnan(value)


def percent(change: float | None) -> str:
    if change is None or not is_known(change):
        return "–"
    return f"{change:+.0%}" if abs(change) >= 0.995 else f"{change:+z.1%}"
