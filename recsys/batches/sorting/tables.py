"""A table on disk in runs, and the parts of it that workers read."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from recsys.batches.executors import Executor
from recsys.batches.sorting.runs import SplitRun
from recsys.data.ids import Ids
from recsys.data.log.stats import LogStats
from recsys.data.requests import joined_ids
from recsys.io.tables.read import Table

Piece = tuple[pl.DataFrame, pl.DataFrame]
"""Of one run: some owners with their numbers of rows, and those rows."""


@dataclass(frozen=True, eq=False)
class SortedTable:
    """All of a table, or one part of its users. Every part has the item ids of the whole."""

    template: Table
    """The table with no rows."""
    runs: list[SplitRun]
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
            found = [run.read_rows()[column].drop_nulls().unique() for run in self.runs]
        return Ids.encode(joined_ids(found))[0]

    def read(self) -> Table:
        """Each list's rows are in file order."""
        owners = [run.read_owners() if self.key == "user" else pl.DataFrame() for run in self.runs]
        return self._table_of(list(zip(owners, map(SplitRun.read_rows, self.runs), strict=True)))

    def rows_of(self, keys: Ids, executor: Executor) -> Table:
        """Only the rows of these lists."""
        executor.share(keys)
        task = partial(_of_users if self.key == "user" else _of_requests, keys)
        return self._table_of(list(executor.map(task, self.runs)))

    def _table_of(self, pieces: list[Piece]) -> Table:
        frame = pl.concat([rows for _, rows in pieces], how="diagonal_relaxed", rechunk=True)
        coded = {"item": self.item_rows.item_ids}
        if self.key == "user":
            coded["user"], users = Ids.encode(joined_ids([owners["owner"] for owners, _ in pieces]))
            self.template.check_ids("user", coded["user"])
            lengths = np.concatenate([owners["rows"].to_numpy() for owners, _ in pieces])
            frame = frame.with_columns(user=pl.Series(np.repeat(users, lengths)))
        return replace(self.template, frame=frame.select(self.template.frame.columns), coded=coded)


def _of_users(users: Ids, run: SplitRun) -> Piece:
    owners = run.read_owners()
    wanted = users.locate(Ids(owners["owner"])) >= 0
    chosen = np.flatnonzero(np.repeat(wanted, owners["rows"].to_numpy()))
    return owners.filter(wanted), run.read_rows()[chosen]


def _of_requests(requests: Ids, run: SplitRun) -> Piece:
    own, codes = Ids.encode((rows := run.read_rows())["request"])
    return pl.DataFrame(), rows.filter((requests.locate(own) >= 0)[codes])
