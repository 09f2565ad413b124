"""A run's methods, groups, rules and protocol in words."""

import math

from recsys.experiment.choosing.verdict import direction
from recsys.report.run.limits import shortfall
from recsys.report.run.steps import SOURCES
from recsys.report.wording import LEAST_USERS, Summary, amount, is_known, joined, label, percent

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


def base_source(summary: Summary) -> str | None:
    """The base's other name, where the table has a row for each source."""
    name = summary["sources"]["base"] if "sources" in summary else None
    return name if name in summary["rivals"] else None


def offer(name: str, summary: Summary) -> str:
    if name != "balanced":
        return "A smaller change" if name == "careful" else "A larger change"
    return "The nearest" if summary["offers"][name]["misses"] else "The pick of tuning"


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
        best = ", the best on validation and so the base" * (system == base_source(summary))
        roles.append(SOURCES.get(system, "a source") + best)
    return _ROLES.get(system, "; ".join(roles))


def colour(found: Summary, lower_is_better: bool = False) -> str:
    """`direction`, but unclear where the t-test disagrees, as when few users have any hit."""
    doubted = is_known(found["p_value"]) and found["p_value"] >= 0.05
    return "unclear" if doubted else direction(found, lower_is_better)


def protocol(summary: Summary) -> list[str]:
    split, lists = summary["split"], summary["lists"]
    how = "" if split["protocol"] == "users" else f"{split['protocol']}; "
    lines = [f"Split: {how}{split['reason']}."]
    if summary["users"].get("users", math.inf) < summary["users"]["scored"]:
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
        "without_candidates": f"{lists.capitalize()} with no candidates are in no row",
        "without_truth": f"{lists.capitalize()} with no held-out items are re-ranked, not scored",
    }
    lines += [f"{said}: {summary[key]:,}." for key, said in counted.items() if summary.get(key)]
    lines += _sources(summary)
    if text := summary.get("text"):
        lines.append(f"Text: {text['without_vector']:,} of {text['items']:,} items have no vector.")
    if facets := summary.get("facets"):
        own = {"text": "your embeddings"} if summary["own_embeddings"] else {}
        facets = {own.get(name, name): share for name, share in facets.items()}
        parts = [f"{name} ({share:.1%})" if share < 1 else name for name, share in facets.items()]
        lines.append(f"Variety (ILD) is measured in what was diversified: {joined(parts)}.")
    elif "space" in summary:
        lines.append(f"Variety (ILD) is measured in what was diversified: {summary['space']}.")
    lines.append(f"Re-scoring (the gain): {summary['gain']}.")
    lines.append(f"The candidates hold {summary['pool_recall']:.1%} of a list's held-out items.")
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
    if len(rows) > 1 and (pooled := sources.get("pooled")):
        lines.append(f"Candidates: up to {sources['pool']:,} a list, from {joined([*pooled])}.")
    lines += [f"Source {name}: {row['note']}." for name, row in rows.items() if row.get("note")]
    return lines + [
        f"Source {name} was skipped: {why}." for name, why in sources["skipped"].items()
    ]


def aim(summary: Summary) -> str:
    wanted = joined([label(name) for name in summary["goal"]["maximize"]])
    return (
        f"Goal: the best {wanted} within your limits (the floors). "
        f"Tuning compared {summary['trials']:,} settings on validation data alone."
    )


def spread(found: Summary) -> str:
    """How evenly a column's labels share the exposure."""
    unshown, gini = found["unshown"], found["gini"]
    never = "{before:,} were never shown before, and {after:,} after".format(**unshown)
    return (
        f"Of {found['labels']:,}, {never if any(unshown.values()) else 'all are shown'}. "
        "Inequality (Gini, where 0 is even) went from "
        f"{amount(gini['before'], 'gini')} to {amount(gini['after'], 'gini')}."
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


def losers(segments: list[Summary]) -> str | None:
    """The groups that clearly lose accuracy, if any. The first segment is everyone."""
    hurt = [
        f"{segment(row)} ({percent(row['ndcg']['change'])})"
        for row in segments[1:]
        if row["users"] >= LEAST_USERS and colour(row["ndcg"]) == "worse"
    ]
    named = ", ".join(hurt[:5]) + (f" and {len(hurt) - 5} more" if len(hurt) > 5 else "")
    return f"Groups that clearly lose accuracy: {named}." if hurt else None
