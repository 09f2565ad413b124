"""Candidates for each user."""

from dataclasses import replace

import numpy as np

from recsys.candidates.als import Factors
from recsys.data.best_unseen import BestUnseen
from recsys.data.embeddings import Embeddings
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists


def recommend(factors: Factors, history: ItemLists, users: Ids, n: int) -> ItemLists:
    """The top n by ALS. A user who shares no liked item with anyone gets the popular items."""
    rows = history.key_ids.locate(users)
    informed = history.count(history.item_counts[history.items] > 1) > 0
    cold = (rows < 0) | ~informed[rows]
    best = BestUnseen(history, users, n)
    queries = factors.users[rows]
    queries[cold] = 0
    best.by_product(queries, factors.items)
    best.by_popularity(cold | (best.found == 0))
    return best.lists()


def mix_in_neighbours(
    candidates: ItemLists, history: ItemLists, space: Embeddings, share: float, protected: int
) -> ItemLists:
    """Give `share` of each list to the unseen items nearest to the history's centroid in `space`.

    They are spread evenly below the `protected` best candidates, with the scores found there.
    The space's ids must begin with the history's.
    """
    wanted = min(round(share * candidates.longest), candidates.longest - protected)
    if wanted < 1 or candidates.values is None:
        return candidates
    disliked = history.disliked and replace(history.disliked, item_ids=space.ids)
    widened = replace(history, values=None, item_ids=space.ids, disliked=disliked)
    best = BestUnseen(widened, candidates.key_ids, candidates.longest)
    best.by_product(widened.for_keys(candidates.key_ids).to_csr() @ space.vectors, space.vectors)
    kept = candidates.head(candidates.longest - wanted)
    near = best.lists().without(kept).head(wanted)
    near = near.where(kept.lengths[near.users] > 0)
    users = near.users
    places = protected + (near.positions + 0.5) / wanted * (kept.lengths[users] - protected)
    entries = candidates.offsets[users] + np.minimum(
        np.ceil(places), kept.lengths[users] - 1
    ).astype(int)
    mixed = kept.extended(replace(near, values=candidates.values[entries]))
    assert mixed.values is not None
    return mixed.reordered(mixed.order_by(-mixed.values))
