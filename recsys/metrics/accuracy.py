"""Accuracy at k, as trec_eval defines it. T is the user's number of held-out items."""

import numpy as np

from recsys.base.arrays import Doubles
from recsys.data.ranks import discounts, ideal_dcg
from recsys.metrics.scoring import ScoredSlates, metric


@metric("truth")
def recall(shown: ScoredSlates) -> Doubles:
    """hits / T."""
    return shown.sum_over_hits() / shown.reference.relevant


@metric("truth")
def ndcg(shown: ScoredSlates) -> Doubles:
    """Σ 1 / log₂(rank + 1) over hits, divided by the same for min(T, k) hits at the top."""
    k = shown.reference.k
    dcg = shown.sum_over_hits(discounts(k)[shown.hit_ranks - 1])
    return dcg / ideal_dcg(shown.reference.held_out.lengths, k)


@metric("truth")
def mrr(shown: ScoredSlates) -> Doubles:
    """1 / the rank of the first hit."""
    return shown.sum_over_hits((_hits_so_far(shown) == 1) / shown.hit_ranks)


@metric("truth")
def precision(shown: ScoredSlates) -> Doubles:
    """hits / k, also where the slate is shorter."""
    return shown.sum_over_hits() / shown.reference.k


@metric("truth", name="map")
def average_precision(shown: ScoredSlates) -> Doubles:
    """Σ the precision at each hit, over T."""
    return shown.sum_over_hits(_hits_so_far(shown) / shown.hit_ranks) / shown.reference.relevant


@metric("truth")
def hit_rate(shown: ScoredSlates) -> Doubles:
    return np.minimum(shown.sum_over_hits(), 1.0)


@metric("truth", "history")
def serendipity(shown: ScoredSlates) -> Doubles:
    """Hits that are not among the user's k most popular unseen items, over k (Ge et al., 2010)."""
    obvious = shown.slates.shared_with(shown.reference.popular)[shown.hit_entries]
    return shown.sum_over_hits(~obvious) / shown.reference.k


@metric("truth", "propensities")
def recall_ips(shown: ScoredSlates) -> Doubles:
    """Recall in which each held-out item weighs 1 / its propensity (Yang et al., 2018)."""
    held_out, weights = shown.reference.held_out, shown.reference.inverse_propensities
    total = held_out.sum(weights(held_out))
    return shown.sum_over_hits(weights(shown.slates)[shown.hit_entries]) / np.where(total, total, 1)


@metric("truth", "propensities")
def ndcg_ips(shown: ScoredSlates) -> Doubles:
    """NDCG in which a hit's gain is 1 / its propensity."""
    reference = shown.reference
    held_out, worth = reference.held_out, np.append(discounts(reference.k), 0)
    weights = reference.inverse_propensities(held_out)
    best_first = weights[held_out.order_by(-weights)]
    ideal = held_out.sum(best_first * worth[np.minimum(held_out.positions, reference.k)])
    gains = reference.inverse_propensities(shown.slates)[shown.hit_entries]
    return shown.sum_over_hits(gains * worth[shown.hit_ranks - 1]) / np.where(ideal, ideal, 1)


def _hits_so_far(shown: ScoredSlates) -> Doubles:
    """For each hit, how many its user has up to and including it."""
    users = shown.hit_users
    return np.arange(1.0, len(users) + 1) - np.searchsorted(users, users)
