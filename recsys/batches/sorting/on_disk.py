"""A dataset that lies on disk, sorted by user, and is read one part at a time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from recsys.base.arrays import Offsets, evenly
from recsys.base.notices import collecting
from recsys.base.progress import track
from recsys.batches.dataset import CANDIDATES, Batch, Dataset
from recsys.batches.executors import Executor
from recsys.batches.scratch import Scratch
from recsys.batches.sorting.checks import check_join, count_events
from recsys.batches.sorting.partition import Partition
from recsys.batches.sorting.parts import HISTORY, TRUTH, Role, Tables
from recsys.batches.sorting.tables import SortedTable
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.data.requests import joined_ids
from recsys.io.loading.events import EVENT_COLUMNS, LATER_COLUMNS, subtopics_of, truth_columns
from recsys.io.loading.options import EventOptions
from recsys.io.loading.ranked import RANKED_COLUMNS, candidates_of, rank_table, system_name
from recsys.io.loading.survey import Scale
from recsys.io.tables.columns import SYSTEM, Column

Ranked = Mapping[str, Any] | Sequence[str]
"""Sources by name; or paths, each of which may hold several systems."""


@dataclass(frozen=True, eq=False)
class OnDisk(Dataset):
    tables: Tables
    count: int
    """The number of parts."""
    partition: Partition

    @classmethod
    def read(
        cls,
        ranked: Ranked,
        history: Any,
        truth: Any,
        extra: Sequence[Column] | None,
        reading: EventOptions,
        part_rows: int,
        executor: Executor,
        scratch: Scratch,
    ) -> Self:
        partition = Partition(executor, scratch.path, part_rows, reading)
        named = isinstance(ranked, Mapping)
        sources: dict[Role, Any] = {} if extra is None else {HISTORY: history}
        sources |= enumerate(ranked.values() if isinstance(ranked, Mapping) else ranked)
        logs = {HISTORY: history, TRUTH: truth}
        sources |= {role: log for role, log in logs.items() if log is not None}
        surveys, scales = {}, dict[Role, Scale]()
        for role, source in sources.items():
            if isinstance(role, int):
                partition.add(source, (*RANKED_COLUMNS, *([] if named else [SYSTEM.optional()])))
                continue
            columns = [*LATER_COLUMNS] if scales else event_columns(extra or ())
            if role == TRUTH:
                columns = truth_columns(columns, partition.tables[0].key == "request")
            survey = partition.add(source, columns, events=True)
            assert survey is not None
            surveys[role], scales[role] = survey, survey.settle(reading, scales.get(HISTORY))
        count = partition.finish()
        found = dict(zip(sources, partition.tables, strict=True))
        names = [table.template.name for table in partition.tables]
        for at, given in enumerate(ranked):  # Or two tables' notices would add up.
            if names.count((table := found[at]).template.name) > 1:
                found[at] = replace(table, template=replace(table.template, name=given))

        stats = {}
        for role, survey in surveys.items():
            parts = track(range(count), f"Counting {found[role].template.name}.")
            stats[role] = count_events(found[role], parts, survey, scales[role], executor)
        places = _places(ranked, found)
        for name, (at, _) in places.items():
            for role, what in ((TRUTH, "the held-out events"), (HISTORY, "the events")):
                if role in found:
                    new_users = role == HISTORY and extra is None
                    check_join((found[at], found[role]), (name, what), count, executor, new_users)
        events = found[HISTORY].template if HISTORY in found else None
        subtopics = None
        if TRUTH in found and "subtopic" in found[TRUTH].template.frame:
            subtopics = subtopics_of(found[TRUTH].read().decoded(), scales[TRUTH])
        rank = candidates_of if list(places) == [CANDIDATES] and named else rank_table
        return cls(
            executor=executor,
            stats=stats.get(HISTORY),
            ranked_stats={name: found[at].item_rows for name, (at, _) in places.items()},
            name=events.name if events else "",
            headers=events.headers if events else {},
            scratch=scratch,
            subtopics=subtopics,
            tables=Tables(
                found, places, scales, None if extra is None else [c.name for c in extra], rank
            ),
            count=count,
            partition=partition,
        )

    def parts(self, label: str) -> Iterable[Tables]:
        numbers: Iterable[int] = range(self.count)
        numbers = track(numbers, f"{label} in {self.count} parts.") if label else numbers
        parts = map(self.tables.part, numbers)
        if self.tables.extra is None:
            return parts
        return (part for part in parts if part.tables[HISTORY].runs[0].rows)

    def sample(self, most: int) -> Batch:
        keys = self._keys(0)
        return self._batch_of(self.tables, keys.take(evenly(len(keys), most)), 0)

    def histories_at(self, rows: Offsets) -> ItemLists:
        wanted, order = np.unique(rows, return_inverse=True)
        tables = replace(self.tables.only(HISTORY), extra=None)
        found = self._batch_of(tables, self._keys(HISTORY).take(wanted), HISTORY).history
        assert found is not None
        return found if np.array_equal(wanted, rows) else found.take(order)

    def close(self) -> None:
        self.partition.discard()

    def _keys(self, role: Role) -> Ids:
        """Of all its lists, in the order that they have in memory."""
        table = self.tables.tables[role]
        found = self.executor.map(_keys_of, map(table.part, range(self.count)))
        keys = joined_ids(list(found))
        in_order = table.key == "user" and keys.dtype.is_integer() == self.partition.numeric
        return Ids(keys) if in_order else Ids.encode(keys)[0]

    def _batch_of(self, tables: Tables, keys: Ids, lead: Role) -> Batch:
        with collecting():  # Notices are left to a pass over all the lists.
            return tables.batch_of(keys, lead, self.executor)


def event_columns(extra: Sequence[Column]) -> list[Column]:
    """An extra column may be one of the events' own, as in `--by rating`."""
    own = {column.name for column in EVENT_COLUMNS}
    return [*EVENT_COLUMNS, *(column for column in extra if column.name not in own)]


def _keys_of(table: SortedTable) -> pl.Series:
    return table.ids(table.key).values


def _places(
    ranked: Ranked, tables: Mapping[Role, SortedTable]
) -> dict[str, tuple[int, str | None]]:
    if isinstance(ranked, Mapping):
        return {name: (at, None) for at, name in enumerate(ranked)}
    places = {}
    for at, path in enumerate(ranked):
        within: dict[str, str | None] = {system_name(path): None}
        if "system" in tables[at].template.frame:
            each = (
                run.read_rows()["system"].unique(maintain_order=True) for run in tables[at].runs
            )
            systems = pl.concat(each).unique(maintain_order=True).fill_null("None")
            within = {name: name for name in systems} if len(systems) > 1 else within
        for name, system in within.items():
            places[f"{path}:{name}" if name in places else name] = at, system
    return places
