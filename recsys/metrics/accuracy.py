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
    """Σ grade / log₂(rank + 1) over hits, divided by the same for the best order at k.

    Without grades, every held-out item has the grade 1.
    """
    k, held_out = shown.reference.k, shown.reference.held_out
    if "grade" in held_out.columns:
        return _graded_ndcg(shown, held_out.columns["grade"].astype(np.float64))
    return shown.sum_over_hits(discounts(k)[shown.hit_ranks - 1]) / ideal_dcg(held_out.lengths, k)


def _graded_ndcg(shown: ScoredSlates, grades: Doubles) -> Doubles:
    held_out, k = shown.reference.held_out, shown.reference.k
    worth = np.append(discounts(k), 0)
    best_first = grades[held_out.order_by(-grades)]
    ideal = held_out.sum(best_first * worth[np.minimum(held_out.positions, k)])
    dcg = held_out.sum(grades * worth[shown.held_out_ranks - 1])
    return dcg / np.where(ideal, ideal, 1) + 0 * shown.reference.relevant


@metric("truth", "subtopics")
def alpha_ndcg(shown: ScoredSlates) -> Doubles:
    """NDCG in which a subtopic is worth half as much each time it recurs (Clarke et al., 2008)."""
    ideal = shown.reference.ideal_alpha_dcg
    dcg = shown.reference.subtopics.alpha_dcg(shown.held_out_ranks)
    return dcg / np.where(ideal, ideal, np.nan)


@metric("truth", "subtopics")
def subtopic_recall(shown: ScoredSlates) -> Doubles:
    """The share of the held-out items' subtopics that some hit serves."""
    return shown.reference.subtopics.recall(shown.held_out_ranks)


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


@metric("truth", "value")
def value(shown: ScoredSlates) -> Doubles:
    """The summed value of the hits. An item with no value counts as 0."""
    reference, slates = shown.reference, shown.slates
    assert reference.catalogue is not None
    assert reference.value is not None
    worth = np.nan_to_num(reference.catalogue.numbers(reference.value, slates.item_ids))
    return shown.sum_over_hits(worth[slates.items[shown.hit_entries]])


@metric("truth", "history")
def serendipity(shown: ScoredSlates) -> Doubles:
    """Hits that are neither repeats nor among the k most popular, over k (Ge et al., 2010)."""
    slates, reference = shown.slates, shown.reference
    obvious = slates.shared_with(reference.popular) | slates.shared_with(reference.own_history)
    return shown.sum_over_hits(~obvious[shown.hit_entries]) / shown.reference.k


@metric("truth", "propensities")
def recall_ips(shown: ScoredSlates) -> Doubles:
    """Recall in which each held-out item weighs 1 / its propensity (Yang et al., 2018)."""
    held_out, weights = shown.reference.held_out, shown.reference.inverse_propensities
    total = held_out.sum(weights(held_out))
    return shown.sum_over_hits(weights(shown.slates)[shown.hit_entries]) / np.where(total, total, 1)


@metric("truth", "propensities")
def ndcg_ips(shown: ScoredSlates) -> Doubles:
    """NDCG in which a hit's gain is 1 / its propensity."""
    return _graded_ndcg(shown, shown.reference.inverse_propensities(shown.reference.held_out))


def _hits_so_far(shown: ScoredSlates) -> Doubles:
    """For each hit, how many its user has up to and including it."""
    users = shown.hit_users
    return np.arange(1.0, len(users) + 1) - np.searchsorted(users, users)
