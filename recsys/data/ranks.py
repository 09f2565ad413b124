"""What a position in a slate is worth."""

import numpy as np

from recsys.base.arrays import Doubles, Offsets


def discounts(k: int) -> Doubles:
    """1 / log₂(rank + 1) for ranks 1 to k."""
    return np.asarray(1 / np.log2(np.arange(k) + 2))


def ideal_dcg(relevant: Offsets, k: int) -> Doubles:
    """The DCG of min(relevant, k) hits at the top; that of k hits where there are none."""
    return np.asarray(np.cumsum(discounts(k))[np.minimum(relevant, k) - 1])
