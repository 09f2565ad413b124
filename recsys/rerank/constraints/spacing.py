"""Spacing: items of one brand or category do not stand close together."""

from dataclasses import dataclass

import numpy as np

from recsys.base.arrays import Offsets
from recsys.data.items.catalogue import Catalogue
from recsys.data.lists import ItemLists
from recsys.rerank.constraints.constraint import EachLabel, GroupLimit


@dataclass(frozen=True)
class Spacing(EachLabel):
    apart: int

    def __str__(self) -> str:
        return f"items of one {self.column} {self.apart} ranks apart"

    @property
    def limit(self) -> GroupLimit:
        return GroupLimit(apart=self.apart)

    def broken_in(self, slates: ItemLists, catalogue: Catalogue) -> Offsets:
        labels = catalogue.labels(self.column).for_keys(slates.item_ids)
        lengths, rows = labels.lengths[slates.items], slates.users
        # A column for each of an item's labels, so that neighbours compare as whole arrays.
        padded, starts = np.append(labels.items, -1), labels.offsets[slates.items]
        columns = [
            np.where(at < lengths, padded.take(starts + at, mode="clip"), -1)
            for at in range(lengths.max(initial=0))
        ]
        broken = np.zeros(len(slates), np.bool_)
        for gap in range(1, min(self.apart, slates.longest)):
            for ours in columns:
                compared = (rows[gap:] == rows[:-gap]) & (ours[gap:] >= 0)
                for theirs in columns:
                    broken[rows[gap:][compared & (ours[gap:] == theirs[:-gap])]] = True
        return np.flatnonzero(broken)
