"""The steps from today's ranking to the diversified one, and the figures shown for each."""

from dataclasses import dataclass

from recsys.experiment.choosing.verdict import is_variety
from recsys.report.wording import Summary

SOURCES = {
    "als": "an ALS model",
    "knn": "an item-kNN model",
    "ease": "an EASE model",
    "trending": "the trending items",
    "text": "neighbours by text",
    "own": "the user's own earlier items",
}
LISTS = {
    "base": "today's ranking",
    "rules": "today's ranking under your rules",
    "gain": "the re-scored lists",
    "tuned": "the diversified lists",
}
_MOST_METRICS = 5


@dataclass(frozen=True)
class Step:
    system: str
    title: str
    about: str


def steps(summary: Summary) -> list[Step]:
    """Each adds to the one before."""
    origin = "your model"
    if sources := summary.get("sources"):
        origin = SOURCES.get(sources["base"], sources["base"])
    elif "als" in summary:
        origin = SOURCES["als"]
    method = summary["chosen"] and summary["chosen"]["method"]
    known = [
        Step("base", "Today's ranking", f"The top {summary['k']} from {origin}."),
        Step("rules", "With your rules", "The same, with your business rules applied."),
        Step("gain", "Re-scored", "Sorted again, by each item's chance of being liked."),
        Step("tuned", "Diversified", f"Then picked for variety too, by the {method} method."),
    ]
    return [step for step in known if step.system in ("base", *summary["steps"])]


def step_metrics(summary: Summary) -> list[str]:
    """Accuracy and variety, then whatever the verdict turns on, then the rest of the goal."""
    measured, verdict = summary["systems"]["base"], summary["verdict"]
    units = "categories" if "categories" in measured else "subtopic_recall"
    doubted = [name for name, state in verdict["floors"].items() if state != "kept"]
    gained = [name for name in verdict["gains"] if not is_variety(name)]
    names = ["ndcg", "ild", units, "value", *gained, *doubted]
    names += [name for name in summary["goal"]["maximize"] if not is_variety(name)] + ["coverage"]
    return [name for name in dict.fromkeys(names) if name in measured][:_MOST_METRICS]


def is_void(summary: Summary, metric: str) -> bool:
    """Whether its change is no gain, however clear: it is tiny, or the space means nothing."""
    trivial = summary["verdict"]["reason"] == "trivial" and metric == summary["goal"]["gained"]
    return trivial or bool(summary["space_flaw"] and metric in ("ild", "ild_taste"))
