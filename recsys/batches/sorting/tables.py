"""A table on disk in runs, and the parts of it that workers read."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from recsys.batches.sorting.runs import Run
from recsys.data.ids import Ids
from recsys.data.requests import joined_ids
from recsys.data.stats import LogStats
from recsys.io.tables.read import Table


@dataclass(frozen=True, eq=False)
class SortedTable:
    """All of a table, or one part of its users. Every part has the item ids of the whole."""

    template: Table
    """The table with no rows."""
    runs: list[Run]
    item_rows: LogStats
    """How many rows of the whole table name each item."""

    @property
    def key(self) -> str:
        """The column that keys its lists."""
        return self.template.key

    def part(self, number: int) -> Self:
        pieces = [run.piece(number) for run in self.runs]
        # An empty part keeps one piece, for the types of its columns.
        return replace(self, runs=[piece for piece in pieces if piece.rows] or pieces[:1])

    def ids(self, column: str) -> Ids:
        """Its distinct users or requests."""
        if self.key == "user":
            found = [run.read_owners()["owner"] for run in self.runs]
        else:
            scans = (run.scan_rows().select(column).drop_nulls().unique() for run in self.runs)
            found = [scan.collect().to_series() for scan in scans]
        return Ids.encode(joined_ids(found))[0]

    def read(self) -> Table:
        """Each list's rows are in file order."""
        frame = pl.concat([run.read_rows() for run in self.runs], how="diagonal_relaxed")
        coded = {"item": self.item_rows.item_ids}
        if self.key == "user":
            listed = [run.read_owners() for run in self.runs]
            coded["user"], users = Ids.encode(joined_ids([each["owner"] for each in listed]))
            lengths = np.concatenate([each["rows"].to_numpy() for each in listed])
            frame = frame.with_columns(user=pl.Series(np.repeat(users, lengths)))
        return replace(self.template, frame=frame.select(self.template.frame.columns), coded=coded)

    def rows_of(self, keys: Ids) -> pl.DataFrame:
        """The rows of these lists, for `table_of`."""
        table = self.read()
        own, codes = table.encode(table.frame[self.key])
        wanted = np.flatnonzero((keys.locate(own) >= 0)[codes])
        return table.frame[wanted].with_columns(own.values.gather(codes[wanted]).alias(self.key))

    def table_of(self, rows: list[pl.DataFrame]) -> Table:
        frame = pl.concat(rows, how="vertical_relaxed", rechunk=True)
        return replace(self.template, frame=frame, coded={"item": self.item_rows.item_ids})
