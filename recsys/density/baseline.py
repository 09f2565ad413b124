"""The density that random lists of the same length and popularity would have."""

from functools import partial

import numpy as np

from recsys.base.arrays import Doubles, Floats, Indices, Offsets
from recsys.base.blocks import map_blocks
from recsys.base.jit import kernel
from recsys.data.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.density.gather import UNWEIGHTED

_TOP_BAND = 32


def random_density(lists: ItemLists, space: Embeddings, weights: Floats | None = None) -> Doubles:
    """Each list's expected density, were each item swapped for another about as popular.

    Items fall into bands by popularity: the top 32, the next 64, and so on. The expectation
    follows from the mean cosine between bands, so nothing is sampled.
    """
    from scipy.sparse import csr_array

    rows = space.rows_of(lists.item_ids)
    known = np.flatnonzero((rows >= 0) & (lists.item_counts > 0))
    audience = lists.item_counts[known].astype(np.float64)
    ahead = len(known) - np.searchsorted(np.sort(audience), audience, side="right")
    band = np.log2(1 + ahead / _TOP_BAND).astype(np.int32)
    mass, own = np.bincount(band, audience, 1), np.bincount(band, audience**2, 1)
    drawn = csr_array((audience.astype(np.float32), (band, rows[known])), (len(mass), len(space)))
    sums = (drawn @ space.vectors).astype(np.float64)
    # No item is paired with itself.
    between = (sums @ sums.T - np.diag(own)) / np.maximum(np.outer(mass, mass) - np.diag(own), 1)
    bands, expected = np.full(len(rows), -1, np.int32), np.empty(len(lists))
    bands[known] = band
    shares = UNWEIGHTED if weights is None else weights
    task = partial(_expect, lists.offsets, lists.items, shares, bands, between, expected)
    map_blocks(task, len(lists), len(lists.items))
    return expected


@kernel
def _expect(
    offsets: Offsets,
    items: Indices,
    weights: Floats,
    bands: Indices,
    between: Doubles,
    expected: Doubles,
    start: int,
    stop: int,
) -> None:
    # The first place is for items without a vector.
    mass, own = np.zeros(1 + len(between)), np.zeros(1 + len(between))
    for group in range(start, stop):
        for entry in range(offsets[group], offsets[group + 1]):
            place = np.uint32(1 + bands[np.uint32(items[np.uint64(entry)])])
            share = np.float64(weights[np.uint64(entry)]) if len(weights) else 1.0
            mass[place] += share
            own[place] += share * share
        total, weight, squared = 0.0, 0.0, 0.0
        for band in range(len(between)):
            ours = mass[1 + band]
            across = ours * between[band, band]
            for other in range(band):
                across += 2 * mass[1 + other] * between[band, other]
            total += ours * across - own[1 + band] * between[band, band]
            weight, squared = weight + ours, squared + own[1 + band]
        for at in range(len(mass)):
            mass[at] = own[at] = 0
        pairs = weight * weight - squared
        expected[group] = total / pairs if pairs > 1e-12 * squared else np.nan
