"""Candidates for each user."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from recsys.candidates.als import Factors
from recsys.candidates.pool import filled
from recsys.candidates.source import Training, Users
from recsys.candidates.sources.als import ALSScorer
from recsys.candidates.sources.text import TextNeighbours
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.data.policy import ShowPolicy


def recommend(factors: Factors, history: ItemLists, users: Ids, n: int) -> ItemLists:
    """The top n by ALS. A user who shares no liked item with anyone gets the popular items."""
    asked = Training(history, ShowPolicy()).users(users)
    with threadpool_limits(1, "blas"):
        return filled(ALSScorer(factors).top(asked, n), asked, n)


def mix_in_neighbours(
    candidates: ItemLists, users: Users, share: float, protected: int
) -> ItemLists:
    """Give `share` of each list to the items nearest in meaning to the user's history.

    They are spread evenly below the `protected` best candidates, with the scores found there.
    """
    wanted = min(round(share * candidates.longest), candidates.longest - protected)
    if wanted < 1 or candidates.values is None:
        return candidates
    best = TextNeighbours().fit(users.training).top(users, candidates.longest)
    kept = candidates.head(candidates.longest - wanted)
    near = best.without(kept).head(wanted)
    near = near.where(kept.lengths[near.users] > 0)
    rows = near.users
    places = protected + (near.positions + 0.5) / wanted * (kept.lengths[rows] - protected)
    entries = candidates.offsets[rows] + np.minimum(np.ceil(places), kept.lengths[rows] - 1).astype(
        int
    )
    mixed = kept.extended(replace(near, values=candidates.values[entries]))
    assert mixed.values is not None
    return mixed.reordered(mixed.order_by(-mixed.values))
