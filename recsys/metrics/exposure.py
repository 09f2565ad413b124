"""Which parts of the catalogue get shown."""

import numpy as np

from recsys.base.arrays import Doubles, Offsets
from recsys.data.popularity import audience, self_information
from recsys.metrics.scoring import ScoredSlates, metric


@metric()
def coverage(shown: ScoredSlates) -> float:
    """Distinct items shown / items in the catalogue."""
    return np.count_nonzero(shown.slates.item_counts) / shown.reference.catalogue_size


@metric(lower_is_better=True)
def gini(shown: ScoredSlates) -> float:
    """Of how often each item of the catalogue is shown: 0 if evenly, near 1 if only a few are."""
    counts, size = np.sort(_times_shown(shown)), shown.reference.catalogue_size
    ranks = np.arange(size - len(counts), size) + 1.0
    return float((2 * ranks - size - 1) @ counts / (size * counts.sum())) if len(counts) else np.nan


@metric()
def entropy(shown: ScoredSlates) -> float:
    """Of the share of all slots that each item gets, in nats."""
    shares = _times_shown(shown) / max(1, shown.slates.item_counts.sum())
    return float(-shares @ np.log(shares)) if len(shares) else np.nan


FROM_COUNTS = (coverage, gini, entropy)
"""These use only how often each item is shown, which adds up over parts of the users."""


@metric("history")
def long_tail(shown: ScoredSlates) -> Doubles:
    """The slate's share of items outside the most popular fifth of the training items."""
    history = shown.reference.history
    assert history is not None
    counts = np.sort(history.item_counts[history.item_counts > 0])[::-1]
    largest_in_tail = np.append(counts, 0)[-(-len(counts) // 5)]
    return shown.mean_over_slate(audience(history, shown.slates.item_ids) <= largest_in_tail)


def _times_shown(shown: ScoredSlates) -> Offsets:
    return shown.slates.item_counts[shown.slates.item_counts > 0]


@metric("history")
def novelty(shown: ScoredSlates) -> Doubles:
    """The slate's mean −log₂(the item's training users / all training users)."""
    assert shown.reference.history is not None
    return shown.mean_over_slate(self_information(shown.reference.history, shown.slates.item_ids))
