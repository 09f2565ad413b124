"""What the test says to do with the chosen setting. It reads only a run's summary."""

import math
from dataclasses import dataclass
from typing import Any, Literal

Summary = dict[str, Any]
Advice = Literal["ship", "test", "rescore", "keep"]

# With many users any change is clear, but nobody would notice one below these.
_LEAST_CHANGE, _LEAST_ILD_CHANGE = 0.01, 0.01
# Re-scoring alone raises these, so they are no reason to diversify.
_BY_PRODUCTS = ("ndcg", "recall", "coverage", "novelty")


@dataclass(frozen=True)
class Verdict:
    advice: Advice
    """Ship it, test it live, ship only the re-scoring, or keep the current ranking."""
    reason: str
    """clear, unsure, broken, unqualified, no_gain, trivial, collapsed or no_taste."""
    delivers: str
    """The system whose re-ranker is stored, and whose slates are the recommendations."""
    gains: list[str]
    """The metrics of the goal that rose clearly, and by enough to matter."""
    floors: dict[str, str]
    """On test, each floor is kept, unsure or broken."""


def judge(summary: Summary) -> Verdict:
    chosen, today = summary["chosen"], "rules" if "rules" in summary["systems"] else "base"
    helps = rescoring_gains(summary) and not rescoring_harms(summary)
    advice: Advice = "rescore" if helps else "keep"
    fallback = "gain" if advice == "rescore" else today
    if chosen is None:
        return Verdict(advice, _flaw(summary) or "unqualified", fallback, [], {})
    floors = floor_states(summary, judged_changes(summary), summary["goal"]["floors"])
    gains, lacking = _gains(summary)
    broken = "broken" in floors.values()
    if chosen["after_test"] and (broken or not gains):  # The user asked for it, so it is delivered.
        return Verdict("test" if gains else "keep", lacking or "broken", "tuned", gains, floors)
    if broken or not gains:
        return Verdict(advice, lacking or "broken", fallback, gains, floors)
    flaw = _flaw(summary) if all(map(is_variety, gains)) else None
    if doubt := "unsure" if "unsure" in floors.values() else flaw:
        return Verdict("test", doubt, "tuned", gains, floors)
    return Verdict("ship", "clear", "tuned", gains, floors)


def judged_changes(summary: Summary) -> Summary:
    """The tuned slates' changes on test, from the system that the floors were kept against."""
    changes: Summary = summary["against_rules"] or summary["comparisons"]["tuned"]
    return changes


def direction(found: Summary, lower_is_better: bool = False) -> str:
    """better or worse where the interval leaves out 0, or there is none to be had; else unclear."""
    low, high = _ends(found)
    if math.isnan(low) or low <= 0 <= high:
        return "unclear"
    return "better" if (low > 0) != lower_is_better else "worse"


def is_variety(metric: str) -> bool:
    return metric.startswith("ild") or metric == "categories"


def floor_states(summary: Summary, changes: Summary, floors: dict[str, float]) -> dict[str, str]:
    states = {}
    for name, floor in floors.items():
        ends = _ends(changes[name])
        if name in summary["goal"]["lower_is_better"]:
            kept = [(1 + end) * floor <= 1 for end in ends]
        else:
            kept = [1 + end >= floor for end in ends]
        unsure = any(kept) or math.isnan(ends[0])
        states[name] = "kept" if all(kept) or not floor else "unsure" if unsure else "broken"
    return states


def _ends(found: Summary) -> list[float]:
    """A figure with no interval is taken as it is."""
    change, *ends = (
        math.nan if found[at] is None else found[at] for at in ("change", "low", "high")
    )
    return [change if math.isnan(end) else end for end in ends]


def _gains(summary: Summary) -> tuple[list[str], str | None]:
    """And if there are none, why. Where variety is in the goal, a `_BY_PRODUCTS` gain is none."""
    goal, changes, flaw = summary["goal"], judged_changes(summary), _flaw(summary)
    wanted = list(filter(is_variety, goal["maximize"]))
    others = [name for name in goal["maximize"] if name not in (*wanted, *_BY_PRODUCTS)]
    if not wanted:
        others = goal["maximize"]
    elif flaw:
        wanted = [name for name in ("categories", "ild_text") if name in changes]
    clear = [
        name
        for name in (*wanted, *others)
        if direction(changes[name], name in goal["lower_is_better"]) == "better"
    ]
    gains = [name for name in clear if _matters(summary, name)]
    return gains, None if gains else flaw or ("trivial" if clear else "no_gain")


def _matters(summary: Summary, metric: str) -> bool:
    before, after = (summary["systems"][at][metric] for at in (summary["goal"]["against"], "tuned"))
    least = max(_LEAST_CHANGE * abs(before), _LEAST_ILD_CHANGE * metric.startswith("ild"))
    return bool(abs(after - before) >= least)


def _flaw(summary: Summary) -> str | None:
    """Why distances in the space mean nothing, if they do not and the goal rests on them."""
    return summary["space_flaw"] if any(map(is_variety, summary["goal"]["maximize"])) else None


def rescoring_harms(summary: Summary) -> list[str]:
    """The user's own floors that re-scoring alone breaks, and their own goals that it sets back.

    The default ones on variety are for diversifying to meet.
    """
    goal = summary["goal"]
    changes = summary["comparisons" if goal["against"] == "base" else "steps"]["gain"]
    states = floor_states(summary, changes, goal["own_floors"])
    signs = {name: -1 if name in goal["lower_is_better"] else 1 for name in goal["own_maximize"]}
    return [name for name, state in states.items() if state == "broken"] + [
        name
        for name, sign in signs.items()
        if sign * (changes[name]["change"] or 0) < -_LEAST_CHANGE and states.get(name) != "broken"
    ]


def rescoring_gains(summary: Summary) -> bool:
    """Whether re-scoring alone is clearly more accurate than what would be kept."""
    return "gain" in summary["steps"] and direction(summary["steps"]["gain"]["ndcg"]) == "better"
