"""Bringing the rows of each user, or of each request, together."""

from dataclasses import replace

import numpy as np
import polars as pl

from recsys.base.arrays import Offsets, offsets_of
from recsys.base.errors import InputError
from recsys.data.ids import Ids, runs_of
from recsys.data.lists import ItemLists, group_rows
from recsys.data.requests import ANY_TIME, Requests
from recsys.io.tables.read import Table


def lists_by_key(table: Table) -> tuple[ItemLists, Offsets | slice]:
    """The table's items under its key, and the row of each entry.

    That is a slice if the rows are in order already, so that indexing a column copies nothing.
    """
    column = table.frame[table.key]
    heads, lengths = runs_of(column) or (column, None)
    key_ids, keys = table.encode(heads)
    order: Offsets | slice = slice(None)
    if (keys[1:] >= keys[:-1]).all():
        offsets = np.searchsorted(keys, np.arange(len(key_ids) + 1, dtype=np.int32))
        offsets = offsets if lengths is None else offsets_of(lengths)[offsets]
    else:
        keys = keys if lengths is None else np.repeat(keys, lengths)
        offsets, order = group_rows(keys, len(key_ids))
    item_ids, items = table.encode(table.frame["item"])
    lists = ItemLists(offsets, items[order], None, key_ids, item_ids)
    if table.key == "request":
        lists = replace(lists, requests=_requests(table, lists, order))
    return lists, order


def _requests(table: Table, lists: ItemLists, order: Offsets | slice) -> Requests:
    """Each list's user, whom one row is enough to name, and its earliest time."""
    frame, starts = table.frame, lists.offsets[:-1]
    user_ids, users = Ids(pl.Series(dtype=pl.String)), np.full(len(lists), -1, np.int32)
    if "user" in frame:
        user_ids, named = table.encode(frame["user"].drop_nulls())
        each = np.full(len(frame), -1, np.int32)
        each[frame["user"].is_not_null().to_numpy()] = named
        each = each[order]
        users = np.maximum.reduceat(each, starts)
        if len(others := np.flatnonzero((each >= 0) & (each != np.repeat(users, lists.lengths)))):
            row = lists.users[others[0]]
            raise InputError(
                f"{table.name}: the request {lists.key_ids[row]!r} has the users "
                f"{user_ids[each[others[0]]]!r} and {user_ids[users[row]]!r}; give every request "
                "an id of its own, or make one list for each user with --request-column none"
            )
    times = None
    if "timestamp" in frame:
        ticks = frame["timestamp"].to_physical().fill_null(ANY_TIME).to_numpy()
        times = np.minimum.reduceat(ticks[order], starts)
    return Requests(user_ids, users, times)
