"""What is known about items apart from their events: titles, text and categories."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from recsys.base.arrays import Floats, offsets_of
from recsys.base.errors import InputError
from recsys.base.progress import log
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.io.tables.columns import ITEM, TITLE, Column
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.read import Source, read_table

_MOST_CATEGORIES = 1_000


@dataclass(frozen=True, eq=False)
class Catalogue:
    ids: Ids
    fields: pl.DataFrame
    """A row for each id: the columns that were asked for, and `title` if there is one."""
    _labels: dict[str, ItemLists] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def load(
        cls,
        source: "Source | Catalogue",
        columns: Sequence[str] = (),
        options: ReadOptions | None = None,
    ) -> "Catalogue":
        """An item with several rows, as in a log of orders, gets each column's commonest value."""
        if isinstance(source, Catalogue):
            if set(columns) <= set(source.fields.columns):
                return source
            source = source.fields
        table = read_table(source, item_columns(columns), options)
        if unnamed := table.frame["item"].null_count():
            log.warning("%s: %d rows without an item id are left out.", table.name, unnamed)
        frame = commonest_per("item", table.frame)
        if frame.is_empty():
            raise InputError(f"{table.name} has no items")
        return cls(Ids(frame["item"]), frame)

    def column(self, name: str, ids: Ids) -> pl.Series:
        """The column's value for each id; null for an item that is not here."""
        rows = pl.Series(self.ids.locate(ids)).replace(-1, None)
        return self.fields[name].gather(rows)

    def titles(self, ids: Ids) -> pl.Series:
        """Each item's title, or else its id."""
        return self.column("title", ids).fill_null(ids.text) if "title" in self.fields else ids.text

    def labels(self, name: str) -> ItemLists:
        """A list of labels for each item, as in `Action|Comedy`.

        Commas or semicolons separate labels too if that makes them fewer, which it does for lists
        of genres and not for brands such as "Acme, Inc.".
        """
        if name not in self._labels:
            cells = self.fields[name].str.split("|")
            options = [cells, *(self.fields[name].str.split(mark) for mark in ",;")]
            if self.fields[name].str.contains("|", literal=True).any():
                options = [cells]
            tidy = pl.element().str.strip_chars()
            options = [parts.list.eval(tidy.filter(tidy != "")).fill_null([]) for parts in options]
            lists = min(options, key=lambda parts: parts.explode().n_unique())
            label_ids, labels = Ids.encode(lists.explode().drop_nulls())
            offsets = offsets_of(lists.list.len().to_numpy())
            self._labels[name] = ItemLists(offsets, labels, None, self.ids, label_ids).distinct()
        return self._labels[name]

    def category_shares(self, name: str, ids: Ids) -> Floats:
        """(ids, categories): each item spread evenly over its categories; zeros if it has none."""
        labels = self.labels(name).for_keys(ids)
        if not 1 <= (count := len(labels.item_ids)) <= _MOST_CATEGORIES:
            raise InputError(
                f"{name!r} has {count:,} distinct labels; a category column needs from 1 to "
                f"{_MOST_CATEGORIES:,}"
            )
        shares, owners = np.zeros((len(ids), count), np.float32), labels.users
        shares[owners, labels.items] = 1 / labels.lengths[owners]
        return shares

    def category_mix(self, name: str, lists: ItemLists) -> Floats:
        """(users, categories): each list's distribution over categories; zeros if it has none."""
        mix: Floats = replace(lists, values=None).to_csr() @ self.category_shares(
            name, lists.item_ids
        )
        mix /= np.maximum(mix.sum(axis=1, keepdims=True), np.float32(1e-30))
        return mix


def commonest_per(key: str, frame: pl.DataFrame) -> pl.DataFrame:
    """A row for each id in the column `key`, with each column's commonest value; ties go low."""
    frame = frame.drop_nulls(key)
    if frame[key].n_unique() == len(frame):
        return frame
    commonest = pl.exclude(key).drop_nulls().mode().sort().first()
    return frame.group_by(key, maintain_order=True).agg(commonest)


def item_columns(names: Sequence[str]) -> list[Column]:
    """The id, any title, and these as text."""
    if "item" in names:
        raise InputError("'item' is the id column, so it cannot be text or a category too")
    wanted = {"title": TITLE.optional()} | {name: Column(name, "text") for name in names}
    return [ITEM, *wanted.values()]


def load_catalogue(
    items: Source | Catalogue | None, columns: Sequence[str], reading: ReadOptions
) -> Catalogue | None:
    if items is None and columns:
        raise InputError(
            f"the column {columns[0]!r} needs a table of items: give --items, or items="
        )
    return None if items is None else Catalogue.load(items, columns, reading)
