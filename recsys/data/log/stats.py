"""What a batch needs to know of a whole log."""

from dataclasses import dataclass, replace

import numpy as np

from recsys.base.arrays import Doubles, Offsets, offsets_of
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists


@dataclass(frozen=True, eq=False)
class LogStats:
    """Counts over all the lists of a log, or of a table of candidates or slates.

    The counts of batches with different users add up with `+`.
    """

    item_ids: Ids
    item_counts: Offsets
    """How many lists hold each item."""
    lists: int
    active_users: int
    """How many of the lists are not empty."""

    @classmethod
    def of(cls, lists: ItemLists) -> "LogStats":
        return cls(lists.item_ids, lists.item_counts, len(lists), lists.active_users)

    def __add__(self, other: "LogStats") -> "LogStats":
        ids = self.item_ids.union(other.item_ids)
        counts = np.pad(self.item_counts, (0, len(ids) - len(self.item_ids)))
        counts[ids.locate(other.item_ids)] += other.item_counts
        return LogStats(
            ids, counts, self.lists + other.lists, self.active_users + other.active_users
        )

    @property
    def entries(self) -> int:
        return int(self.item_counts.sum())

    @property
    def ids_in_use(self) -> Ids:
        """The items that some list holds."""
        return self.item_ids.take(np.flatnonzero(self.item_counts))

    @property
    def items_in_use(self) -> int:
        return int(np.count_nonzero(self.item_counts))

    def audience(self, items: Ids) -> Offsets:
        """How many lists hold each of these items."""
        return np.append(self.item_counts, 0)[self.item_ids.locate(items)]

    def self_information(self, items: Ids) -> Doubles:
        """−log₂(the item's users / all users), in bits. An unseen item counts as one user's."""
        return np.asarray(np.log2(max(1, self.active_users) / np.maximum(self.audience(items), 1)))

    def most_popular(self, seen: ItemLists, n: int) -> ItemLists:
        """For each list of `seen`, the n most popular items that it lacks, liked or not.

        They are scored by their share of all users.
        """
        ranking = np.argsort(-self.item_counts, kind="stable")[: self.items_in_use].astype(np.int32)
        passed_over = seen.lengths + (0 if seen.disliked is None else seen.disliked.lengths)
        offsets = offsets_of(np.minimum(n + passed_over, len(ranking)))
        items = np.empty(offsets[-1], np.int32)
        top = ItemLists(offsets, items, None, seen.key_ids, self.item_ids, requests=seen.requests)
        top = replace(top, items=ranking[top.positions]).without(seen).head(n)
        shares = (self.item_counts / max(1, self.lists)).astype(np.float32)
        return replace(top, values=shares[top.items])
