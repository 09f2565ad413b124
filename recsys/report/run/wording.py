"""A run's summary in words."""

from recsys.report.wording import Summary, is_known, joined, label, percent

MEANINGS = {
    "ndcg": "Ranking accuracy",
    "recall": "Later likes found",
    "ild": "Variety in a slate",
    "coverage": "Catalogue shown",
    "novelty": "Less-known items",
}
_ROLES = {
    "popular": "most liked items",
    "base": "top k by score",
    "rules": "base with your rules",
    "gain": "learned gain alone",
}
ORIGINS = {"base": "the base", "rules": "the ruled base"}
_THIRDS = {"breadth": "interests", "activity": "users"}


def change_with_interval(found: dict[str, float]) -> str:
    interval = f" ({percent(found['low'])} to {percent(found['high'])})"
    return percent(found["change"]) + (interval if is_known(found["low"]) else "")


def setting(fields: dict[str, float] | None) -> str:
    if fields is None:
        return "nothing qualified, so this is the top k by score"
    return ", ".join(f"{key} {value:g}" for key, value in fields.items()) or "as given"


def verdict(summary: Summary) -> list[str]:
    """What was chosen, what it gained and cost on test, and how sure that is."""
    goal, chosen = summary["goal"], summary["chosen"]
    if chosen is None:
        return [
            f"No setting beat {ORIGINS[goal['against']]} on validation{_keeping(goal)}, so the "
            f"result is the base itself{', under your rules' * ('rules' in summary['systems'])}."
        ]
    changes = summary["comparisons"]["tuned"]
    shown = dict.fromkeys(["ild", "ndcg", "coverage", *goal["maximize"]])
    effects = ", ".join(f"{label(name)} {change_with_interval(changes[name])}" for name in shown)
    return [
        f"Chose {chosen['method']} ({setting(chosen['fields'])}).",
        f"On {summary['users']['scored']:,} test users, against the base: {effects}.",
        *floor_notes(summary),
    ]


def judged_changes(summary: Summary) -> Summary:
    """The tuned slates' changes on test, from the system that the floors were kept against."""
    changes: Summary = summary["against_rules"] or summary["comparisons"]["tuned"]
    return changes


def _keeping(goal: Summary) -> str:
    by_floor: dict[float, list[str]] = {}
    for name, floor in goal["floors"].items():
        by_floor.setdefault(floor, []).append(label(name))
    promises = [
        _promise(joined(names), floor, goal["against"])
        for floor, names in by_floor.items()
        if floor
    ]
    return f" while keeping {'; '.join(promises)}" if promises else ""


def _promise(metrics: str, floor: float, against: str) -> str:
    share = f"{100 * floor:.4g}% of" if round(floor, 6) != 1 else "more than"
    return f"{share} {ORIGINS[against]}'s {metrics}"


def floor_notes(summary: Summary) -> list[str]:
    changes, chosen, notes = judged_changes(summary), summary["chosen"], []
    if (against := summary["goal"]["against"]) == "rules":
        cost = percent(summary["comparisons"]["rules"]["ndcg"]["change"])
        notes.append(
            f"Your rules alone break an accuracy floor, and change NDCG by {cost} on test. So the "
            "floors were kept against the ruled base: the top k under your rules (row 'rules')."
        )
    for name, floor in summary["goal"]["floors"].items():
        found, promise = changes[name], _promise(label(name), floor, against)
        if not floor or name in summary["goal"]["lower_is_better"]:
            continue
        if name in chosen["uncertified"]:
            error = chosen["validation"][name]["error"]
            notes.append(
                f"The validation data is too thin to certify {promise}: its standard error is "
                f"{100 * error:.1f} points."
            )
        if is_known(found["change"]) and 1 + found["change"] < floor:
            noise = is_known(found["high"]) and 1 + found["high"] >= floor
            notes.append(f"On test it fell short of {promise}{', within noise' if noise else ''}.")
        elif name == "ndcg" and is_known(found["low"]) and 1 + found["low"] < floor:
            notes.append(f"On test it kept {promise}, but the interval does not rule out less.")
    return notes


def protocol(summary: Summary) -> list[str]:
    split = summary["split"]
    lines = [f"Split: {split['protocol']} ({split['reason']})."]
    if new_users := summary.get("new_test_users"):
        least = summary["events"]["min_history"]
        lacking = f"under {least} earlier likes" if least > 1 else "no earlier liked event"
        lines.append(f"Test users with {lacking} are not scored: {new_users:,}.")
    if repeats := summary.get("held_out_already_seen"):
        lines.append(f"Held-out items that the user had already seen do not count: {repeats:,}.")
    if unserved := summary.get("without_candidates"):
        lines.append(f"Test users with no candidates score 0 in every row: {unserved:,}.")
    if "als" in summary:
        lines.append(f"Base: ALS with {setting(summary['als']['settings'])}.")
    if text := summary.get("text"):
        lines.append(f"Text: {text['without_vector']:,} of {text['items']:,} items have no vector.")
    if "space" in summary:
        lines.append(f"ILD is in the space that was diversified: {summary['space']}.")
    lines.append(f"Gain: {summary['gain']}.")
    lines.append(f"Ceiling: all the candidates together have recall {summary['pool_recall']:.4f}.")
    return lines


def aim(summary: Summary) -> str:
    goal = summary["goal"]
    return (
        f"Goal: the best {joined([label(name) for name in goal['maximize']])}"
        f"{_keeping(goal)}. The choice among {summary['trials']:,} "
        "settings was made on validation data alone."
    )


def counts(summary: Summary) -> dict[str, int]:
    found = {}
    if events := summary.get("events"):
        found["Rows read"] = events["rows"]
        found |= {f"Dropped for no {name}": rows for name, rows in events["incomplete"].items()}
        found |= {"Repeats merged": events["merged"], "Seen but not liked": events["disliked"]}
        found |= {"Users": events["users"], "Users under --min-history": events["short_users"]}
    found["Items in the catalogue"] = summary["catalogue_size"]
    found |= {f"Events in {part}": n for part, n in summary["split"].get("events", {}).items()}
    found["Test users scored"] = summary["users"]["scored"]
    return {name: count for name, count in found.items() if count}


def role(system: str, summary: Summary) -> str:
    if summary["chosen"] and system == summary["chosen"]["method"]:
        return "chosen"
    return _ROLES.get(system, "nothing qualified" * (summary["settings"].get(system) is None))


def segment(row: Summary) -> str:
    if row["by"] == "all":
        return "Everyone"
    if row["by"] not in _THIRDS:
        return f"{row['by']}: {row['name']}"
    if row["name"] == "unknown":
        return "Breadth unknown"
    return f"{row['name'].capitalize()} {_THIRDS[row['by']]}"


def losers(segments: list[Summary]) -> str:
    """The first segment is everyone."""
    everyone, *groups = segments
    hurt = [
        f"{segment(row)} ({percent(row['ndcg']['change'])})"
        for row in groups
        if is_known(row["ndcg"]["high"]) and row["ndcg"]["high"] < 0
    ]
    named = ", ".join(hurt[:5]) + (f" and {len(hurt) - 5} more" if len(hurt) > 5 else "")
    return (
        f"NDCG rose for {everyone['ndcg']['better']:.0%} of users and fell for "
        f"{everyone['ndcg']['worse']:.0%}; {everyone['ild']['better']:.0%} got more variety. "
        + (f"Groups that clearly lose NDCG: {named}." if hurt else "No group clearly loses NDCG.")
    )


def reason(slot: Summary) -> str:
    parts = [f"was #{slot['original_rank']}"]
    if is_known(slot["gain"]):
        parts.append(f"relevance {slot['gain']:.3g}")
    if is_known(change := slot["density_change"]) and round(change, 3):
        parts.append(f"{'narrows' if change > 0 else 'broadens'} the slate by {abs(change):.3f}")
    return " · ".join(parts)
