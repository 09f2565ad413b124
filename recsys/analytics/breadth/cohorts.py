"""Means of users' densities, between cohorts and over time. The user is the unit throughout."""

from typing import Any

import numpy as np
import polars as pl

from recsys.analytics.columns import pair_among
from recsys.analytics.results import table_of
from recsys.base.arrays import Doubles
from recsys.base.errors import InputError
from recsys.data.ids import Ids
from recsys.density.intervals import margin, two_sided, welch_freedom
from recsys.density.multiple import holm

LEAST_USERS = 10
"""Densities are skewed, so a t test of fewer users than this is not to be trusted."""
_UNTESTED = {"low": np.nan, "high": np.nan, "p_value": np.nan}
_MOST_COHORTS = 1_000


def mean_change(values: Doubles) -> dict[str, float]:
    """The mean as `delta`, with its 95% interval and the p-value against 0."""
    if len(values) < LEAST_USERS:
        return {"delta": values.mean() if len(values) else np.nan} | _UNTESTED
    return _tested(values.mean(), _error(values), len(values) - 1)


def compare_cohorts(
    cohort: pl.Series, density: pl.Series, pair: tuple[Any, Any] | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each cohort's mean, and the differences: of `pair`, or of each cohort from the rest."""
    frame = pl.DataFrame({"cohort": cohort, "density": density}).drop_nulls()
    if frame.is_empty():
        raise InputError(f"no user with a {cohort.name!r} has a density")
    ids, place = Ids.encode(frame["cohort"])
    if len(ids) > _MOST_COHORTS:
        raise InputError(
            f"{cohort.name!r} has {len(ids):,} values; the limit is {_MOST_COHORTS:,} cohorts"
        )
    values, order = frame["density"].to_numpy(), np.argsort(-np.bincount(place), kind="stable")
    means = table_of([{cohort.name: ids[at]} | _mean(values[place == at]) for at in order])
    if pair is None:
        rivals = [(order[0], order[1])] if len(ids) == 2 else [(at, -1) for at in order]
    else:
        rivals = [tuple(order[list(pair_among(ids.values.gather(order), cohort.name, *pair))])]
    differences = table_of(
        [
            {"a": ids.text[int(a)], "b": "the rest" if b < 0 else ids.text[int(b)]}
            | _difference(values[place == a], values[place != a if b < 0 else place == b])
            for a, b in rivals
        ]
    )
    return means, with_holm(differences)


def follow_windows(rows: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, float]]:
    """Each window's mean and shift, and the yearly trend, from `user`, `window` and `density`.

    A window's mean also moves with who is active in it. Its `shift` does not: that sets each user
    against their own other windows. The trend is the slope within users.
    """
    years = pl.col("window").cast(pl.Datetime("us")).dt.epoch("s") / (365.25 * 86_400)
    density, count = pl.col("density"), pl.len().over("user")
    rows = rows.drop_nulls("density").with_columns(
        time=years - years.mean().over("user"),
        shift=pl.when(count > 1).then(
            (density - density.mean().over("user")) * count / (count - 1)
        ),
    )
    if rows.is_empty():
        raise InputError("no user has two items with vectors in one window; try a longer --window")
    windows = []
    for (start,), part in rows.sort("window", "user").group_by("window", maintain_order=True):
        shift = mean_change(part["shift"].drop_nulls().to_numpy())
        windows.append(
            {"window": start}
            | _mean(part["density"].to_numpy())
            | {"shift": shift["delta"], "shift_low": shift["low"], "shift_high": shift["high"]}
        )
    sums = rows.drop_nulls("shift").group_by("user", maintain_order=True)
    moments = sums.agg(xy=(pl.col("time") * density).sum(), xx=(pl.col("time") ** 2).sum())
    xy, xx = moments["xy"].to_numpy(), moments["xx"].to_numpy()
    trend = {"delta": np.nan} | _UNTESTED
    if len(xx) >= LEAST_USERS:
        slope = xy.sum() / xx.sum()
        trend = _tested(slope, _error(xy - slope * xx) / xx.mean(), len(xx) - 1)
    return table_of(windows), trend | {"users": len(xx)}


def with_holm(tests: pl.DataFrame) -> pl.DataFrame:
    """Adds `p_adjusted`."""
    adjusted = holm(tests["p_value"].to_numpy())
    return tests.with_columns(p_adjusted=pl.Series(adjusted, nan_to_null=True))


def _mean(values: Doubles) -> dict[str, float]:
    found = mean_change(values)
    return {
        "users": len(values),
        "mean": found["delta"],
        "low": found["low"],
        "high": found["high"],
    }


def _difference(a: Doubles, b: Doubles) -> dict[str, float]:
    delta = a.mean() - b.mean() if len(b) else np.nan
    if min(len(a), len(b)) < LEAST_USERS:
        return {"delta": delta} | _UNTESTED
    errors = _error(a), _error(b)
    return _tested(delta, np.hypot(*errors), welch_freedom(errors, (len(a), len(b))))


def _error(values: Doubles) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))


def _tested(delta: float, error: float, freedom: float) -> dict[str, float]:
    delta, half = float(delta), float(margin(error, freedom))
    p_value = two_sided(delta, error, freedom)
    return {"delta": delta, "low": delta - half, "high": delta + half, "p_value": p_value}
