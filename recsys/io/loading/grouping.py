"""Bringing each user's rows of a table together."""

import numpy as np
import polars as pl

from recsys.base.arrays import Offsets, offsets_of
from recsys.data.ids import runs_of
from recsys.data.lists import ItemLists, group_rows
from recsys.io.tables.read import Table


def lists_by_user(table: Table, frame: pl.DataFrame) -> tuple[ItemLists, Offsets | slice]:
    """The items of `frame`, which is rows of `table`, and the row of each entry.

    That is a slice if the rows are in order already, so that indexing a column copies nothing.
    """
    heads, lengths = runs_of(frame["user"]) or (frame["user"], None)
    key_ids, users = table.encode(heads)
    order: Offsets | slice = slice(None)
    if (users[1:] >= users[:-1]).all():
        offsets = np.searchsorted(users, np.arange(len(key_ids) + 1, dtype=np.int32))
        offsets = offsets if lengths is None else offsets_of(lengths)[offsets]
    else:
        users = users if lengths is None else np.repeat(users, lengths)
        offsets, order = group_rows(users, len(key_ids))
    item_ids, items = table.encode(frame["item"])
    return ItemLists(offsets, items[order], None, key_ids, item_ids), order
