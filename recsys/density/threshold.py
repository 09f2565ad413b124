"""The density at which to flag a group, from labelled groups and the cost of each error."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from recsys.base.arrays import Doubles
from recsys.base.errors import InputError

_RESAMPLES = 200


@dataclass(frozen=True)
class Threshold:
    threshold: float
    flag: Literal["below", "above"]
    low: float
    high: float
    """95% of the thresholds from resampled groups lie from `low` to `high`."""
    misses: int
    false_alarms: int
    cost: float
    """Per group, on groups that had no part in choosing the threshold."""
    trivial_cost: float
    """Of flagging all groups or none, whichever is cheaper."""
    slices: pl.DataFrame | None
    """Each slice's own threshold and its cost, beside the cost there of the shared one."""


def find_threshold(
    density: ArrayLike,
    labels: ArrayLike,
    *,
    miss_cost: float = 1.0,
    false_alarm_cost: float = 1.0,
    slices: Any = None,
    seed: int = 0,
) -> Threshold:
    """`labels` are true for the groups that should be flagged. NaN densities are left out."""
    values, wanted = np.asarray(density, np.float64), np.asarray(labels, np.bool_)
    if values.shape != wanted.shape or not min(miss_cost, false_alarm_cost) > 0:
        raise InputError("a threshold needs one label for each density, and costs above 0")
    known = ~np.isnan(values)
    values, wanted = values[known], wanted[known]
    if wanted.all() or not wanted.any():
        raise InputError("a threshold needs groups of both labels that have a density")
    # With the sign turned, flagging what is above is flagging what is below.
    sign = 1 if values[wanted].mean() <= values[~wanted].mean() else -1
    values = sign * values
    penalty = np.where(wanted, miss_cost, false_alarm_cost)

    distinct, place = np.unique(values, return_inverse=True)
    if_flagged = np.where(wanted, -penalty, penalty)

    def best(rows: Any) -> float:
        at = place[rows]
        present = np.flatnonzero(np.bincount(at))
        return _cheapest(distinct[present], np.bincount(at, if_flagged[rows])[present])

    def cost(cut: float, rows: Any) -> float:
        return float(np.mean(penalty[rows] * ((values[rows] < cut) != wanted[rows])))

    rng, everyone = np.random.default_rng(seed), np.arange(len(values))
    draws = (rng.choice(everyone, len(everyone)) for _ in range(_RESAMPLES))
    trials = [(best(drawn), np.delete(everyone, drawn)) for drawn in draws]
    low, high = np.quantile([sign * cut for cut, _ in trials], [0.025, 0.975]).tolist()
    shared, by_slice = best(everyone), None
    if slices is not None:
        frame = pl.DataFrame({"slice": pl.Series(slices).filter(known), "row": everyone})
        by_slice = pl.DataFrame(
            {
                "slice": name,
                "groups": len(rows),
                "threshold": sign * best(rows) if 0 < wanted[rows].sum() < len(rows) else None,
                "own_cost": cost(best(rows), rows),
                "shared_cost": cost(shared, rows),
            }
            for name, rows in frame.group_by("slice").agg("row").sort("slice").iter_rows()
        )
    return Threshold(
        threshold=sign * shared,
        flag="below" if sign > 0 else "above",
        low=low,
        high=high,
        misses=int(np.sum(wanted & (values >= shared))),
        false_alarms=int(np.sum(~wanted & (values < shared))),
        cost=float(np.mean([cost(cut, rest) for cut, rest in trials if len(rest)])),
        trivial_cost=min(cost(-np.inf, everyone), cost(np.inf, everyone)),
        slices=by_slice,
    )


def _cheapest(distinct: Doubles, change: NDArray[Any]) -> float:
    """The cut of least cost, midway between two values; flagging each changes the cost so much."""
    cuts = np.r_[distinct[0] - 1e-6, (distinct[:-1] + distinct[1:]) / 2, distinct[-1] + 1e-6]
    return float(cuts[np.r_[0, change.cumsum()].argmin()])
