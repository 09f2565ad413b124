"""A breadth analysis in plain words."""

import math
from typing import Any

import polars as pl

from recsys.analytics.breadth.regression import LEAST_USERS
from recsys.analytics.results import with_interval
from recsys.density.baskets import LEAST_BASKETS
from recsys.density.intervals import SHORT

_RELIABLE, _NOISE = 0.7, 0.2
_MOST_NAMED = 5
_DECIMALS = ((100, 0), (10, 1), (0.1, 2))

Figures = dict[str, Any]


def describe(figures: Figures, tables: dict[str, pl.DataFrame]) -> list[str]:
    lines = _population(figures)
    if (found := figures.get("categories")) and found["users"] >= LEAST_USERS:
        lines += _categories(found)
    if "interests" in tables and len(interests := tables["interests"]) > 1:
        name, share = interests["interest"][0].partition(". ")[2], interests["share"][0]
        lines.append(
            f'The items fall into {len(interests)} interests. The largest, "{name}", has '
            f"{share:.0%} of the likes."
        )
    if "comparisons" in tables:
        lines += _cohorts(tables["comparisons"], tables["comparisons_at_equal_activity"])
    if "trend" in figures:
        lines += _time(figures)
    if figures["outcomes_asked"]:
        lines += _outcomes(figures["outcomes_asked"], tables.get("outcomes"))
    if (slates := figures.get("slates")) and slates["users"] >= LEAST_USERS:
        relation = _direction(slates, "narrower than", "broader than", "about as broad as")
        lines.append(
            f"Slates are {relation} their users' histories: density differs by "
            f"{with_interval(slates)}, and {slates['narrower']:.0%} of users get a narrower one. "
            f"The two correlate at {slates['correlation']:.2f}."
        )
    if figures["timed"] and "trend" not in figures:
        lines.append(
            "Add --window quarter to see who is narrowing, and whether narrow users return."
        )
    return lines


def _population(figures: Figures) -> list[str]:
    measured, taste = figures["users"] - figures["undefined"], figures["space"] == "taste"
    lines = [
        f"The mean density of {measured:,} users is {figures['mean_density']:z.3f} "
        "(higher is narrower)."
    ]
    if figures["mean_random"] is not None:
        chance = "0" if taste else f"{figures['mean_random']:z.3f}"
        lines[0] += f" Users who chose by popularity alone would have {chance}."
    if (share := figures["narrower_than_random"]) is not None:
        some = figures["with_interval"] < measured
        who = f"the {figures['with_interval']:,} users with an interval" if some else "users"
        lines[0] += f" {share:.0%} of {who} are clearly narrower than that"
        lines[0] += ", which chance alone could give." if share <= 0.05 else "."
    if not math.isnan(reliability := figures["reliability"]):
        verdict = "one user's density is noisy, so read it with its interval"
        if not _NOISE <= reliability < _RELIABLE:
            verdict = "differences between users are mostly "
            verdict += "real" if reliability >= _RELIABLE else "noise"
        lines.append(
            f"Two halves of a history agree with a reliability of {reliability:.2f}: {verdict}."
        )
    if figures["short"] or figures["undefined"]:
        few = f"under {SHORT} items"
        few += f", or under {LEAST_BASKETS} baskets (orders or visits)" * figures["in_baskets"]
        lines.append(
            f"Users with {few}, whose intervals are rough or missing: {figures['short']:,}. With "
            f"under two items, and so no density: {figures['undefined']:,}."
        )
    if share := figures["unmeasured_share"]:
        cause = "too few other users like the item" if taste else "the item has no vector"
        lines.append(f"{share:.1%} of likes are not measured, because {cause}.")
    return lines


def _categories(found: Figures) -> list[str]:
    if not abs(correlation := found["correlation"]) <= 1:
        return []
    how = "well" if correlation >= 0.5 else "in part" if correlation >= 0.2 else "poorly"
    return [
        f"Density agrees {how} with narrowness in {found['column']}: their rank correlation is "
        f"{correlation:.2f}, over the {found['users']:,} users with {LEAST_USERS} items or more."
    ]


def _cohorts(plain: pl.DataFrame, equal: pl.DataFrame) -> list[str]:
    pairs = zip(plain.to_dicts(), equal.to_dicts(), strict=True)
    tested = sorted((p for p in pairs if p[0]["low"] is not None), key=lambda p: p[0]["p_value"])
    clear, lines = [pair for pair in tested if any(map(_is_clear, pair))], []
    for row, level in clear[:_MOST_NAMED]:
        lead = row if _is_clear(row) else level
        how = "narrower" if lead["delta"] > 0 else "broader"
        claim = f"{row['a']} is {how} than {row['b']}"
        if lead is level:
            rest = f"As it is, the difference is not clear: {with_interval(row)}."
            claim += " at equal activity"
        elif level["delta"] is None:
            rest = "They differ too much in activity to be compared at equal activity."
        else:
            verdict = "it is" if _is_clear(level) else "the difference is not clear:"
            rest = f"At equal activity {verdict} {with_interval(level)}."
        lines.append(f"{claim}: {with_interval(lead)}. {rest}")
    counts = [sum(_is_clear(pair[side]) for pair in tested) for side in (0, 1)]
    return [
        *lines,
        f"Cohort comparisons that show a difference, allowing for their number: {counts[0]:,} of "
        f"{len(tested):,}, and {counts[1]:,} at equal activity. A cohort needs {LEAST_USERS} users "
        "to be tested.",
    ]


def _is_clear(test: Figures) -> bool:
    return test["p_adjusted"] is not None and test["p_adjusted"] < 0.05


def _time(figures: Figures) -> list[str]:
    trend, equal = figures["trend"], figures["trend_at_equal_activity"]
    if math.isnan(trend["delta"]):
        return ["Too few users are active in two windows to show a change; try another --window."]
    course = _direction(trend, "narrowed", "broadened", "show no clear trend")
    lines = [
        f"Over time, interests {course}: within the {trend['users']:,} users active in two periods "
        f"or more, density moves by {with_interval(trend)} a year."
    ]
    if not math.isnan(equal["delta"]):
        lines[0] += f" At equal activity it moves by {with_interval(equal)}."
    if (own := figures["user_trends"])["users"]:
        lines.append(
            f"Of the {own['users']:,} users whose own trend can be tested, {own['narrowing']:,} "
            f"are narrowing and {own['broadening']:,} are broadening. Chance alone could give "
            f"about {0.025 * own['users']:,.0f} of each."
        )
    return lines


def _outcomes(asked: dict[str, str], outcomes: pl.DataFrame | None) -> list[str]:
    lines = []
    for name, kind in asked.items():
        rows = [] if outcomes is None else outcomes.filter(outcome=name).to_dicts()
        if not rows or rows[0]["delta"] is None:
            lines.append(f"Too few users to relate breadth to {name}.")
            continue
        plain, equal = rows
        ends = [outcome_value(plain[third], kind) for third in ("narrowest", "broadest")]
        line = (
            f"{name[:1].upper()}{name[1:]}: {ends[0]} for the narrowest third of users, and "
            f"{ends[1]} for the broadest. The difference is {_gap(plain, kind)}"
        )
        lines.append(
            line
            + (f"; at equal activity, {_gap(equal, kind)}." if equal["delta"] is not None else ".")
        )
    caution = "These are associations: they do not show what changing a user's breadth would do."
    return lines + [caution] * (outcomes is not None)


def outcome_value(value: float, kind: str, sign: str = "") -> str:
    if kind == "share":
        return f"{100 * value:{sign}z.1f}" if sign else f"{value:.1%}"
    decimals = next((places for least, places in _DECIMALS if abs(value) >= least), 4)
    return f"{value:{sign}z,.{decimals}f}"


def _gap(row: Figures, kind: str) -> str:
    delta, low, high = (outcome_value(row[name], kind, "+") for name in ("delta", "low", "high"))
    unclear = "" if row["p_value"] < 0.05 else ", which may be chance"
    return f"{delta}{' points' if kind == 'share' else ''} ({low} to {high}){unclear}"


def _direction(change: Figures, higher: str, lower: str, neither: str) -> str:
    return neither if change["p_value"] >= 0.05 else higher if change["delta"] > 0 else lower
