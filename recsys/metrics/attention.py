"""How much each item is shown, which adds up over batches."""

from dataclasses import dataclass

import numpy as np

from recsys.base.arrays import Doubles, Offsets
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.data.ranks import discounts


@dataclass(frozen=True, eq=False)
class Exposure:
    ids: Ids
    slots: Offsets
    """The number of slates that hold each item."""
    attention: Doubles
    """The same with each slot weighted by its position, as NDCG weights it."""

    @classmethod
    def of(cls, slates: ItemLists) -> "Exposure":
        weights = discounts(slates.longest)[slates.positions]
        attention = np.bincount(slates.items, weights, len(slates.item_ids)).astype(np.float64)
        return cls(slates.item_ids, slates.item_counts, attention)

    def __add__(self, other: "Exposure") -> "Exposure":
        ids = self.ids.union(other.ids)
        new, theirs = (0, len(ids) - len(self.ids)), ids.locate(other.ids)
        slots, attention = np.pad(self.slots, new), np.pad(self.attention, new)
        slots[theirs] += other.slots
        attention[theirs] += other.attention
        return Exposure(ids, slots, attention)
