"""The verdict in plain words, for someone who decides whether to ship."""

from dataclasses import dataclass

from recsys.experiment.choosing.verdict import direction, is_variety, judged_changes
from recsys.report.wording import (
    Summary,
    amount,
    change_with_interval,
    joined,
    percent,
    plain,
)

SOURCES = {
    "als": "an ALS model",
    "knn": "an item-kNN model",
    "ease": "an EASE model",
    "trending": "the trending items",
    "text": "neighbours by text",
    "own": "the user's own earlier items",
}
_FEW_USERS = 200
_TONES = {"ship": "good", "test": "mixed", "rescore": "mixed", "keep": "bad"}
_HELD = {
    "base": "today's ranking",
    "rules": "today's ranking under your rules",
    "gain": "the re-scored lists, not diversified",
    "tuned": "the diversified lists",
}
_FLAWS = {
    "collapsed": "The item vectors have collapsed: nearly all point one way, so distances between "
    "them are no measure of variety.",
    "no_taste": "The log shows no sign of taste: users' later likes are no nearer to their own "
    "history than to a stranger's. So variety in taste means nothing here.",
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


@dataclass(frozen=True)
class Step:
    system: str
    title: str
    about: str


def answer(summary: Summary) -> Answer:
    tone = _TONES[summary["verdict"]["advice"]]
    return Answer(tone, _headline(summary), _findings(summary), _advice(summary), _notes(summary))


def steps(summary: Summary) -> list[Step]:
    """From today's ranking to the diversified one, each adding to the one before."""
    best = f"The top {summary['k']} by your model's score."
    if sources := summary.get("sources"):
        count = len(sources["rows"])
        rivals = f", the best of {count} tried" * (count > 1)
        source = SOURCES.get(sources["base"], sources["base"])
        best = f"The top {summary['k']} from {source}{rivals}. It stands in for yours."
    elif "als" in summary:
        best = f"The top {summary['k']} from an ALS model. It stands in for yours."
    method = summary["chosen"] and summary["chosen"]["method"]
    known = [
        Step("base", "Today's ranking", best),
        Step("rules", "With your rules", "The same, with your business rules applied."),
        Step("gain", "Re-scored", "The candidates sorted by a learned chance of a like."),
        Step("tuned", "Diversified", f"Then re-ranked for variety, by the {method} method."),
    ]
    return [step for step in known if step.system in ("base", *summary["steps"])]


def step_metrics(summary: Summary) -> list[str]:
    names = ["ndcg", "ild", "categories", "value", *summary["goal"]["maximize"], "coverage"]
    names = [name for name in dict.fromkeys(names) if name in summary["systems"]["base"]]
    return names[:5]


def shortfall(summary: Summary, misses: dict[str, float]) -> str:
    """How a trial missed its floors on validation: outright, or only by the margin for chance."""
    below = [name for name, ratio in misses.items() if ratio < summary["goal"]["floors"][name]]
    near = [name for name in misses if name not in below]
    said = [f"below your limit on {_names(below)}"] * bool(below)
    return ", and ".join(said + [f"too near your limit on {_names(near)}"] * bool(near))


def _headline(summary: Summary) -> str:
    verdict = summary["verdict"]
    if verdict["advice"] == "keep":
        return "Keep the current ranking"
    if verdict["advice"] == "rescore":
        return "Only re-scoring helps: ship that, without diversifying"
    gains = ["variety" if is_variety(name) else plain(name) for name in verdict["gains"]]
    gained = f"better {gains[0]}" if gains[0] != "variety" else "more variety"
    if verdict["advice"] == "ship":
        accuracy = direction(judged_changes(summary)["ndcg"])
        if accuracy == "better" and gains[0] != "accuracy":
            return f"Ship it: {gained}, and better accuracy than today"
        return f"Ship it: {gained}, with accuracy within your limit"
    if verdict["reason"] == "broken":
        return f"Test it live first: {gained}, but below your limit on {_floors(summary, 'broken')}"
    if verdict["reason"] == "unsure":
        return f"Test it live: {gained}, with some risk to {_floors(summary, 'unsure')}"
    return f"Test it live: {gained}, but little to show that users want it"


def _findings(summary: Summary) -> list[str]:
    if (chosen := summary["chosen"]) is None:
        return [_why_none(summary), *_rescoring(summary)]
    changes, means = summary["comparisons"]["tuned"], summary["systems"]
    which = f"the {chosen['method']} re-ranker" + _trial(chosen)
    first = f"You chose {which}." if chosen["after_test"] else f"Tuning chose {which}."
    if chosen["misses"]:
        first += f" On the validation data it was {shortfall(summary, chosen['misses'])}."
    gained = dict.fromkeys([summary["goal"]["gained"], "ndcg"])
    effects = joined([f"{plain(name)} by {percent(changes[name]['change'])}" for name in gained])
    first += f" Against today's ranking, it changes {effects}."
    if "categories" in changes:
        before, after = (means[system]["categories"] for system in ("base", "tuned"))
        first += f" A list spans {after:.1f} categories, where today it spans {before:.1f}."
    return [first, _cost(summary)]


def _cost(summary: Summary) -> str:
    """Diversifying's own effect on accuracy, which a gain from re-scoring would hide."""
    *earlier, start, end = (summary["systems"][step.system]["ndcg"] for step in steps(summary))
    own = summary["steps"]["tuned"]["ndcg"]
    said = f"What the variety costs: diversifying changes accuracy by {change_with_interval(own)}"
    if "gain" not in summary["steps"] or not (won := start - earlier[-1]) > 0 or end >= start:
        return said + (", so no cost was measured." if end >= start else ".")
    lost = (start - end) / won
    share = f"{lost:.0%} of" if lost < 1 else "all of"
    rise = percent(summary["steps"]["gain"]["ndcg"]["change"])
    return f"{said}. That gives up {share} what re-scoring had won ({rise})."


def _rescoring(summary: Summary) -> list[str]:
    if (alone := summary["steps"].get("gain")) is None:
        return []
    effects = [f"{plain(name)} by {change_with_interval(alone[name])}" for name in ("ndcg", "ild")]
    return [f"Re-scoring alone changes {joined(effects)}."]


def _why_none(summary: Summary) -> str:
    if (nearest := summary["offers"].get("balanced")) is None:
        return "No setting cleared all of your limits, with a margin for chance, in validation."
    if not nearest["misses"]:
        return "No setting did better than today's ranking on the validation data."
    misses = "; ".join(_miss(summary, *miss) for miss in nearest["misses"].items())
    return (
        "No setting cleared all of your limits on the validation data. The nearest, "
        f"{nearest['method']}{_trial(nearest)}, {misses}."
    )


def _miss(summary: Summary, name: str, ratio: float) -> str:
    floor = summary["goal"]["floors"][name]
    if name in summary["goal"]["lower_is_better"]:
        return f"did not clearly meet the limit on {plain(name)}"
    kept = f"had {ratio:.1%} of today's {plain(name)}"
    if ratio < floor:
        return f"{kept}, where the limit is {100 * floor:.4g}%"
    return f"{kept}, which is above the limit of {100 * floor:.4g}% but too near to rule out chance"


def _advice(summary: Summary) -> list[str]:
    verdict = summary["verdict"]
    opening = {
        "ship": "Ship the diversified lists.",
        "test": "Test the diversified lists live before you ship them.",
        "rescore": "Ship the re-scoring alone, which is clearly more accurate.",
        "keep": "Keep the current ranking.",
    }
    said = [opening[verdict["advice"]], _reason(summary)]
    if verdict["advice"] in ("ship", "test") and (live := summary["live_test"]):
        said.append(
            f"To detect a loss of {100 * live['loss']:.3g}% in accuracy, a live test needs about "
            f"{_about(live['users'])} users in each of its two arms."
        )
    held = f"recommendations.parquet and tuned.zip hold {_HELD[verdict['delivers']]}"
    if verdict["delivers"] == "tuned" and verdict["advice"] in ("keep", "rescore"):
        held += " all the same"
    return [*filter(None, said), held + "."]


def _about(count: int) -> str:
    """Rounded up to two digits."""
    step = 10 ** max(0, len(str(count)) - 2)
    return f"{-(-count // step) * step:,}"


def _reason(summary: Summary) -> str:
    reason, changes = summary["verdict"]["reason"], judged_changes(summary)
    gained = summary["goal"]["gained"]
    if reason in ("broken", "unsure"):
        limits = [
            f"{plain(name)} changed by {change_with_interval(changes[name])}, and your limit is "
            + percent(1 / floor - 1 if name in summary["goal"]["lower_is_better"] else floor - 1)
            for name, floor in summary["goal"]["floors"].items()
            if summary["verdict"]["floors"][name] == reason
        ]
        lead = "It fell too far" if reason == "broken" else "The test cannot rule out a loss"
        return f"{lead}: {'; '.join(limits)}."
    before, after = (
        amount(summary["systems"][system][gained], gained)
        for system in (summary["goal"]["against"], "tuned")
    )
    known = {
        "clear": "The gain is clear, and the test rules out a loss beyond your limits.",
        "trivial": f"Nobody would notice {plain(gained)} going from {before} to {after}.",
        "no_gain": f"The test shows no clear gain in {plain(gained)}.",
    }
    return (known | _FLAWS).get(reason, "")


def _notes(summary: Summary) -> list[str]:
    notes, chosen, measured = [], summary["chosen"], summary["systems"]["base"]
    if chosen and chosen["after_test"]:
        notes.append(
            "This setting was chosen after the test had been seen, so its figures may flatter it."
        )
    if (flaw := summary["space_flaw"]) and flaw != summary["verdict"]["reason"]:
        notes.append(_FLAWS[flaw])
    if unmet := max((row["unmet"] for row in summary["rules"] or ()), default=0):
        notes.append(f"Test lists that miss one of your rules: {unmet:,}.")
    if summary["goal"]["against"] == "rules":
        cost = percent(summary["comparisons"]["rules"]["ndcg"]["change"])
        notes.append(
            f"Your rules alone cost more accuracy than you allowed ({cost}), so the limits are "
            "measured from the list with the rules applied."
        )
    if (
        chosen
        and "categories" in measured
        and direction(summary["comparisons"]["tuned"]["categories"]) != "better"
    ):
        notes.append(
            "The lists span no more categories than today, so the gain may be hard to see."
        )
    if not summary["independent_variety"]:
        notes.append(
            "Nothing independent confirms the variety: it is measured only in the space that was "
            "diversified. Give --items with categories or text to check it."
        )
    if (count := summary["users"]["scored"]) < _FEW_USERS:
        notes.append(f"With only {count:,} test {summary['lists']}, the intervals are rough.")
    return [*notes, "These figures replay past events. Only a live test shows how users respond."]


def _floors(summary: Summary, state: str) -> str:
    return _names([name for name, found in summary["verdict"]["floors"].items() if found == state])


def _names(metrics: list[str]) -> str:
    return joined([plain(name) for name in metrics])


def _trial(trial: Summary) -> str:
    return "" if trial["trial"] is None else f" (trial {trial['trial']})"
