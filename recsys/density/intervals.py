"""Intervals for densities: the jackknife with a t quantile, and a floor under its error."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from recsys.base.arrays import Doubles, Floats, Offsets
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.density.statistic import measure_lists

SHORT = 10
"""With fewer independent observations than this, a 95% interval may hold far less often."""
_MOST_FREEDOM = 1_000


@dataclass(frozen=True)
class Estimates:
    """For each group: its vectors, how many independent ones they are worth, and its density."""

    n: Offsets
    effective: Offsets
    density: Doubles
    error: Doubles

    def to_frame(self) -> pl.DataFrame:
        """`n`, `density`, its 95% interval from `low` to `high`, `error` and `short`."""
        half = margin(self.error, np.where(self.effective < 3, 0, self.effective - 1))
        columns = {
            "n": self.n,
            "density": self.density,
            "low": np.maximum(self.density - half, -1),
            "high": np.minimum(self.density + half, 1),
            "error": self.error,
            "short": self.effective < SHORT,
        }
        return pl.DataFrame(columns, nan_to_null=True)


def margin(error: ArrayLike, freedom: ArrayLike) -> Doubles:
    """Half the width of a 95% t interval; NaN without a degree of freedom."""
    from scipy.special import stdtrit

    whole = np.clip(freedom, 0, _MOST_FREEDOM).astype(np.int64)
    quantiles = stdtrit(np.arange(whole.max(initial=0) + 1), 0.975)
    return np.asarray(quantiles[whole] * np.asarray(error))


def two_sided(difference: float, error: float, freedom: float) -> float:
    """The p-value of a t test. A difference as small as float32's rounding is none."""
    from scipy.special import stdtr

    return float(2 * stdtr(freedom, -max(abs(difference) - 1e-6, 0) / max(error, 1e-12)))


def welch_freedom(errors: tuple[float, float], sizes: tuple[int, int]) -> float:
    variances = np.square(errors) + 1e-30
    return float(variances.sum() ** 2 / np.sum(variances**2 / (np.array(sizes) - 1)))


def floored(error: ArrayLike, pair_variance: ArrayLike, n: ArrayLike) -> Doubles:
    """No mean over pairs varies less than it would if its n(n − 1)/2 pairs were independent.

    The jackknife can: on two tight, equal clusters all its leave-one-out values are the same.
    """
    pairs = np.maximum(np.multiply(n, np.subtract(n, 1)) / 2, 1)
    return np.asarray(np.maximum(error, np.sqrt(np.divide(pair_variance, pairs))))


def estimate(lists: ItemLists, space: Embeddings, weights: Floats | None = None) -> Estimates:
    """Every list's density and standard error, in time linear in the number of entries."""
    measured, effective, variance = measure_lists(lists, space, weights, errors=True)
    error = floored(measured.error, variance, effective)
    return Estimates(measured.n, effective, measured.density, error)
