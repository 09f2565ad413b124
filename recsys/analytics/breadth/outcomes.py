"""Whether breadth goes with what users do next. These are associations, and not effects."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from recsys.analytics.breadth.regression import (
    EXCESS,
    LEAST_USERS,
    Regression,
    activity_curves,
    tested,
)
from recsys.analytics.results import table_of

THIRDS = ("broadest", "middle", "narrowest")
AS_IS, EQUAL_ACTIVITY = "as it is", "at equal activity"
RETURN = "coming back in the next period"
DAYS, EVENTS = "active days in the next period", "events in the next period"


def next_period(rows: pl.DataFrame, span: str) -> dict[str, pl.DataFrame]:
    """The users' windows with each `outcome` of the next one. The last has no next."""
    following = pl.col("window").dt.offset_by(span)
    came = (pl.col("user").shift(-1) == pl.col("user")) & (pl.col("window").shift(-1) == following)
    days, events = (
        pl.when(came).then(pl.col(name).shift(-1)).otherwise(0) for name in ("days", "events")
    )
    has_next = following.is_in(rows["window"].unique().implode())
    return {
        name: rows.with_columns(outcome=value).filter(has_next)
        for name, value in ((RETURN, events > 0), (DAYS, days), (EVENTS, events))
    }


def relate(outcomes: Mapping[str, pl.DataFrame]) -> tuple[pl.DataFrame, pl.DataFrame] | None:
    """The narrowest third's mean outcome less the broadest third's, and each third's mean.

    Rows that have a `window` are ranked and compared within it. None if all are too few.
    """
    differences, means = [], []
    for name, given in outcomes.items():
        window = pl.col("window").rank("dense") - 1 if "window" in given else pl.lit(0)
        rows = given.filter(EXCESS.is_not_null(), pl.col("outcome").is_not_null())
        rows = rows.with_columns(_window=window, _user=pl.col("user").rle_id())
        if (count := rows["user"].n_unique()) < len(THIRDS) * LEAST_USERS:
            continue
        place = ((EXCESS.rank() - 0.5) / pl.len()).over("_window")
        third = rows.select((place * len(THIRDS)).cast(pl.Int64)).to_series().to_numpy()
        terms, values = third[:, None] == [1, 2], rows["outcome"].cast(pl.Float64).to_numpy()
        # From the two coefficients to each third's distance from the mean of all.
        distances = np.eye(len(THIRDS))[:, 1:] - terms.mean(axis=0)
        groups = rows["_window"].to_numpy(), rows["_user"].to_numpy()
        for basis, controls in ((AS_IS, None), (EQUAL_ACTIVITY, activity_curves(rows))):
            regression = Regression(values, controls, *groups)
            found, covariance = regression.fit(terms)
            gap = tested(found[1], covariance[1, 1] ** 0.5, count - 1)
            if controls is None:
                # Short histories' noise is skewed, so even with no taste the thirds differ in
                # activity. Its mean is 0, so a slope on the density itself is not fooled.
                slope = regression.effect(rows.select(EXCESS).to_series().to_numpy(), count - 1)
                agrees = slope["delta"] * gap["delta"] > 0
                gap["p_value"] = max(gap["p_value"], slope["p_value"] if agrees else 1.0)
            head, levels = {"outcome": name, "basis": basis}, values.mean() + distances @ found
            errors = np.einsum("ij,jk,ik->i", distances, covariance, distances) ** 0.5
            differences.append(
                head | {"users": count, "broadest": levels[0], "narrowest": levels[-1]} | gap
            )
            for label, level, error in zip(THIRDS, levels, errors, strict=True):
                ends = tested(level, error, count - 1)
                interval = {"low": ends["low"], "high": ends["high"]}
                means.append(head | {"third": label, "mean": level} | interval)
    return (table_of(differences), table_of(means)) if differences else None
