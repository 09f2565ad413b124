"""The verdict in plain words, for someone who decides whether to ship."""

from dataclasses import dataclass

from recsys.experiment.choosing.verdict import (
    direction,
    is_variety,
    judged_changes,
    rescoring_gains,
    rescoring_harms,
)
from recsys.report.run import limits
from recsys.report.run.notes import FLAWS, notes
from recsys.report.run.steps import LISTS, is_void, steps
from recsys.report.wording import (
    Summary,
    amount,
    change_with_interval,
    joined,
    percent,
    plain,
)

_TONES = {"ship": "good", "test": "mixed", "rescore": "mixed", "keep": "bad"}
_WHY_KEEP = {
    "broken": "diversifying goes past your limits",
    "unqualified": "no setting was safely within your limits",
    "no_gain": "diversifying shows no clear gain",
    "trivial": "the gain is too small to notice",
    "collapsed": "these item vectors cannot measure variety",
    "no_taste": "the log shows no sign of taste",
}


@dataclass(frozen=True)
class Answer:
    tone: str
    """good, mixed or bad."""
    headline: str
    findings: list[str]
    """What was chosen, what it gains, and what that costs."""
    advice: list[str]
    notes: list[str]


def answer(summary: Summary) -> Answer:
    tone = _TONES[summary["verdict"]["advice"]]
    return Answer(tone, _headline(summary), _findings(summary), _advice(summary), notes(summary))


def _headline(summary: Summary) -> str:
    verdict = summary["verdict"]
    if verdict["advice"] == "keep":
        unbeaten = verdict["reason"] == "unqualified" and _within_limits(summary)
        why = _WHY_KEEP["no_gain" if unbeaten else verdict["reason"]]
        return f"Keep the current ranking: {why}"
    if verdict["advice"] == "rescore":
        return "Only re-scoring helps: ship that, without diversifying"
    gains = list(dict.fromkeys(_gain(summary, name) for name in verdict["gains"]))[:2]
    gained = joined(gains)
    if verdict["advice"] == "ship":
        accuracy = summary["comparisons"]["tuned"]["ndcg"]
        if "ndcg" in verdict["gains"]:
            return f"Ship it: {gained}, within your limits"
        if direction(accuracy) == "better":
            return f"Ship it: {joined([*gains, 'better accuracy'])} than today"
        if direction(accuracy) == "worse":
            return f"Ship it: {gained}, for {-accuracy['change']:.1%} less accuracy than today"
        return f"Ship it: {gained}, with accuracy within your limit"
    doubted = limits.names(limits.in_state(summary, verdict["reason"]))
    if verdict["reason"] == "broken":
        return f"Test it live first: {gained}, but below your limit on {doubted}"
    if verdict["reason"] == "unsure":
        return f"Test it live: {gained}, with some risk to {doubted}"
    return f"Test it live: {gained}, but little to show that users want it"


def _gain(summary: Summary, metric: str) -> str:
    if metric in summary["goal"]["lower_is_better"]:
        return f"lower {plain(metric)}"
    return f"more {'variety' if is_variety(metric) else plain(metric)}"


def _findings(summary: Summary) -> list[str]:
    if (chosen := summary["chosen"]) is None:
        return [_why_none(summary), *_rescoring(summary)]
    changes, means = summary["comparisons"]["tuned"], summary["systems"]
    first = f"Of {summary['trials']:,} settings tried, {_named(chosen)} did best."
    if chosen["after_test"]:
        first = f"You chose {_named(chosen)}."
    if chosen["misses"]:
        first += f" On the validation data it was {limits.shortfall(summary, chosen['misses'])}."
    told = dict.fromkeys([summary["goal"]["gained"], "value", "ndcg"])
    effects = [
        f"no real gain in {plain(name)}" if is_void(summary, name) else _effect(name, changes[name])
        for name in told
        if name in changes
    ]
    first += f" Against today's ranking, it gives {joined(effects)}."
    if "categories" in changes:
        before, after = (means[system]["categories"] for system in ("base", "tuned"))
        first += f" A list spans {after:.1f} categories, where today it spans {before:.1f}."
    return [first, _cost(summary)]


def _effect(metric: str, found: Summary) -> str:
    """As in 6.5% more variety."""
    if direction(found) == "unclear":
        return f"no clear change in {plain(metric)} ({percent(found['change'])})"
    size = percent(found["change"])[1:]
    return f"{size} {'more' if found['change'] > 0 else 'less'} {plain(metric)}"


def _cost(summary: Summary) -> str:
    """Diversifying's own effect on accuracy, which a gain from re-scoring would hide."""
    *earlier, start, end = (summary["systems"][step.system]["ndcg"] for step in steps(summary))
    changes = {system: found["ndcg"] for system, found in summary["steps"].items()}
    said = (
        "What the variety costs: diversifying by itself changes accuracy by "
        + change_with_interval(changes["tuned"])
    )
    if end >= start:
        said += ", so the test shows no cost."
    elif "gain" in changes and (won := start - earlier[-1]) > 0:
        share = f"{(start - end) / won:.0%} of" if start - end < won else "all of"
        over = " under your rules" * ("rules" in changes)
        rise = percent(changes["gain"]["change"])
        said += f". That gives up {share} what re-scoring had won{over} ({rise})."
    else:
        said += "."
    if "rules" in changes:
        said += f" Your rules by themselves change it by {change_with_interval(changes['rules'])}."
    return said


def _rescoring(summary: Summary) -> list[str]:
    if (alone := summary["steps"].get("gain")) is None:
        return []
    effects = [f"{plain(name)} by {change_with_interval(alone[name])}" for name in ("ndcg", "ild")]
    return [f"Re-scoring alone changes {joined(effects)}."]


def _within_limits(summary: Summary) -> bool:
    """Whether the nearest setting kept the floors, and only lacked a gain."""
    nearest = summary["offers"].get("balanced")
    return nearest is not None and not nearest["misses"]


def _why_none(summary: Summary) -> str:
    if _within_limits(summary):
        return "No setting did better than today's ranking on the validation data."
    said = (
        "No setting cleared all of your limits, with a margin for chance, on the validation data."
    )
    if nearest := summary["offers"].get("balanced"):
        figures = limits.shortfall_in_figures(summary, nearest["misses"])
        said += f" The nearest was {_named(nearest)}. {figures}"
    return said


def _advice(summary: Summary) -> list[str]:
    verdict = summary["verdict"]
    opening = {
        "ship": "Ship the diversified lists.",
        "test": "Test the diversified lists live before you ship them.",
        "rescore": "Ship the re-scoring alone, which is clearly more accurate.",
        "keep": f"Keep the current ranking{', with your rules' * ('rules' in summary['steps'])}.",
    }
    said = [opening[verdict["advice"]], _reason(summary)]
    if verdict["advice"] == "rescore":
        if direction(variety := summary["comparisons"]["gain"]["ild"]) == "worse":
            said.append(f"The re-scored lists have {_effect('ild', variety)} than today's.")
    elif verdict["advice"] != "keep" and (live := summary["live_test"]):
        said.append(
            f"To detect a loss of {100 * live['loss']:.3g}% in accuracy, a live test needs about "
            f"{_about(live['users'])} {live['unit']} in each of its two arms."
        )
    tempting = verdict["advice"] == "keep" and rescoring_gains(summary)
    if tempting and (harmed := limits.names(rescoring_harms(summary))):
        said.append(f"Re-scoring alone is more accurate, but costs the {harmed} you asked for.")
    if verdict["advice"] in ("keep", "rescore"):
        said.append(
            f"The run's recommendations are {LISTS[verdict['delivers']]}"
            + (" all the same." if verdict["delivers"] == "tuned" else ".")
        )
    return [*filter(None, said)]


def _about(count: int) -> str:
    """Rounded up to two digits."""
    step = 10 ** max(0, len(str(count)) - 2)
    return f"{-(-count // step) * step:,}"


def _reason(summary: Summary) -> str:
    reason, goal = summary["verdict"]["reason"], summary["goal"]
    if reason in ("broken", "unsure"):
        lead = {
            "broken": "Diversifying went too far",
            "unsure": "These figures cannot rule out too large a loss",
        }[reason]
        origin = f", from {LISTS['rules']}" * (goal["against"] == "rules")
        return f"{lead}{origin}: {limits.on_test(summary, judged_changes(summary), reason)}."
    gained = goal["gained"]
    before, after = (
        amount(summary["systems"][system][gained], gained) for system in (goal["against"], "tuned")
    )
    known = {
        "clear": "The gain is clear, and the test rules out a loss beyond your limits.",
        "trivial": f"Nobody would notice {plain(gained)} going from {before} to {after}.",
        "no_gain": f"The test shows no clear gain in {plain(gained)} from diversifying.",
    }
    return (known | FLAWS).get(reason, "")


def _named(trial: Summary) -> str:
    number = "" if trial["trial"] is None else f" (trial {trial['trial']})"
    return f"the {trial['method']} method{number}"
