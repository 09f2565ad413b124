"""Making room in a pool for the items nearest in meaning to the history."""

from dataclasses import replace

import numpy as np

from recsys.candidates.source import Users
from recsys.candidates.sources.text import TextNeighbours
from recsys.data.lists import ItemLists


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
