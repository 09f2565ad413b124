"""Breadth between cohorts. The user is the unit throughout."""

from typing import Any

import numpy as np
import polars as pl

from recsys.analytics.breadth.regression import (
    EXCESS,
    LEAST_USERS,
    UNTESTED,
    Regression,
    activity_curves,
    mean_of,
    standard_error,
    tested,
)
from recsys.analytics.columns import matches, pair_among
from recsys.analytics.results import table_of, with_holm
from recsys.base.arrays import Doubles
from recsys.base.errors import InputError
from recsys.data.ids import Ids
from recsys.density.intervals import welch_freedom

_MOST_COHORTS, _MOST_UNBINNED = 1_000, 12


def binned(values: pl.Series, bins: int) -> pl.Series:
    """Numbers with many values as ranges of about equal size, such as "18 to 25", in order."""
    if not bins or not (values.dtype.is_numeric() or values.dtype == pl.String):
        return values
    numbers = values.cast(pl.Float64, strict=False)
    are_codes = values.dtype == pl.String and values.str.contains(r"^0\d").any()
    if are_codes or numbers.count() < values.count() or numbers.n_unique() <= _MOST_UNBINNED:
        return values
    given = numbers.to_numpy()
    known = np.sort(given[~np.isnan(given)])
    tops = np.unique(np.quantile(known, np.arange(1, bins + 1) / bins, method="inverted_cdf"))
    bottoms = known[np.r_[0, np.searchsorted(known, tops[:-1], side="right")]]
    names = [
        " to ".join(f"{end:,.10g}" for end in dict.fromkeys(ends))
        for ends in zip(bottoms, tops, strict=True)
    ]
    return pl.Series([*names, None], dtype=pl.Enum(names)).gather(np.searchsorted(tops, given))


def compare_cohorts(
    users: pl.DataFrame, by: str, pair: tuple[Any, Any] | None
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Each cohort's mean, and the differences as they are and at equal activity.

    The differences are of `pair`, or of each cohort from the rest.
    """
    users = users.with_columns(_cohort=users[by])
    rows = users.filter(pl.col("_cohort").is_not_null(), EXCESS.is_not_null())
    if rows.is_empty():
        raise InputError(f"no user with a {by!r} has a density")
    kind = rows["_cohort"].dtype
    if isinstance(kind, pl.Enum):
        codes, place = Ids.encode(rows["_cohort"].to_physical())
        ids = Ids(kind.categories.gather(codes.values))
    else:
        ids, place = Ids.encode(rows["_cohort"])
    if len(ids) > _MOST_COHORTS:
        raise InputError(f"{by!r} has {len(ids):,} values; the limit is {_MOST_COHORTS:,} cohorts")
    order = (
        np.arange(len(ids)) if kind == pl.Enum else np.argsort(-np.bincount(place), kind="stable")
    )
    density, random = rows["density"].to_numpy(), rows["random"].to_numpy()
    means = [
        {by: ids[at]} | mean_of(density[place == at]) | {"random": random[place == at].mean()}
        for at in order
    ]
    if pair is None:
        rivals = [(order[0], order[1])] if len(ids) == 2 else [(at, -1) for at in order]
    else:
        for name in pair:
            if matches(users["_cohort"], name).any() and not matches(ids.values, name).any():
                raise InputError(f"no user whose {by!r} is {name!r} has a density")
        rivals = [tuple(order[list(pair_among(ids.values.gather(order), by, *pair))])]
        rows, place = rows.filter(kept := np.isin(place, rivals[0])), place[kept]
    excess = rows.select(EXCESS).to_series().to_numpy()
    level, plain, equal = Regression(excess, activity_curves(rows)), [], []
    for a, b in rivals:
        names, inside = (
            {"a": ids.text[int(a)], "b": ids.text[int(b)] if b >= 0 else "the rest"},
            place == a,
        )
        fewer = int(min(inside.sum(), (~inside).sum()))
        plain.append(names | _difference(excess[inside], excess[~inside]))
        unknown = {"delta": np.nan} | UNTESTED
        equal.append(names | (level.effect(inside, fewer - 1) if fewer >= LEAST_USERS else unknown))
    return table_of(means), with_holm(table_of(plain)), with_holm(table_of(equal))


def _difference(a: Doubles, b: Doubles) -> dict[str, float]:
    delta = a.mean() - b.mean() if len(b) else np.nan
    if min(len(a), len(b)) < LEAST_USERS:
        return {"delta": delta} | UNTESTED
    errors = standard_error(a), standard_error(b)
    return tested(delta, np.hypot(*errors), welch_freedom(errors, (len(a), len(b))))
