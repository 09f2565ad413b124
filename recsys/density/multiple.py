"""Correcting p-values when many groups are tested at once."""

import numpy as np
from numpy.typing import ArrayLike

from recsys.base.arrays import Doubles


def holm(p_values: ArrayLike) -> Doubles:
    """Holm's (1979) adjusted p-values, in the given order. NaN is no test, and stays NaN."""
    raw = np.asarray(p_values, np.float64)
    order = np.argsort(raw)[: np.count_nonzero(~np.isnan(raw))]
    adjusted = np.full(len(raw), np.nan)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)
