"""Items that are listed for everyone, for one user or for one request."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from recsys.base.arrays import Indices, Mask, Offsets, plain
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists, group_rows

NO_NUMBER = np.iinfo(np.int64).min


class ScopedItems:
    """A table of `item`, `user` and `request` as text, and a whole `number` such as a rank.

    A row is for its request; without one, for its user; without either, for everyone. Where lists
    are keyed by user, a row's user comes first. Nothing here runs a polars query, so it works in a
    forked server.
    """

    def __init__(self, table: pl.DataFrame) -> None:
        self.table = table

    @classmethod
    def of(cls, columns: Mapping[str, pl.Series]) -> Self:
        """Columns that are not given are empty, and rows without an item are left out."""
        named, found = columns["item"].is_not_null(), {}
        for name in ("item", "user", "request", "number"):
            kind = pl.Int64 if name == "number" else pl.String
            given = columns[name] if name in columns else pl.Series([None] * len(named), dtype=kind)
            values = given.filter(named)
            found[name] = values.cast(kind) if name == "number" else Ids(values).text
        return cls(pl.DataFrame(found))

    def __add__(self, later: Self) -> Self:
        if not (self and later):
            return self or later
        return self.of({own.name: pl.concat([own, later.table[own.name]]) for own in self.table})

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def _coded(self) -> tuple[Ids, Indices]:
        return Ids.in_order(self.table["item"])

    @property
    def item_ids(self) -> Ids:
        return self._coded[0]

    @cached_property
    def for_everyone(self) -> Indices:
        """Rows of the table."""
        return plain(np.flatnonzero(~self._has("user") & ~self._has("request")), np.int32)

    @cached_property
    def latest(self) -> int:
        """The highest number."""
        return int(self._numbers.max(initial=NO_NUMBER))

    def ids_at(self, rows: Indices) -> Ids:
        return self.item_ids.take(np.unique(self._coded[1][rows]))

    def for_lists(self, lists: ItemLists, general: bool = True) -> ItemLists:
        """Each list gets everyone's, then its user's, then its own. `times` are the numbers."""
        everyone = self.for_everyone if general else self.for_everyone[:0]
        owners = [np.repeat(np.arange(len(lists), dtype=np.int32), len(everyone))]
        rows = [np.tile(everyone, len(lists))]
        if len(self.for_everyone) < len(self):
            by_user, by_request = (
                self._users_first if lists.requests is None else self._requests_first
            )
            for own in (by_user.for_lists(lists), by_request.for_keys(lists.key_ids)):
                owners.append(own.users)
                rows.append(own.items)
        offsets, order = group_rows(np.concatenate(owners), len(lists))
        found = np.concatenate(rows)[order]
        ids, items = self.item_ids, self._coded[1][found]
        if len(items) < len(ids):  # A few lists need not look up every list's items.
            used, renumbered = np.unique(items, return_inverse=True)
            ids, items = ids.take(used), plain(renumbered, np.int32)
        listed = ItemLists(offsets, items, None, lists.key_ids, ids)
        return replace(listed, times=self._numbers[found])

    def rows_for_one(self, user: str, request: str | None) -> list[int]:
        """One list's own rows, without everyone's."""
        rows: list[int] = []
        indexes = self._users_first if request is None else self._requests_first
        for own, key in zip(indexes, (user, user if request is None else request), strict=True):
            if (at := own.key_ids.index.get(key)) is not None:
                rows += own.items[own.offsets[at] : own.offsets[at + 1]].tolist()
        return rows

    def coded(self, ids: Ids) -> tuple[Indices, Offsets]:
        """Each row's index among these ids, or -1, and its number."""
        return ids.locate(self.item_ids)[self._coded[1]], self._numbers

    @cached_property
    def _numbers(self) -> Offsets:
        numbers, given = np.full(len(self), NO_NUMBER), self._has("number")
        numbers[given] = self.table["number"].drop_nulls().to_numpy()
        return numbers

    @cached_property
    def _users_first(self) -> tuple[ItemLists, ItemLists]:
        user = self._has("user")
        return self._rows_by("user", user), self._rows_by("request", self._has("request") & ~user)

    @cached_property
    def _requests_first(self) -> tuple[ItemLists, ItemLists]:
        request = self._has("request")
        return self._rows_by("user", self._has("user") & ~request), self._rows_by(
            "request", request
        )

    def _has(self, column: str) -> Mask:
        return self.table[column].is_not_null().to_numpy()

    def _rows_by(self, column: str, chosen: Mask) -> ItemLists:
        """Lists whose items are rows of the table."""
        rows = np.flatnonzero(chosen)
        keys, owners = Ids.in_order(self.table[column].gather(rows))
        offsets, order = group_rows(owners, len(keys))
        return ItemLists(offsets, plain(rows[order], np.int32), None, keys, Ids.count(0))
