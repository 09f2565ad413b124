"""What is decided once for a log of events that is read in chunks."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import polars as pl

from recsys.base.arrays import Doubles
from recsys.base.errors import InputError
from recsys.data.events import Events, default_threshold
from recsys.io.loading.lists import EVENT_COLUMNS
from recsys.io.loading.options import EventOptions
from recsys.io.tables.read import Table


@dataclass(frozen=True)
class Scale:
    columns: list[str]
    min_rating: float | None
    min_history: int


@dataclass(frozen=True)
class Survey:
    table: Table
    gaps: Counter[tuple[str, ...]]
    ratings: Doubles

    def __add__(self, other: "Survey") -> "Survey":
        return Survey(self.table, self.gaps + other.gaps, np.r_[self.ratings, other.ratings])

    @property
    def incomplete(self) -> dict[str, int]:
        columns = [each.name for each in EVENT_COLUMNS if each.name in self.table.headers]
        filled = (name for name in columns if any(name not in empty for empty in self.gaps))
        lacking = {"user": 0, "item": 0} | dict.fromkeys(filled, 0)
        for empty, rows in self.gaps.items():
            if first := next((name for name in lacking if name in empty), None):
                lacking[first] += rows
        return lacking

    def settle(self, options: EventOptions, earlier: Scale | None) -> Scale:
        least = options.min_rating if earlier is None else earlier.min_rating
        if sum(self.incomplete.values()) == self.gaps.total():
            raise InputError(f"{self.table.name} has no row with {', '.join(self.incomplete)}")
        if least is None and len(self.ratings):
            least = default_threshold(self.ratings, self.table)
        return Scale(list(self.incomplete), least, 1 if earlier else options.min_history)


def event_rows(table: Table, options: EventOptions) -> tuple[Table, Survey]:
    core = table.frame.select(each.name for each in EVENT_COLUMNS if each.name in table.frame)
    gaps = Counter({tuple[str, ...](): len(core)})
    if any(column.has_nulls() for column in core):
        patterns = core.select(pl.all().is_null()).group_by(pl.all()).len().rows()
        gaps = Counter({tuple(compress(core.columns, empty)): rows for *empty, rows in patterns})
    ratings = core["rating"].drop_nulls().to_numpy() if "rating" in core else np.empty(0)
    if len(ratings):
        ratings = np.r_[ratings[:: 1 + len(ratings) // 200], ratings.min(), ratings.max()]
    filled = [name for name in core.columns if name in ("user", "item") or core[name].count()]
    rows = replace(table, frame=table.frame.drop_nulls(filled))
    return rows, Survey(replace(table, frame=core.clear()), gaps, ratings)


def events_of(table: Table, scale: Scale) -> Events | None:
    core = table.frame.select(scale.columns)
    if core.drop_nulls().is_empty():
        return None
    return Events.from_table(replace(table, frame=core), scale.min_rating, scale.min_history)
