"""A table on disk in runs, and the parts of it that workers read."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from recsys.base.arrays import Offsets
from recsys.batches.runs import Run, joined
from recsys.data.events import Events
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.io.loading.lists import rank_table
from recsys.io.tables.read import Table

# Enough for the checks of ids to take an outline for a batch.
_OUTLINE_USERS = 100


@dataclass(frozen=True, eq=False)
class Tally:
    """What was counted over the lists of all users."""

    item_counts: Offsets
    active_users: int

    @classmethod
    def of(cls, lists: ItemLists) -> "Tally":
        return cls(lists.item_counts, lists.active_users)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.item_counts + other.item_counts, self.active_users + other.active_users)

    def onto(self, lists: ItemLists) -> ItemLists:
        """Some users' lists, in which each item is as popular as it is among all users."""
        counted = replace(lists)
        vars(counted).update(vars(self))
        return counted


@dataclass(frozen=True, eq=False)
class Spilled:
    """All of a table, or one part of its users. Every part has the item ids of the whole."""

    name: str
    headers: dict[str, str]
    runs: list[Run]
    ids: dict[str, Ids]
    item_rows: Offsets
    """How many rows of the whole table name each item."""
    min_rating: float | None = None
    min_history: int = 1
    tally: Tally | None = None
    sizes: Offsets | None = None
    """Of events, like the tally: how many users each part has."""

    @property
    def rows(self) -> int:
        return sum(run.rows for run in self.runs)

    def part(self, number: int) -> "Spilled":
        pieces = [run.piece(number) for run in self.runs]
        # An empty part keeps one piece, for the types of its columns.
        runs = [piece for piece in pieces if piece.rows] or pieces[:1]
        return replace(self, runs=runs, sizes=None)

    def outline(self) -> ItemLists:
        """Empty lists with the whole table's items and their counts, for checking ids."""
        offsets, users = np.zeros(_OUTLINE_USERS + 1, np.int64), Ids.count(_OUTLINE_USERS)
        lists = ItemLists(offsets, np.empty(0, np.int32), None, users, self.ids["item"])
        return (self.tally or Tally(self.item_rows, 0)).onto(lists)

    def users(self) -> Ids:
        return Ids.encode(joined([run.read_users()["user"] for run in self.runs]))[0]

    def table(self, only: Offsets | None = None) -> Table:
        """Each user's rows, in file order; or `only` those of the users at these sorted indices."""
        listed = [run.read_users() for run in self.runs]
        key_ids, users = Ids.encode(joined([frame["user"] for frame in listed]))
        lengths = np.concatenate([frame["rows"].to_numpy() for frame in listed])
        columns = {"user": np.repeat(users, lengths)} | {
            name: np.concatenate([run.read(name) for run in self.runs])
            for name in self.runs[0].columns
        }
        if only is not None:
            kept = np.repeat(np.isin(users, only), lengths)
            columns = {name: values[kept] for name, values in columns.items()}
            key_ids, columns["user"] = key_ids.take(only), np.searchsorted(only, columns["user"])
        coded = {"user": key_ids, "item": self.ids["item"]}
        return Table(pl.DataFrame(columns), self.name, self.headers, coded=coded)

    def ranked(self, only: Offsets | None = None) -> ItemLists:
        return rank_table(self.table(only))

    def events(self, only: Offsets | None = None) -> Events:
        """There must be some."""
        return Events.from_table(self.table(only), self.min_rating, self.min_history)

    def extra(self) -> pl.DataFrame:
        """The extra columns, for the rows of `table`."""
        return pl.concat([run.read_extra() for run in self.runs], how="diagonal_relaxed")

    def history(self, only: Offsets | None = None) -> ItemLists:
        if self.rows:
            lists = self.events(only).lists()
        else:
            lists = replace(self.ranked(), values=np.empty(0, np.float32))
        return lists if self.tally is None else self.tally.onto(lists)
