"""A breadth analysis in plain words."""

import math
from typing import Any

import polars as pl

from recsys.analytics.breadth.cohorts import LEAST_USERS
from recsys.analytics.results import with_interval
from recsys.density.intervals import SHORT

_RELIABLE = 0.7
_MOST_NAMED = 5


def describe(figures: dict[str, Any], tables: dict[str, pl.DataFrame]) -> list[str]:
    lines = _population(figures)
    if "comparisons" in tables:
        lines += _cohorts(tables["comparisons"])
    if "trend" in figures:
        lines += _time(figures["trend"], tables["windows"])
    if (slates := figures.get("slates")) and slates["users"] >= LEAST_USERS:
        relation = _direction(slates, "narrower than", "broader than", "about as broad as")
        lines.append(
            f"Slates are {relation} their users' histories: density differs by "
            f"{with_interval(slates)}, and "
            f"{slates['narrower']:.0%} of users get a narrower one. The two correlate at "
            f"{slates['correlation']:.2f}."
        )
    return lines


def _population(figures: dict[str, Any]) -> list[str]:
    lines = [
        f"The mean density of {figures['users'] - figures['undefined']:,} users is "
        f"{figures['mean_density']:.3f} (higher is narrower). Random histories of the same "
        f"popularity would have {figures['mean_random']:.3f}."
    ]
    if (share := figures["narrower_than_random"]) is not None:
        lines[0] += f" {share:.0%} of users are clearly narrower than that."
    if figures["bias"] is not None:
        lines.append(
            f"The factors were fitted on these histories, which adds about {figures['bias']:.3f}. "
            "'corrected' takes that out, and users, cohorts and slates are compared by it."
        )
    if not math.isnan(reliability := figures["reliability"]):
        verdict = (
            "differences between users are mostly real"
            if reliability >= _RELIABLE
            else "one user's density is noisy, so rank by the percentile, which allows for that"
        )
        lines.append(f"Split-half reliability is {reliability:.2f}: {verdict}.")
    if figures["short"] or figures["undefined"]:
        lines.append(
            f"Users with under {SHORT} items, whose intervals are rough: {figures['short']:,}. "
            f"With under two, and so no density: {figures['undefined']:,}."
        )
    return lines


def _cohorts(comparisons: pl.DataFrame) -> list[str]:
    tested = comparisons.drop_nulls("p_value")
    clear = tested.filter(pl.col("p_adjusted") < 0.05).sort("p_value", maintain_order=True)
    lines = [
        f"{row['a']} is {'narrower' if row['delta'] > 0 else 'broader'} than {row['b']}: "
        f"{with_interval(row)}."
        for row in clear.head(_MOST_NAMED).iter_rows(named=True)
    ]
    return [
        *lines,
        f"Cohort comparisons that show a difference, at the 5% level after Holm's correction: "
        f"{len(clear):,} of {len(tested):,}. A cohort needs {LEAST_USERS} users to be tested.",
    ]


def _time(trend: dict[str, Any], windows: pl.DataFrame) -> list[str]:
    if math.isnan(trend["delta"]):
        return ["Too few users are active in two windows to show a change; try another --window."]
    course = _direction(trend, "narrowed", "broadened", "show no clear trend")
    lines = [
        f"Over time, interests {course}: "
        f"within the {trend['users']:,} users active in two windows or more, density moves by "
        f"{with_interval(trend)} a year."
    ]
    shifts = windows.drop_nulls("shift_low").sort("shift")
    if len(shifts) > 2 and shifts["shift_high"][0] < shifts["shift_low"][-1]:
        lines.append(
            f"Against their own other windows, users were broadest in the one from "
            f"{shifts['window'][0]} ({shifts['shift'][0]:+.3f}) and narrowest in the one from "
            f"{shifts['window'][-1]} ({shifts['shift'][-1]:+.3f})."
        )
    return lines


def _direction(change: dict[str, Any], higher: str, lower: str, neither: str) -> str:
    return neither if change["p_value"] >= 0.05 else higher if change["delta"] > 0 else lower
