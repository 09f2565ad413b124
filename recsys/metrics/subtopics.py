"""Which subtopics, or senses of a query, each relevant item serves."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from recsys.base.arrays import Doubles, Offsets
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.data.ranks import discounts

ALPHA = 0.5
"""What a subtopic loses in worth each time it is served, as in TREC's ndeval."""


@dataclass(frozen=True, eq=False)
class Subtopics:
    """Pairs of an entry of `relevant` and a subtopic, numbered apart for each list."""

    relevant: ItemLists
    entries: Offsets
    subtopics: Offsets
    lists: Offsets
    """The list of each subtopic."""

    @classmethod
    def of_judgements(cls, relevant: ItemLists, judgements: pl.DataFrame) -> Self:
        """From the columns `key`, `item` and `subtopic`, all text."""
        held = pl.DataFrame(
            {
                "key": relevant.key_ids.text.gather(relevant.users),
                "item": relevant.item_ids.text.gather(relevant.items),
            }
        )
        pairs = held.with_row_index().join(judgements.unique(), on=("key", "item"))
        pairs = pairs.sort("index", "subtopic")
        entries = pairs["index"].to_numpy().astype(np.int64)
        return cls._of(relevant, entries, Ids.encode(pairs["subtopic"])[1].astype(np.int64))

    @classmethod
    def of_labels(cls, relevant: ItemLists, labels: ItemLists) -> Self:
        """`labels` has a list of categories for each item."""
        of_entries = labels.for_keys(relevant.item_ids).take(relevant.items)
        return cls._of(
            relevant, *(a.astype(np.int64) for a in (of_entries.users, of_entries.items))
        )

    @classmethod
    def _of(cls, relevant: ItemLists, entries: Offsets, labels: Offsets) -> Self:
        count, owners = labels.max(initial=0) + 1, relevant.users[entries].astype(np.int64)
        distinct, subtopics = np.unique(owners * count + labels, return_inverse=True)
        return cls(relevant, entries, subtopics, distinct // count)

    def recall(self, ranks: Offsets) -> Doubles:
        """`ranks` has each relevant entry's rank in its slate, or 0."""
        served = np.zeros(len(self.lists), np.bool_)
        served[self.subtopics[ranks[self.entries] > 0]] = True
        found, total = (self._by_list(lists) for lists in (self.lists[served], self.lists))
        return found / np.where(total, total, np.nan)

    def alpha_dcg(self, ranks: Offsets) -> Doubles:
        """Σ (1 − α)^(earlier items on the subtopic) / log₂(rank + 1), over the pairs shown."""
        shown = np.flatnonzero(ranks[self.entries])
        subtopics, at = self.subtopics[shown], ranks[self.entries[shown]]
        order = np.argsort(subtopics * (at.max(initial=0) + 1) + at)
        subtopics, at = subtopics[order], at[order]
        counts, most = np.bincount(subtopics), at.max(initial=0)
        earlier = np.arange(len(order)) - (np.cumsum(counts) - counts)[subtopics]
        gains = ((1 - ALPHA) ** np.arange(most))[earlier] * discounts(most)[at - 1]
        return self._by_list(self.lists[subtopics], gains)

    def ideal_ranks(self, k: int) -> Offsets:
        """Greedy, as the best order is NP-hard. ndeval gives a tie to the later id as text."""
        relevant, ranks = self.relevant, np.zeros(len(self.relevant.items), np.int64)
        starts, worth = relevant.offsets[:-1][relevant.lengths > 0], np.ones(len(self.lists))
        by_id = relevant.item_ids.text.rank("ordinal").to_numpy()[relevant.items]
        lengths = relevant.lengths[relevant.lengths > 0]
        for rank in range(1, min(k, relevant.longest) + 1):
            gains = np.bincount(self.entries, worth[self.subtopics], len(ranks)) * (ranks == 0)
            best = (gains > 0) & (gains == np.repeat(np.maximum.reduceat(gains, starts), lengths))
            best &= by_id == np.repeat(np.maximum.reduceat(by_id * best, starts), lengths)
            ranks[best] = rank
            worth[self.subtopics[best[self.entries]]] *= 1 - ALPHA
        return ranks

    def _by_list(self, lists: Offsets, values: Doubles | None = None) -> Doubles:
        return np.bincount(lists, values, len(self.relevant)).astype(np.float64)
