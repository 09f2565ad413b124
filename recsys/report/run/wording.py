"""A run's methods, groups, rules and protocol in words."""

from recsys.experiment.choosing.verdict import direction
from recsys.report.run.verdict import SOURCES, shortfall
from recsys.report.wording import LEAST_USERS, Summary, is_known, joined, label, percent

ORIGINS = {"base": "today's ranking", "rules": "today's ranking under your rules"}
VARIETY = (
    *("categories", "top_category_share", "near_duplicates", "ild", "ild_taste", "ild_categories"),
    *("ild_text", "ild_als", "subtopic_recall", "interests_served", "future_gap"),
)
OFFERS = {
    "careful": "A smaller change",
    "balanced": "The pick of tuning",
    "bold": "A larger change",
}
_ROLES = {
    "popular": "the most liked items",
    "frequent": "the user's most frequent items",
    "base": "today's ranking",
    "rules": "with your rules",
    "gain": "re-scored",
}
_THIRDS = {"breadth": "interests", "activity": "users"}


def setting(fields: Summary | None) -> str:
    if fields is None:
        return "no setting, so this is today's ranking"
    parts = (
        f"{key} {value:g}" if isinstance(value, float) else f"{key} {value}"
        for key, value in fields.items()
    )
    return ", ".join(parts) or "as given"


def role(system: str, summary: Summary) -> str:
    """What a row of the table is."""
    roles = []
    if summary["chosen"] and system == summary["chosen"]["method"]:
        roles.append("chosen")
    if nearest := summary["nearest"].get(system):
        roles.append(shortfall(summary, nearest["misses"]) or "no better than today")
    elif system in summary["settings"] and summary["settings"][system] is None:
        roles.append("no setting")
    if system in summary["rivals"]:
        is_base = system == summary["sources"]["base"]
        roles.append(SOURCES.get(system, "a source") + ", which is the base" * is_base)
    return _ROLES.get(system, "; ".join(roles))


def colour(found: Summary, lower_is_better: bool = False) -> str:
    """`direction`, but unclear where the t-test disagrees, as when few users have any hit."""
    doubted = is_known(found["p_value"]) and found["p_value"] >= 0.05
    return "unclear" if doubted else direction(found, lower_is_better)


def protocol(summary: Summary) -> list[str]:
    split, lists = summary["split"], summary["lists"]
    lines = [f"Split: {split['protocol']} ({split['reason']})."]
    if lists == "requests":
        lines.append(
            f"The {summary['users']['scored']:,} test requests are from "
            f"{summary['users']['users']:,} users. The intervals count each user once."
        )
    if (repeats := summary.get("repeats")) and (repeats["share"] or repeats["allowed"]):
        rule = (
            "count as hits" if repeats["allowed"] else "are left out; --repeats allow counts them"
        )
        lines.append(f"Repeats are {repeats['share']:.1%} of the test's events, and {rule}.")
    least = summary.get("events", {}).get("min_history", 1)
    lacking = f"under {least} earlier likes" if least > 1 else "no earlier liked event"
    counted = {
        "new_test_users": f"Test users with {lacking} are not scored",
        "seen_candidates_removed": "Candidates that the user had already seen were removed",
        "held_out_already_seen": "Held-out items that the user had already seen do not count",
        "without_candidates": f"Test {lists} with no candidates are left out of every row",
    }
    lines += [f"{said}: {summary[key]:,}." for key, said in counted.items() if summary.get(key)]
    lines += _sources(summary)
    if text := summary.get("text"):
        lines.append(f"Text: {text['without_vector']:,} of {text['items']:,} items have no vector.")
    if facets := summary.get("facets"):
        parts = [f"{name} ({share:.0%})" if share < 1 else name for name, share in facets.items()]
        lines.append(f"Variety (ILD) is measured in what was diversified: {joined(parts)}.")
    elif "space" in summary:
        lines.append(f"Variety (ILD) is measured in what was diversified: {summary['space']}.")
    lines.append(f"Re-scoring (the gain): {summary['gain']}.")
    lines.append(f"Ceiling: all the candidates together have recall {summary['pool_recall']:.4f}.")
    return lines


def _sources(summary: Summary) -> list[str]:
    if not (sources := summary.get("sources")):
        return (
            [f"Base: ALS with {setting(summary['als']['settings'])}."] if "als" in summary else []
        )
    base, rows = sources["base"], sources["rows"]
    lines = [
        f"Base: {base} ({setting(rows[base]['settings'])}), the best single source on validation."
    ]
    lines += [f"Source {name}: {row['note']}." for name, row in rows.items() if row.get("note")]
    return lines + [
        f"Source {name} was skipped: {why}." for name, why in sources["skipped"].items()
    ]


def aim(summary: Summary) -> str:
    goal, by_floor = summary["goal"], dict[str, list[str]]()
    for name, floor in goal["floors"].items():
        if floor:
            by_floor.setdefault(f"{100 * floor:.4g}%", []).append(label(name))
    limits = "; ".join(f"{share} of its {joined(names)}" for share, names in by_floor.items())
    return (
        f"Goal: the best {joined([label(name) for name in goal['maximize']])}. "
        + f"Limits (floors), from {ORIGINS[goal['against']]}: {limits}. " * bool(limits)
        + f"Tuning compared {summary['trials']:,} settings on validation data alone."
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
    found[f"Test {summary['lists']} scored"] = summary["users"]["scored"]
    return {name: count for name, count in found.items() if count}


def segment(row: Summary) -> str:
    if row["by"] == "all":
        return "Everyone"
    if row["by"] not in _THIRDS:
        return f"{row['by']}: {row['name']}"
    if row["name"] == "unknown":
        return "Breadth unknown"
    return f"{row['name'].capitalize()} {_THIRDS[row['by']]}"


def groupings(segments: list[Summary]) -> dict[str, list[Summary]]:
    """Everyone and the thirds under the key "", then each `--by` column's groups, largest first."""
    found: dict[str, list[Summary]] = {}
    for row in segments:
        found.setdefault("" if row["by"] in ("all", *_THIRDS) else row["by"], []).append(row)
    return {
        by: sorted(rows, key=lambda row: -row["users"]) if by else rows
        for by, rows in found.items()
    }


def losers(segments: list[Summary], lists: str) -> str:
    """The first segment is everyone."""
    everyone, *groups = segments
    hurt = [
        f"{segment(row)} ({percent(row['ndcg']['change'])})"
        for row in groups
        if row["users"] >= LEAST_USERS and colour(row["ndcg"]) == "worse"
    ]
    named = ", ".join(hurt[:5]) + (f" and {len(hurt) - 5} more" if len(hurt) > 5 else "")
    ending = (
        f"Groups that clearly lose accuracy: {named}."
        if hurt
        else "No group clearly loses accuracy."
    )
    return (
        f"Accuracy rose for {everyone['ndcg']['better']:.0%} of {lists} and fell for "
        f"{everyone['ndcg']['worse']:.0%}; {everyone['ild']['better']:.0%} got more variety. "
        + ending
        * bool(groups)
    )


def reason(slot: Summary, is_after: bool) -> str:
    """Why an item came in or went out, after where it was."""
    was = f"was #{slot['original_rank']}" if is_after and slot["original_rank"] else None
    return "; ".join(filter(None, [was, slot["why"]]))


def whose(story: Summary) -> str:
    keys = [f"{name} {story[name]}" for name in ("request", "user") if story.get(name) is not None]
    return " of ".join(keys)


def stage(story: Summary) -> str:
    if story["tested"]:
        return "These are the test's lists, made before the held-out events."
    return "Not in the test, so nothing is known of later likes."


def delivered(story: Summary) -> list[str]:
    """The recommendations, where they are not the list that is shown as After."""
    titles: list[str] = story["delivered"]
    return [] if titles == [slot["title"] for slot in story["after"]] else titles
