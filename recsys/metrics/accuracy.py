"""Accuracy at k, as trec_eval defines it. T is the user's number of held-out items."""

import numpy as np

from recsys.base.arrays import Doubles
from recsys.metrics.scoring import Showing, metric


@metric("truth")
def recall(shown: Showing) -> Doubles:
    """hits / T."""
    return shown.sum_over_hits() / shown.reference.relevant


@metric("truth")
def ndcg(shown: Showing) -> Doubles:
    """Σ 1 / log₂(rank + 1) over hits, divided by the same for min(T, k) hits at the top."""
    reference = shown.reference
    discount = 1 / np.log2(np.arange(reference.k) + 2)
    ideal: Doubles = np.cumsum(discount)[np.minimum(reference.held_out.lengths, reference.k) - 1]
    return shown.sum_over_hits(discount[shown.hit_ranks - 1]) / ideal


@metric("truth")
def mrr(shown: Showing) -> Doubles:
    """1 / the rank of the first hit."""
    return shown.sum_over_hits((_hits_so_far(shown) == 1) / shown.hit_ranks)


def _hits_so_far(shown: Showing) -> Doubles:
    """For each hit, how many its user has up to and including it."""
    users = shown.hit_users
    return np.arange(1.0, len(users) + 1) - np.searchsorted(users, users)
