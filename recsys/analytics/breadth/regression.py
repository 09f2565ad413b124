"""Means and slopes over users, as they are and at equal activity."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recsys.base.arrays import Doubles
from recsys.density.intervals import margin, two_sided

LEAST_USERS = 10
"""Densities are skewed, so a t test of fewer users than this is not to be trusted."""
UNTESTED = {"low": np.nan, "high": np.nan, "p_value": np.nan}
EXCESS = pl.col("density") - pl.col("random")
"""What comparisons are made on, so that the popularity of the items explains none of them."""

_KNOTS = (0.0, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97)
_ROWS_FOR_A_KNOT = 40
# Where activity explains more of who is in a group than this, the groups hardly overlap in it.
_MOST_EXPLAINED = 0.8


def tested(delta: float, error: float, freedom: float) -> dict[str, float]:
    delta, half = float(delta), float(margin(error, freedom))
    p_value = two_sided(delta, error, freedom)
    return {"delta": delta, "low": delta - half, "high": delta + half, "p_value": p_value}


def standard_error(values: Doubles) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))


def mean_change(values: Doubles) -> dict[str, float]:
    """The mean as `delta`, with its 95% interval and the p-value against 0."""
    if len(values) < LEAST_USERS:
        return {"delta": values.mean() if len(values) else np.nan} | UNTESTED
    return tested(values.mean(), standard_error(values), len(values) - 1)


def mean_of(values: Doubles) -> dict[str, float]:
    found = mean_change(values)
    return {"users": len(values), "mean": found["delta"]} | {
        end: found[end] for end in ("low", "high")
    }


def activity_curves(rows: pl.DataFrame) -> Doubles:
    """Terms that let a value follow the counts of items, baskets, events and days in any curve."""
    likes = rows["n"] + rows["unmeasured"]
    counts = [likes, *(rows[name] for name in ("baskets", "events", "days") if name in rows)]
    knots, terms = _KNOTS[:: 1 + len(_KNOTS) * _ROWS_FOR_A_KNOT // (2 * len(rows) + 1)], []
    for count in (each.to_numpy() + 1.0 for each in counts):
        logs = np.log(count)
        terms += [count / count.max()]
        terms += [np.maximum(logs - knot, 0) for knot in np.unique(np.quantile(logs, knots))]
    return np.column_stack(terms)


@dataclass(frozen=True, eq=False)
class Regression:
    """Least squares within `strata` and at equal `controls`, with errors clustered by `users`.

    Strata and users are numbered from 0, without gaps.
    """

    values: Doubles
    controls: Doubles | None = None
    strata: NDArray[Any] | None = None
    users: NDArray[Any] | None = None
    periods: NDArray[Any] | None = None
    """A second clustering, for what befalls all users at once. Its variance is added."""

    def fit(self, terms: NDArray[Any]) -> tuple[Doubles, Doubles]:
        """The coefficients of (rows, terms) and their covariance; NaN if they cannot be told."""
        centred = self._centred(terms.astype(np.float64))
        left = self._unexplained(centred)
        gram = left.T @ left
        if np.linalg.eigvalsh(gram - (1 - _MOST_EXPLAINED) * centred.T @ centred)[0] <= 1e-12:
            return np.full(len(gram), np.nan), np.full(gram.shape, np.nan)
        weights = left @ np.linalg.inv(gram)
        found = weights.T @ self._left_of_values
        scores = weights * (self._left_of_values - left @ found)[:, None]
        shared = scores[:0] if self.periods is None else _sums(self.periods, scores)
        scores = scores if self.users is None else _sums(self.users, scores)
        spent = 0 if self.controls is None else self._basis.shape[1]
        inflation = len(scores) / max(len(scores) - 1, 1) * len(left) / max(len(left) - spent, 1)
        return found, scores.T @ scores * inflation + shared.T @ shared

    def effect(self, term: NDArray[Any], freedom: int) -> dict[str, float]:
        found, covariance = self.fit(term[:, None])
        return tested(found[0], covariance[0, 0] ** 0.5, freedom)

    def _centred(self, columns: Doubles) -> Doubles:
        strata = np.zeros(len(columns), np.int64) if self.strata is None else self.strata
        return np.asarray(columns - (_sums(strata, columns) / np.bincount(strata)[:, None])[strata])

    def _unexplained(self, centred: Doubles) -> Doubles:
        if self.controls is None:
            return centred
        return centred - self._basis @ (self._basis.T @ centred)

    @cached_property
    def _basis(self) -> Doubles:
        """Orthonormal, and without the controls that repeat others."""
        assert self.controls is not None
        centred = self._centred(self.controls)
        variances, axes = np.linalg.eigh(centred.T @ centred)
        kept = variances > 1e-9 * len(centred)
        return np.asarray(centred @ (axes[:, kept] / np.sqrt(variances[kept])))

    @cached_property
    def _left_of_values(self) -> Doubles:
        return self._unexplained(self._centred(self.values[:, None]))[:, 0]


def _sums(groups: NDArray[Any], columns: Doubles) -> Doubles:
    return np.column_stack([np.bincount(groups, each) for each in columns.T])
