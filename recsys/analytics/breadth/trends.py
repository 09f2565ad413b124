"""Breadth over time, from a row for each user and window, in that order."""

from typing import Any

import numpy as np
import polars as pl

from recsys.analytics.breadth.regression import (
    EXCESS,
    LEAST_USERS,
    UNTESTED,
    Regression,
    activity_curves,
    mean_change,
    mean_of,
)
from recsys.analytics.results import table_of
from recsys.base.errors import InputError
from recsys.density.intervals import margin

_YEARS = pl.col("window").cast(pl.Datetime("us")).dt.epoch("s") / (365.25 * 86_400)
_PRIOR_FREEDOM = 2
_PERIODS = {"1y": "%Y", "1q": "%Y Q%q", "1mo": "%b %Y", "1w": "%G W%V", "1d": "%Y-%m-%d"}


def follow_windows(rows: pl.DataFrame, span: str) -> pl.DataFrame:
    """Each window's mean, and its `shift`.

    The mean also moves with who is active. The shift does not: it sets each user against their
    own other windows.
    """
    count = pl.len().over("user")
    rows = rows.filter(EXCESS.is_not_null()).with_columns(
        shift=pl.when(count > 1).then((EXCESS - EXCESS.mean().over("user")) * count / (count - 1))
    )
    if rows.is_empty():
        raise InputError("no window has several users with two items each; try a longer --window")
    windows = []
    for (start,), part in rows.sort("window", "user").group_by("window", maintain_order=True):
        shift = mean_change(part["shift"].drop_nulls().to_numpy())
        windows.append(
            {"window": start}
            | mean_of(part["density"].to_numpy())
            | {"random": part["random"].to_numpy().mean(), "shift": shift["delta"]}
            | {"shift_low": shift["low"], "shift_high": shift["high"]}
        )
    table = table_of(windows)
    pattern = _PERIODS.get(span, "from %Y-%m-%d %H:%M" if span.endswith("h") else "from %Y-%m-%d")
    return table.insert_column(1, table["window"].dt.to_string(pattern).alias("period"))


def overall_trends(rows: pl.DataFrame) -> tuple[dict[str, Any], dict[str, Any]]:
    """The slope a year within users, as it is and at equal activity."""
    rows = _followed(rows)
    if (count := rows["user"].n_unique()) < LEAST_USERS:
        unknown = {"delta": np.nan, "users": count} | UNTESTED
        return unknown, unknown
    users, years, excess = (rows[name].to_numpy() for name in ("_user", "_years", "_excess"))
    periods = rows["window"].rank("dense").to_numpy() - 1
    plain, equal = (
        Regression(excess, controls, users, users, periods).effect(years, count - 1)
        | {"users": count}
        for controls in (None, activity_curves(rows))
    )
    return plain, equal


def user_trends(rows: pl.DataFrame) -> pl.DataFrame:
    """`user`, their own slope a year as `trend`, and its interval, `trend_low` to `trend_high`.

    Windows are weighted by their items. The error is the larger of two: from the windows' own
    errors, if all have one, and from their scatter about the line, if there are three. A few
    points can line up by luck, so the scatter is moderated by that of all users (Smyth, 2004).
    """
    rows = _followed(rows)
    users, years, excess = (rows[name].to_numpy() for name in ("_user", "_years", "_excess"))
    weights, errors = rows["n"].to_numpy(), rows["error"].to_numpy()
    x, y = (
        each - (np.bincount(users, weights * each) / np.bincount(users, weights))[users]
        for each in (years, excess)
    )
    spread, spare = np.bincount(users, weights * x * x), np.bincount(users) - 2
    slope = np.bincount(users, weights * x * y) / spread
    scatter = np.bincount(users, weights * (y - slope[users] * x) ** 2)
    usual = scatter.sum() / max(spare.sum(), 1)
    moderated = np.where(spare > 0, spare + _PRIOR_FREEDOM, np.nan)
    observed = (scatter + _PRIOR_FREEDOM * usual) / moderated / spread
    inherited = np.bincount(users, (weights * x * errors) ** 2) / spread**2
    own = np.bincount(users, rows["baskets"].to_numpy() - 1)
    freedom = np.where(np.isnan(inherited), spare + _PRIOR_FREEDOM, own)
    half = margin(np.sqrt(np.fmax(observed, inherited)), freedom)
    found = {"trend": slope, "trend_low": slope - half, "trend_high": slope + half}
    return rows.select(pl.col("user").unique(maintain_order=True)).hstack(
        pl.DataFrame(found, nan_to_null=True)
    )


def _followed(rows: pl.DataFrame) -> pl.DataFrame:
    """Those of users who have two windows with a density."""
    rows = rows.filter(EXCESS.is_not_null()).filter(pl.len().over("user") > 1)
    return rows.with_columns(_user=pl.col("user").rle_id(), _years=_YEARS, _excess=EXCESS)
