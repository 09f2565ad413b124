"""The taste space: item vectors whose cosine says who likes two items, and not how many do."""

import numpy as np
from scipy.sparse import csr_array

from recsys.base.arrays import Offsets
from recsys.candidates.als import ALS
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.data.log.stats import LogStats

_FACTORS = 32
_BINS = 30
_LEAST_ITEMS_IN_A_BIN = 10
_ROUNDING = 1e-4


def fit_taste(history: ItemLists, seed: int = 0) -> Embeddings:
    """ALS's item factors without popularity. An item that nobody likes has no vector."""
    return without_popularity(taste_model(history).fit(history, seed).embeddings, history)


def taste_model(history: ItemLists) -> ALS:
    """A small log gets fewer factors and a lighter penalty, or its factors would shrink to 0."""
    rank = min(history.active_users, history.items_in_use) // 4
    penalty = float(np.clip(len(history.items) ** 0.5 / 10, 0.1, 30))
    factors = int(np.clip(rank, 2, _FACTORS))
    return ALS(factors=factors, regularization=penalty, alpha=8, iterations=12)


def without_popularity(space: Embeddings, history: ItemLists | LogStats) -> Embeddings:
    """Each unit vector less the mean of those about as popular, weighted by their events.

    Items that are drawn by popularity alone then have a mean cosine of about 0. A vector that
    equals its bin's mean stays as it is, so that a collapsed space is not blown up into noise.
    """
    rows = np.flatnonzero(space.has_vector)
    if not len(rows):
        return space
    stats = history if isinstance(history, LogStats) else LogStats.of(history)
    counts = stats.audience(space.ids)[rows]
    bins = popularity_bins(counts)
    weights = counts if counts.any() else np.ones(len(rows))
    shares = (weights / np.bincount(bins, weights)[bins]).astype(np.float32)
    means = csr_array((shares, (bins, rows)), (bins.max() + 1, len(space))) @ space.vectors
    centred = space.vectors.copy()
    centred[rows] -= means[bins]
    flat = np.einsum("ij,ij->i", centred, centred) < _ROUNDING**2
    centred[flat] = space.vectors[flat]
    encoder = space.provenance.encoder
    name = "taste" if encoder == "als" else f"{encoder} without popularity"
    return Embeddings(centred, space.ids, space.provenance.model_copy(update={"encoder": name}))


def popularity_bins(counts: Offsets) -> Offsets:
    """Each item's bin, from 0 for the most popular. Bins hold about equal numbers of events.

    Equal counts share a bin, and a bin has ten liked items or more unless it is the only one.
    """
    levels, level_of, sizes = np.unique(-counts, return_inverse=True, return_counts=True)
    events, liked = np.cumsum(-levels * sizes), np.cumsum(sizes * (levels < 0))
    starts = np.zeros(len(levels), np.int64)
    events_before = liked_before = 0
    for level in range(len(levels) - 1):
        smaller_side = min(liked[level] - liked_before, liked[-1] - liked[level])
        full = (events[level] - events_before) * _BINS >= events[-1]
        if full and smaller_side >= _LEAST_ITEMS_IN_A_BIN:
            starts[level + 1], events_before, liked_before = 1, events[level], liked[level]
    return np.cumsum(starts)[level_of]
