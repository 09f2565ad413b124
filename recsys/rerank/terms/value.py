"""Expected value: the chance of a hit times what the item is worth, such as its margin."""

import numpy as np

from recsys.base.arrays import Doubles


def usual_value(values: Doubles) -> float:
    """The median size of the values that are given, so that their units do not matter."""
    sizes = np.abs(values[values != 0])
    return float(np.median(sizes)) if len(sizes) else 1.0
