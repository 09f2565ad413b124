"""How many users like each item."""

import numpy as np

from recsys.base.arrays import Doubles, Offsets
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists


def audience(history: ItemLists, items: Ids) -> Offsets:
    """The number of users whose history holds each of these items."""
    return np.append(history.item_counts, 0)[history.item_ids.locate(items)]


def self_information(history: ItemLists, items: Ids) -> Doubles:
    """−log₂(the item's users / all users), in bits. An unseen item counts as one user's."""
    users = max(1, history.active_users)
    return np.asarray(np.log2(users / np.maximum(audience(history, items), 1)))
