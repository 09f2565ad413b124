"""From the same part of each sorted table to a batch."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from recsys.batches.dataset import Batch
from recsys.batches.executors import Executor
from recsys.batches.sorting.tables import SortedTable
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.io.loading.event_rows import events_of
from recsys.io.loading.events import of_users, truth_for
from recsys.io.loading.survey import Scale
from recsys.io.tables.read import Table

HISTORY, TRUTH = "history", "truth"
Role = int | str
"""The number of a ranked table, `HISTORY` or `TRUTH`."""


@dataclass(frozen=True, eq=False)
class Tables:
    """A job's tables, or one part of each."""

    tables: Mapping[Role, SortedTable]
    places: Mapping[str, tuple[int, str | None]]
    """The table that each ranked list is in, and its system there if the table holds several."""
    scales: Mapping[Role, Scale]
    extra: Sequence[str] | None
    rank: Callable[[Table], ItemLists]

    def part(self, number: int) -> Self:
        return replace(self, tables={at: table.part(number) for at, table in self.tables.items()})

    def only(self, role: Role) -> Self:
        places = {name: place for name, place in self.places.items() if place[0] == role}
        return replace(self, tables={role: self.tables[role]}, places=places)

    def load(self) -> Batch:
        return self._batch((role, table.read()) for role, table in self.tables.items())

    def batch_of(self, keys: Ids, lead: Role, executor: Executor) -> Batch:
        """These lists of the table `lead`, with their rows in the others, or their users' rows."""
        own, users = self.tables[lead].rows_of(keys, executor), keys
        if own.key == "request" and "user" in own.frame:
            users = Ids(own.frame["user"].drop_nulls().unique())

        def rows(table: SortedTable) -> Table:
            return table.rows_of(keys if table.key == own.key else users, executor)

        return self._batch((at, own if at == lead else rows(of)) for at, of in self.tables.items())

    def _batch(self, tables: Iterable[tuple[Role, Table]]) -> Batch:
        """Tables are drawn one by one, so that only one is held beside the lists."""
        ranked, batch = dict[str, ItemLists](), Batch({})
        for role, table in tables:
            if isinstance(role, int):
                ranked |= self._ranked(role, table)
                continue
            events = events_of(table, self.scales[role])
            lists = events.lists()
            if role == TRUTH:
                batch = replace(batch, truth=lists)
            elif self.extra is None:
                timed = any(each.requests is not None for each in ranked.values())
                batch = replace(batch, history=replace(lists, unmerged=events) if timed else lists)
            else:
                extra = pl.DataFrame([each for each in table.frame if each.name in self.extra])
                batch = replace(batch, history=lists, events=events, extra=extra)
        past, truth = batch.history, batch.truth
        if truth is not None:
            if past is not None and self.scales[HISTORY].min_history > 1:
                truth = of_users(truth, past.key_ids.take(past.lengths.nonzero()[0]))
            has_users = "user" in self.tables[0].template.frame
            truth = truth_for(truth, Batch(ranked).empty_lists, has_users)
        return replace(batch, ranked={name: ranked[name] for name in self.places}, truth=truth)

    def _ranked(self, number: int, table: Table) -> dict[str, ItemLists]:
        def rows(system: str | None) -> pl.DataFrame:
            return table.frame if system is None else table.frame.filter(systems == system)

        systems = pl.col("system").fill_null("None")
        return {
            name: self.rank(replace(table, frame=rows(system)))
            for name, (at, system) in self.places.items()
            if at == number
        }
