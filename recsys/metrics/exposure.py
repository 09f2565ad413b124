"""Which parts of the catalogue get shown."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from recsys.base.arrays import Doubles
from recsys.metrics.attention import Exposure
from recsys.metrics.scoring import Reference, ScoredSlates, exposure_metric, metric


@exposure_metric()
def coverage(exposure: Exposure, reference: Reference) -> float:
    """Distinct items shown / items in the catalogue."""
    return int(np.count_nonzero(exposure.slots)) / reference.catalogue_size


@exposure_metric(lower_is_better=True)
def gini(exposure: Exposure, reference: Reference) -> float:
    """Of how often each item of the catalogue is shown: 0 if evenly, near 1 if only a few are."""
    return gini_index(exposure.slots, reference.catalogue_size)


def gini_index(amounts: NDArray[Any], size: int) -> float:
    """Over `size` holders, of whom those not listed have nothing."""
    held = np.sort(amounts[amounts > 0])
    ranks = np.arange(size - len(held), size) + 1.0
    return float((2 * ranks - size - 1) @ held / (size * held.sum())) if len(held) else np.nan


@exposure_metric()
def entropy(exposure: Exposure, _: Reference) -> float:
    """Of the share of all slots that each item gets, in nats."""
    shares = exposure.slots[exposure.slots > 0] / max(1, exposure.slots.sum())
    return float(-shares @ np.log(shares)) if len(shares) else np.nan


@metric("history")
def long_tail(shown: ScoredSlates) -> Doubles:
    """The slate's share of items outside the most popular fifth of the training items."""
    stats = shown.reference.stats
    counts = np.sort(stats.item_counts[stats.item_counts > 0])[::-1]
    largest_in_tail = np.append(counts, 0)[-(-len(counts) // 5)]
    return shown.mean_over_slate(stats.audience(shown.slates.item_ids) <= largest_in_tail)


@metric("history")
def novelty(shown: ScoredSlates) -> Doubles:
    """The slate's mean −log₂(the item's training users / all training users)."""
    return shown.mean_over_slate(shown.reference.stats.self_information(shown.slates.item_ids))
