"""Which items are pinned for which users, without a join, which one request cannot afford."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recsys.base.arrays import Indices, Mask, Offsets, plain
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists, group_rows


class Pins(NamedTuple):
    """Item `ids[items[i]]` belongs at `ranks[i]` in list `rows[i]`."""

    rows: Indices
    ranks: Offsets
    items: Indices
    ids: Ids

    def where(self, chosen: Mask | Offsets) -> "Pins":
        return Pins(self.rows[chosen], self.ranks[chosen], self.items[chosen], self.ids)

    def last_of_each(self, keys: NDArray[Any]) -> "Pins":
        """Of one list's pins with equal keys, only the last."""
        order = np.lexsort((keys, self.rows))
        rows, keys, kept = self.rows[order], keys[order], np.ones(len(order), np.bool_)
        kept[order[:-1]] = (rows[1:] != rows[:-1]) | (keys[1:] != keys[:-1])
        return self.where(kept)


class PinIndex:
    def __init__(self, table: pl.DataFrame) -> None:
        """`user`, `item` and `rank`; a null user means everyone."""
        self._ids, self._items = Ids.encode(table["item"])
        self._ranks, general = table["rank"].to_numpy(), table["user"].is_null().to_numpy()
        self._general = np.flatnonzero(general)
        key_ids, users = Ids.encode(table["user"].drop_nulls())
        offsets, order = group_rows(users, len(key_ids))
        # Each user's rows of the table.
        own = plain(np.flatnonzero(~general)[order], np.int32)
        self._own = ItemLists(offsets, own, None, key_ids, Ids.count(len(table)))

    def of(self, users: Ids) -> Pins:
        """A user's own pin outranks a general one."""
        rows = np.repeat(np.arange(len(users), dtype=np.int32), len(self._general))
        entries = np.tile(self._general, len(users))
        if len(self._own):
            own = self._own.for_keys(users)
            rows, entries = np.append(rows, own.users), np.append(entries, own.items)
        pins = Pins(rows, self._ranks[entries], self._items[entries], self._ids)
        pins = pins.last_of_each(pins.ranks)
        if len(pins.items) >= len(self._ids):
            return pins
        used, items = np.unique(pins.items, return_inverse=True)
        return pins._replace(items=plain(items, np.int32), ids=self._ids.take(used))
