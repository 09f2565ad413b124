"""What is known about items apart from their events: titles, text and categories."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from recsys.base.errors import InputError
from recsys.base.progress import log
from recsys.data.ids import Ids
from recsys.data.tables.columns import ITEM, TITLE, Column
from recsys.data.tables.options import ReadOptions
from recsys.data.tables.read import Source, read_table


@dataclass(frozen=True, eq=False)
class Catalogue:
    ids: Ids
    fields: pl.DataFrame
    """A row for each id: the columns that were asked for, and `title` if there is one."""

    @classmethod
    def load(
        cls, source: Source, columns: Sequence[str] = (), options: ReadOptions | None = None
    ) -> Self:
        """An item with several rows, as in a log of orders, gets each column's commonest value."""
        wanted = {"title": TITLE.optional()} | {name: Column(name, "text") for name in columns}
        if "item" in wanted:
            raise InputError("'item' is the id column, so it cannot be text or a category too")
        table = read_table(source, [ITEM, *wanted.values()], options)
        if unnamed := table.frame["item"].null_count():
            log.warning("%s: %d rows without an item id are left out.", table.name, unnamed)
        frame = table.frame.drop_nulls("item")
        if frame["item"].n_unique() < len(frame):
            commonest = pl.exclude("item").drop_nulls().mode().sort().first()
            frame = frame.group_by("item", maintain_order=True).agg(commonest)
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
