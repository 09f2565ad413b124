"""The answer at the top of the report, for someone who decides whether to ship."""

from dataclasses import dataclass

from recsys.report.run import wording
from recsys.report.wording import Summary, is_known, joined, label, percent

_FEW_USERS = 200


@dataclass(frozen=True)
class Decision:
    tone: str
    """good, mixed or bad."""
    headline: str
    answer: str
    notes: list[str]


def direction(found: Summary, lower_is_better: bool = False) -> str:
    """better or worse where the interval leaves out 0, or there is none to be had; else unclear."""
    low, high = (found[end] if is_known(found[end]) else found["change"] for end in ("low", "high"))
    if not is_known(low) or low <= 0 <= high:
        return "unclear"
    return "better" if (low > 0) != lower_is_better else "worse"


def decide(summary: Summary) -> Decision:
    if (chosen := summary["chosen"]) is None:
        answer = " ".join(wording.verdict(summary))
        return Decision("mixed", "Keep the current ranking", answer, _context(summary))
    goal, changes = summary["goal"], wording.judged_changes(summary)
    names = list(dict.fromkeys(["ild", "ndcg", "coverage", *goal["maximize"], *goal["floors"]]))
    moved = {name: direction(changes[name], name in goal["lower_is_better"]) for name in names}
    floors = {name: _floor(summary, name) for name, floor in goal["floors"].items() if floor}
    if broken := [name for name, state in floors.items() if state == "broken"]:
        tone, headline = "bad", f"Do not ship yet: {_listed(broken)} fell too far on test"
    elif not any(moved[name] == "better" for name in goal["maximize"]):
        tone, headline = "mixed", "The test shows no clear gain"
    elif unsure := [name for name, state in floors.items() if state == "unsure"]:
        tone, headline = "mixed", f"A clear gain, with {_risk(summary, unsure)}"
    else:
        tone, headline = "good", "The offline test supports shipping this re-ranker"

    def effects(kind: str) -> list[str]:
        return [
            f"{label(name)} ({percent(changes[name]['change'])})"
            for name in names
            if moved[name] == kind
        ]

    parts = [
        f"{verb} {joined(effects(kind))}"
        for verb, kind in (("improved", "better"), ("worsened", "worse"))
        if effects(kind)
    ]
    against = ", against the top k under your rules," * (goal["against"] == "rules")
    answer = (
        f"Tuning chose the {chosen['method']} re-ranker. On {summary['users']['scored']:,} test "
        f"users{against} it {', and '.join(parts) or 'made no clear difference'}"
    )
    if parts and (unclear := effects("unclear")):
        answer += f"; the change in {joined(unclear)} is within noise"
    return Decision(tone, headline, answer + ".", wording.floor_notes(summary) + _context(summary))


def _floor(summary: Summary, name: str) -> str:
    found, floor = wording.judged_changes(summary)[name], summary["goal"]["floors"][name]
    ends = [found[end] if is_known(found[end]) else found["change"] for end in ("low", "high")]
    if not is_known(ends[0]):
        return "unsure"
    if name in summary["goal"]["lower_is_better"]:
        kept = [(1 + end) * floor <= 1 for end in ends]
    else:
        kept = [1 + end >= floor for end in ends]
    return "kept" if all(kept) else "unsure" if any(kept) else "broken"


def _risk(summary: Summary, unsure: list[str]) -> str:
    low = wording.judged_changes(summary)[unsure[0]]["low"]
    falls = is_known(low) and low < 0 and unsure[0] not in summary["goal"]["lower_is_better"]
    size = f" (possibly {percent(low)})" if len(unsure) == 1 and falls else ""
    return f"some risk to {_listed(unsure)}{size}"


def _context(summary: Summary) -> list[str]:
    notes, changes = [], summary["comparisons"]
    if summary["chosen"] and "gain" in changes:
        alone = {name: percent(changes["gain"][name]["change"]) for name in ("ndcg", "ild")}
        notes.append(
            "The re-ranker also re-scores the candidates with a learned gain. That step alone, "
            f"with no diversifying, changes NDCG by {alone['ndcg']} and ILD by {alone['ild']}."
        )
    if (users := summary["users"]["scored"]) < _FEW_USERS:
        notes.append(f"With only {users:,} test users, the intervals are themselves rough.")
    return [*notes, "These figures replay past events. Only a live test shows how users respond."]


def _listed(metrics: list[str]) -> str:
    return joined([label(name) for name in metrics])
