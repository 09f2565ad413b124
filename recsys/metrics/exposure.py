"""Which parts of the catalogue get shown."""

import numpy as np

from recsys.base.arrays import Doubles
from recsys.data.popularity import self_information
from recsys.metrics.scoring import Showing, metric


@metric()
def coverage(shown: Showing) -> float:
    """Distinct items shown / items in the catalogue."""
    return np.count_nonzero(shown.slates.item_counts) / shown.reference.catalogue_size


@metric("history")
def novelty(shown: Showing) -> Doubles:
    """The slate's mean −log₂(the item's training users / all training users)."""
    assert shown.reference.history is not None
    return shown.mean_over_slate(self_information(shown.reference.history, shown.slates.item_ids))
