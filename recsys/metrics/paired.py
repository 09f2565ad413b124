"""Comparing two systems on the same users."""

from dataclasses import dataclass

import numpy as np

from recsys.base.arrays import Doubles, Indices


@dataclass(frozen=True)
class Ratio:
    """mean(values) / mean(base) over the users who have both, with its standard error."""

    ratio: float
    error: float
    users: int

    @classmethod
    def of(
        cls, values: Doubles | float, base: Doubles | float, clusters: Indices | None = None
    ) -> "Ratio":
        """By the delta method. A value for the whole system has no error: it is NaN.

        Lists with one number in `clusters` are one user's, and are summed first.
        """
        ours, theirs = _paired(values, base, clusters)
        users = len(ours)
        if not users or theirs.mean() == 0:
            return cls(np.nan, np.nan, users)
        ratio = ours.mean() / theirs.mean()
        spread = np.std(ours - ratio * theirs, ddof=1) if users > 1 else np.nan
        return cls(float(ratio), float(spread / np.sqrt(users) / abs(theirs.mean())), users)


@dataclass(frozen=True)
class Comparison:
    """The relative change from the base (0.05 is +5%), and its 95% paired interval."""

    change: float
    low: float
    high: float
    p_value: float
    """Of a paired t-test."""
    p_adjusted: float = np.nan
    """The same, corrected for the number of systems that are compared on this metric."""

    @classmethod
    def of(
        cls, values: Doubles | float, base: Doubles | float, clusters: Indices | None = None
    ) -> "Comparison":
        from scipy.special import stdtrit

        ours, theirs = _paired(values, base, clusters)
        found = Ratio.of(ours, theirs)
        margin = float(stdtrit(found.users - 1, 0.975)) * found.error
        change = found.ratio - 1
        return cls(change, change - margin, change + margin, _t_test(ours - theirs))


def _paired(
    values: Doubles | float, base: Doubles | float, clusters: Indices | None
) -> tuple[Doubles, Doubles]:
    """Each user's sums, over the lists that have both values."""
    ours, theirs = np.atleast_1d(values), np.atleast_1d(base)
    if not (both := ~np.isnan(ours + theirs)).all():
        ours, theirs = ours[both], theirs[both]
    if clusters is None or not np.ndim(values):
        return ours, theirs
    used = np.bincount(clusters[both]) > 0
    ours, theirs = (np.bincount(clusters[both], side).astype(float) for side in (ours, theirs))
    return ours[used], theirs[used]


def _t_test(differences: Doubles) -> float:
    from scipy.special import stdtr

    if len(differences) < 2:
        return np.nan
    if (spread := differences.std(ddof=1)) == 0:
        return float(differences[0] == 0)
    t = abs(differences.mean()) * np.sqrt(len(differences)) / spread
    return float(2 * stdtr(len(differences) - 1, -t))
