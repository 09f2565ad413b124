"""The floors in plain words, where they are called limits."""

from collections.abc import Iterable

from recsys.report.run.steps import LISTS
from recsys.report.wording import Summary, change_with_interval, joined, percent, plain


def stated(summary: Summary) -> str:
    goal, by_floor = summary["goal"], dict[str, list[str]]()
    for name, floor in goal["floors"].items():
        if floor:
            by_floor.setdefault(_bound(summary, name), []).append(name)
    if not by_floor:
        return ""
    each = "; ".join(f"{bound} of its {names(metrics)}" for bound, metrics in by_floor.items())
    return f"Your limits, measured from {LISTS[goal['against']]}: {each}."


def shortfall(summary: Summary, misses: dict[str, float]) -> str:
    """How a trial missed its floors on validation: outright, or only by the margin for chance."""
    below, near = _apart(summary, misses)
    said = [f"below your limit on {names(below)}"] * bool(below)
    return ", and ".join(said + [f"too near your limit on {names(near)}"] * bool(near))


def shortfall_in_figures(summary: Summary, misses: dict[str, float]) -> str:
    def kept(name: str) -> str:
        ratio = misses[name]
        ratio = 1 / ratio if ratio and name in summary["goal"]["lower_is_better"] else ratio
        return f"{ratio:.1%} of the {plain(name)} (your limit: {_bound(summary, name)})"

    below, near = (joined([*map(kept, metrics)]) for metrics in _apart(summary, misses))
    said = [f"It had {below}."] * bool(below)
    said += [f"It kept {near}, too narrow a margin to rule out chance."] * bool(near)
    return " ".join(said)


def on_test(summary: Summary, changes: Summary, state: str) -> str:
    """The changes whose floors are in this state, each with its limit."""
    each = [
        f"{plain(name)} changed by {change_with_interval(changes[name])}, and your limit is "
        + percent(_ratio(summary, name) - 1)
        for name in in_state(summary, state)
    ]
    return "; ".join(each)


def in_state(summary: Summary, state: str) -> list[str]:
    return [name for name, found in summary["verdict"]["floors"].items() if found == state]


def names(metrics: Iterable[str]) -> str:
    """Variety stands for its facets, where it is among them."""
    metrics = list(metrics)
    return joined([plain(name) for name in metrics if "ild" not in metrics or name[:4] != "ild_"])


def _apart(summary: Summary, misses: dict[str, float]) -> tuple[list[str], list[str]]:
    below = [name for name, ratio in misses.items() if ratio < summary["goal"]["floors"][name]]
    return below, [name for name in misses if name not in below]


def _ratio(summary: Summary, name: str) -> float:
    floor: float = summary["goal"]["floors"][name]
    return 1 / floor if name in summary["goal"]["lower_is_better"] else floor


def _bound(summary: Summary, name: str) -> str:
    side = "at most" if name in summary["goal"]["lower_is_better"] else "at least"
    return f"{side} {100 * _ratio(summary, name):.4g}%"
