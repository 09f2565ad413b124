"""Whether the variety is of a kind that people would notice, and that suits them."""

from recsys.experiment.choosing.verdict import direction
from recsys.report.run.notes import FLAWS, UNCONFIRMED
from recsys.report.wording import Summary, joined

_MEASURES = (
    *("categories", "top_category_share", "near_duplicates", "ild", "ild_taste", "ild_categories"),
    *("ild_text", "ild_als", "subtopic_recall", "interests_served", "future_gap"),
)
# What is said of the lists when a measure is clearly better, and clearly worse.
_SIGNS = {
    "categories": ("span more categories", "span fewer categories"),
    "top_category_share": ("lean less on one category", "lean more on one category"),
    "near_duplicates": ("hold fewer near-duplicates", "hold more near-duplicates"),
    "interests_served": (
        "come nearer to what users went on to like",
        "come less near to what users went on to like",
    ),
    "future_gap": (
        "match better how varied those later likes were",
        "match less well how varied users' later likes were",
    ),
}


def measures(summary: Summary) -> list[str]:
    return [name for name in _MEASURES if name in summary["systems"]["base"]]


def signs(summary: Summary, system: str) -> str:
    """The clear changes in plain units and against held-out likes, for and against."""
    if flaw := summary["space_flaw"]:
        return FLAWS[flaw]
    changes, lower = summary["comparisons"][system], summary["goal"]["lower_is_better"]
    found = {name: direction(changes[name], name in lower) for name in _SIGNS if name in changes}
    good, bad = (
        joined([_SIGNS[name][at] for name in found if found[name] == side])
        for at, side in enumerate(("better", "worse"))
    )
    said = [f"The lists {good}."] * bool(good)
    said += [f"{'But they' if good else 'The lists'} {bad}."] * bool(bad)
    said = said or ["No measure that people would notice has clearly changed."]
    return " ".join(said + [UNCONFIRMED] * (not summary["independent_variety"]))
