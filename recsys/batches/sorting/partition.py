"""Cutting several tables into parts with the same users.

Workers store each chunk as a sorted run; the driver chooses where parts start from the runs' marks;
a part is then a slice of each run. Parts follow the order that users have in memory.
"""

import shutil
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl

from recsys.base.errors import InputError
from recsys.base.notices import collecting, notify, summed
from recsys.base.progress import track
from recsys.batches.chunks import Chunk, cut, rough_rows
from recsys.batches.executors import Executor
from recsys.batches.sorting.runs import Run
from recsys.batches.sorting.tables import SortedTable
from recsys.data.ids import Ids
from recsys.data.log.stats import LogStats
from recsys.io.loading.event_rows import event_rows
from recsys.io.loading.options import EventOptions
from recsys.io.loading.ranked import check_filled
from recsys.io.loading.survey import Survey
from recsys.io.tables.columns import Column
from recsys.io.tables.read import Reading, Source, Table

_MARKS_A_PART = 200


@dataclass(frozen=True, eq=False)
class _Written:
    """What the driver learns of a chunk."""

    run: Run
    template: Table
    item_rows: tuple[LogStats, LogStats]
    """Of the first chunk's items, which add up with no look-up, and of any others."""
    marks: pl.Series
    numeric: bool
    survey: Survey | None


@dataclass(frozen=True, eq=False)
class _Writer:
    columns: Sequence[Column]
    reading: EventOptions
    events: bool
    folder: Path
    step: int
    owners: pl.DataFrame | None
    """The `owner` of each `request` of the earlier tables, which may name no users themselves."""
    numeric: bool | None
    """Whether owners are ordered as integers; the very first chunk decides."""
    like: Reading | None
    items: Ids | None

    def __call__(self, numbered: tuple[int, Chunk]) -> _Written:
        number, chunk = numbered
        table, survey = chunk.read(self.columns, self.reading, self.like), None
        if self.events:
            table, survey = event_rows(table, self.reading)
        else:
            check_filled(table)
        frame = table.frame
        if "request" in frame:
            owners = _owners(frame, self.owners)["owner"]
        else:
            owners, frame = frame["user"], frame.drop("user")
        numeric = owners.dtype.is_integer() if self.numeric is None else self.numeric
        run, item_rows = Run.write(frame, owners, numeric, self.folder, self.items)
        template, marks = (
            replace(table, frame=table.frame.clear()),
            run.marks(numeric, self.step, number),
        )
        return _Written(run, template, item_rows, marks, numeric, survey)


class Partition:
    """`add` the tables, first the one whose order of users counts, and then `finish`."""

    def __init__(self, executor: Executor, folder: Path, rows: int, reading: EventOptions) -> None:
        self._executor, self._folder, self._rows = executor, folder, rows
        self._reading, self._step = reading, max(1, rows // _MARKS_A_PART)
        self._marks: list[pl.Series] = []
        self._owners: pl.DataFrame | None = None
        self.tables: list[SortedTable] = []
        self._unsplit: list[list[Run]] = []
        self.numeric: bool | None = None

    def add(self, source: Source, columns: Sequence[Column], events: bool = False) -> Survey | None:
        """For `events`, returns what was found in all their chunks."""
        with collecting() as notices:
            written = self._write(source, columns, events)
            first = next(written)
            runs, (known, new), survey = [first.run], first.item_rows, first.survey
            for later in written:
                # Added up at once, or the driver would hold the catalogue once for every chunk.
                runs.append(later.run)
                known, new = known + later.item_rows[0], new + later.item_rows[1]
                survey = survey and later.survey and survey + later.survey
        for notice in summed(notices):
            notify(notice)
        item_rows = known + new
        ids = Ids.encode(item_rows.item_ids.values)[0]
        first.template.check_ids("item", ids)
        table = SortedTable(first.template, [], LogStats(ids, item_rows.audience(ids), 0, 0))
        self.tables.append(table)
        self._unsplit.append(runs)
        if table.key == "request":
            self._note_owners(table, runs)
        return survey

    def finish(self) -> int:
        """Make the tables ready to be read in parts, and return the number of parts."""
        marks, each = pl.concat(self._marks).sort(), self._rows // self._step
        bounds, numeric = marks.gather_every(each, each).unique(maintain_order=True), self.numeric
        for table, runs in zip(self.tables, self._unsplit, strict=True):
            ids = table.item_rows.item_ids
            self._executor.share(ids, table.item_rows)
            task = partial(Run.split, bounds=bounds, numeric=bool(numeric), item_ids=ids)
            for split, run in zip(self._executor.map(task, runs), runs, strict=True):
                table.runs.append(split)
                shutil.rmtree(run.folder, ignore_errors=True)
        return len(bounds) + 1

    def discard(self) -> None:
        """Free the disk of the runs."""
        for run in (run for table in self.tables for run in table.runs):
            shutil.rmtree(run.folder, ignore_errors=True)

    def _write(self, source: Source, columns: Sequence[Column], events: bool) -> Iterator[_Written]:
        copies = Path(tempfile.mkdtemp(dir=self._folder))
        chunks = cut(source, columns, self._reading, self._rows, copies)
        label = f"Sorting {Path(str(source)).name if rough_rows(source) else 'a table'} by user."
        numbered, pending = enumerate(track(chunks, label)), deque[Chunk]()

        def drawn(most: int | None) -> Iterator[tuple[int, Chunk]]:
            for number, chunk in islice(numbered, most):
                pending.append(chunk)
                yield number, chunk

        how = (columns, self._reading, events, self._folder, self._step, self._owners)
        self._executor.share(self._owners)
        # The first chunk goes alone, because the others are read as it was.
        like, items = None, None
        for most in (1, None):
            self._executor.share(items)
            writer = _Writer(*how, self.numeric, like, items)
            for written in self._executor.map(writer, drawn(most)):
                items = written.item_rows[0].item_ids
                pending.popleft().discard()
                self.numeric, like = written.numeric, written.template.reading
                self._marks.append(written.marks)
                yield written

    def _note_owners(self, table: SortedTable, runs: list[Run]) -> None:
        columns = [name for name in ("request", "user") if name in table.template.frame]
        pairs = (run.scan_rows().select(columns).unique().collect() for run in runs)
        found = [_owners(frame, self._owners) for frame in pairs]
        owners = pl.concat([*found, *([] if self._owners is None else [self._owners])]).unique()
        if len(twice := owners["request"].filter(owners["request"].is_duplicated())):
            raise InputError(
                f"{table.template.name}: the request {twice.min()!r} has rows of different users; "
                "give every request an id of its own and the same user in all its rows, or make "
                "one list for each user with --request-column none"
            )
        self._owners = owners


def _owners(frame: pl.DataFrame, known: pl.DataFrame | None) -> pl.DataFrame:
    """Each row's `request` and `owner`, as text."""
    requests = Ids(frame["request"]).text
    users = Ids(frame["user"]).text.fill_null(requests) if "user" in frame else requests
    found = pl.DataFrame({"request": requests, "owner": users})
    if known is None:
        return found
    found = found.join(known, on="request", how="left", maintain_order="left")
    return found.select("request", owner=pl.coalesce("owner_right", "owner"))
