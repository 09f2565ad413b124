"""The jackknife of a mean over pairs, whether items or whole clusters are left out."""

import numpy as np

from recsys.base.arrays import Doubles
from recsys.base.kernels.jit import inner_kernel


@inner_kernel
def jackknife(cosines: float, pairs: float, lost: Doubles, lost_pairs: Doubles, n: int) -> float:
    """The standard error of `cosines / pairs`, from leaving out each of n units in turn.

    Unit i takes `lost[i]` of the summed cosines and `lost_pairs[i]` of the pairs with it; one that
    is in no pair does not count. `lost` is overwritten with each unit's influence, whose squares
    add up to the variance.
    """
    count, total = 0, 0.0
    for at in range(n):
        rest, counts = pairs - lost_pairs[at], lost_pairs[at] > 0
        lost[at] = (cosines - lost[at]) / rest if rest > 1e-12 * pairs else np.nan
        count, total = count + counts, total + lost[at] * counts
    mean, scale, variance = total / count, np.sqrt(1 - 1 / count), 0.0
    for at in range(n):
        lost[at] = (mean - lost[at]) * scale * (lost_pairs[at] > 0)
        variance += lost[at] * lost[at]
    return float(np.sqrt(variance))
