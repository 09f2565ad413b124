"""A breadth analysis in plain words."""

import math
from typing import Any

import polars as pl

from recsys.analytics.breadth.regression import LEAST_USERS
from recsys.analytics.results import with_interval
from recsys.density.baskets import LEAST_BASKETS
from recsys.density.intervals import SHORT

_RELIABLE, _NOISE, _LINKED = 0.7, 0.2, 0.3
_MOST_NAMED = 5
_DECIMALS = ((100, 0), (10, 1), (0.1, 2))

Figures = dict[str, Any]


def describe(figures: Figures, tables: dict[str, pl.DataFrame]) -> dict[str, list[str]]:
    """By topic: the scale first, then the answers to what was asked, then how far to trust them."""
    topics = {"overall": [_population(figures)]}
    if figures["outcomes_asked"]:
        topics["outcomes"] = _outcomes(figures["outcomes_asked"], tables.get("outcomes"))
    if "comparisons" in tables:
        topics["cohorts"] = _cohorts(tables["comparisons"], tables["comparisons_at_equal_activity"])
    if "trend" in figures:
        topics["time"] = _time(figures)
    if (slates := figures.get("slates")) and slates["users"] >= LEAST_USERS:
        relation = _direction(slates, "narrower than", "broader than", "about as broad as")
        topics["overall"].append(
            f"Slates are {relation} their users' histories: density differs by "
            f"{with_interval(slates)}, and {slates['narrower']:.0%} of users get a narrower one. "
            f"The two correlate at {slates['correlation']:.2f}."
        )
    if "interests" in tables and len(interests := tables["interests"]) > 1:
        name, share = interests["interest"][0].partition(". ")[2], interests["share"][0]
        topics["interests"] = [
            f'The items fall into {len(interests)} interests. The largest, "{name}", has '
            f"{share:.0%} of the likes."
        ]
    topics["trust"] = _cautions(figures)
    if (found := figures.get("categories")) and found["users"] >= LEAST_USERS:
        topics["trust"] += _categories(found)
    if figures["timed"] and "trend" not in figures:
        topics["next"] = [
            "Add --window quarter to see who is narrowing, and whether broad users come back more."
        ]
    return topics


def _population(figures: Figures) -> str:
    measured = figures["users"] - figures["undefined"]
    line = (
        f"The mean density of {measured:,} users is {figures['mean_density']:z.3f} "
        "(higher is narrower)."
    )
    if figures["mean_random"] is not None:
        chance = "0" if figures["space"] == "taste" else f"{figures['mean_random']:z.3f}"
        line += f" Choosing by popularity alone would give {chance}."
    if (share := figures["narrower_than_random"]) is not None:
        some = figures["with_interval"] < measured
        who = f"the {figures['with_interval']:,} users with an interval" if some else "these users"
        line += f" Of {who}, {share:.0%} are clearly narrower than that"
        line += ", which chance alone could give." if share <= 0.05 else "."
    return line


def _cautions(figures: Figures) -> list[str]:
    lines, taste = [], figures["space"] == "taste"
    if not math.isnan(reliability := figures["reliability"]):
        verdict = "one user's density is noisy, so read it with its interval"
        if not _NOISE <= reliability < _RELIABLE:
            verdict = "differences between users are mostly "
            verdict += "real" if reliability >= _RELIABLE else "noise"
        lines.append(
            f"Two halves of a history agree with a reliability of {reliability:.2f}: {verdict}."
        )
    if abs(link := figures.get("popularity_correlation", 0)) > _LINKED and reliability >= _NOISE:
        lines.append(
            f"In this log, narrow users also choose {'more' if link > 0 else 'less'} popular items "
            f"(rank correlation {link:.2f}), so what goes with breadth may go with that instead."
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
    unclear = f"the difference may be chance{' among so many comparisons' * (len(tested) > 1)}:"
    for row, level in clear[:_MOST_NAMED]:
        lead = row if _is_clear(row) else level
        how = "narrower" if lead["delta"] > 0 else "broader"
        claim = f"{row['a']} is {how} than {row['b']}"
        if lead is level:
            rest = f"As it is, {unclear} {with_interval(row)}."
            claim += " at equal activity"
        elif level["delta"] is None:
            rest = "They differ too much in activity to be compared at equal activity."
        else:
            verdict = "it is" if _is_clear(level) else unclear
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
            f"up to {0.025 * own['users']:,.0f} of each."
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
        broad, narrow = (outcome_value(plain[third], kind) for third in ("broadest", "narrowest"))
        line = (
            f"{name[:1].upper()}{name[1:]}: {broad} for the broadest third of users, and {narrow} "
            f"for the narrowest, so {_gap(plain, kind)}."
        )
        if equal["delta"] is None:
            line += " They differ too much in activity to be compared at equal activity."
        else:
            line += f" At equal activity, {_gap(equal, kind)}."
            if _leader(plain) not in ("", _leader(equal)):
                line += " Activity may explain the gap."
        lines.append(line)
    caution = "These are associations: they do not show what changing a user's breadth would do."
    return lines + [caution] * (outcomes is not None)


def outcome_value(value: float, kind: str) -> str:
    return f"{value:.1%}" if kind == "share" else f"{value:z,.{_decimals(abs(value))}f}"


def outcome_gap(row: Figures, kind: str, signed: bool = True) -> str:
    """The difference with its interval; between shares, in points."""
    scale, unit = (100, " points") if kind == "share" else (1, "")
    scale *= 1 if signed or row["delta"] > 0 else -1
    low, high = sorted([scale * row["low"], scale * row["high"]])
    form = f"{'+' * signed}z,.{1 if unit else _decimals(max(-low, high))}f"
    return f"{scale * row['delta']:{form}}{unit} ({low:{form}} to {high:{form}})"


def _decimals(size: float) -> int:
    return next((places for least, places in _DECIMALS if size >= least), 4)


def _leader(row: Figures) -> str:
    return _direction(row, "narrow", "broad", "")


def _gap(row: Figures, kind: str) -> str:
    if leader := _leader(row):
        return f"{leader} users are higher by {outcome_gap(row, kind, signed=False)}"
    cause = (
        "come from the noise of short histories" if row["low"] * row["high"] > 0 else "be chance"
    )
    return f"the difference may {cause}: {outcome_gap(row, kind)}"


def _direction(change: Figures, higher: str, lower: str, neither: str) -> str:
    return neither if change["p_value"] >= 0.05 else higher if change["delta"] > 0 else lower
