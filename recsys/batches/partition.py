"""An external sort by user, which cuts several tables into parts with the same users.

Workers store each chunk as a sorted run; the driver chooses where parts start from the runs' marks;
a part is then a slice of each run. Parts follow the order that users have in memory.
"""

import shutil
import tempfile
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from recsys.base.errors import InputError
from recsys.base.progress import track
from recsys.batches.chunks import Chunk, cut, rough_rows
from recsys.batches.counts import count_part, counted, incomplete_rows
from recsys.batches.executors import Executor, Result, Warnings, with_warnings
from recsys.batches.notes import warn
from recsys.batches.options import StreamOptions
from recsys.batches.runs import Counted, Gaps, Run, Summary, joined
from recsys.batches.spilled import Spilled
from recsys.data.events import default_threshold
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.io.loading.joins import check_join, check_share, least_users
from recsys.io.loading.lists import EVENT_COLUMNS
from recsys.io.loading.options import EventOptions
from recsys.io.tables.columns import Column
from recsys.io.tables.read import Source, Table

_PARTS_IN_MEMORY = 4
_MARKS_A_PART = 200


def should_stream(sources: Sequence[Any], options: StreamOptions) -> bool:
    """Whether to work in parts. Lists and matrices that are in memory already are not."""
    if any(isinstance(source, ItemLists) or hasattr(source, "tocsr") for source in sources):
        return False
    rows = sum(map(rough_rows, sources))
    return rows > (_PARTS_IN_MEMORY * options.part_rows if options.scheduler is None else 0)


class Scratch:
    """A temporary folder, which goes at the latest when nothing refers to it."""

    def __init__(self, parent: Path | None, workers: Executor) -> None:
        if parent is not None:
            (parent := parent.expanduser()).mkdir(parents=True, exist_ok=True)
        self.path = Path(tempfile.mkdtemp(prefix=".slatewise-", dir=parent)).absolute()
        self.close = weakref.finalize(self, _remove, self.path)
        if not all(workers.map(Path.is_dir, [self.path] * workers.slots)):
            raise InputError(
                f"the workers cannot see {self.path.parent}; "
                "give --scratch, a folder that every machine has at the same path"
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _remove(folder: Path) -> None:
    # Renamed first, so that a task that is still running after an error can add nothing.
    with suppress(OSError):
        folder = folder.rename(f"{folder}-done")
    shutil.rmtree(folder, ignore_errors=True)


class Partition:
    """`add` the tables, first the one whose order of users counts, and then `finish`."""

    def __init__(self, workers: Executor, folder: Path, rows: int, reading: EventOptions) -> None:
        self.workers, self._folder, self._rows = workers, folder, rows
        # A command's other settings, such as frames and the client, do not travel with each task.
        self._reading = EventOptions(**reading.model_dump(include=set(EventOptions.model_fields)))
        self._step = max(1, rows // _MARKS_A_PART)
        self._min_rating = reading.min_rating
        self._tables: list[Spilled] = []
        self._incomplete: dict[int, dict[str, int]] = {}
        self._said: set[str] = set()
        self._marks: list[pl.Series] = []
        self.numeric: bool | None = None
        self.count = 0

    def add(
        self,
        source: Source,
        columns: Sequence[Column],
        events: bool = False,
        extra: Sequence[Column] = (),
    ) -> None:
        """Of `events`, incomplete rows are dropped, and `extra` columns are kept aside.

        The first events are the history, and the first ratings set the threshold.
        """
        written, found, gaps = [], dict[frozenset[str], Counted](), Gaps()
        for run, summary, items in self._write(source, columns, extra if events else None):
            # Added up at once, or the driver would hold the catalogue once for every chunk.
            key = frozenset(run.columns)
            found[key] = _added(found[key], items) if key in found else items
            written.append((run, summary))
            gaps += summary.gaps
        first = written[0][1]
        names = {name for run, _ in written if run.rows for name in run.columns}
        if events:
            own = [column.name for column in EVENT_COLUMNS if column.name in first.headers]
            self._incomplete[len(self._tables)] = lacking = incomplete_rows(gaps, own)
            names = lacking.keys() - {"user"}
        # A column that is empty throughout a chunk is left out of its run.
        kept = [(run, of) for run, of in written if run.rows and run.columns.keys() >= names]
        if not kept and events:
            raise InputError(f"{first.name} has no row with {', '.join(lacking)}")
        kept = kept or written[:1]
        item_ids, counts = found[frozenset(kept[0][0].columns)]
        systems = list(dict.fromkeys(name for _, of in kept for name in of.systems))
        ids = {"item": item_ids}
        if "system" in kept[0][0].columns:
            ids["system"] = Ids(pl.Series(systems, dtype=pl.String))
        table = Spilled(first.name, first.headers, [run for run, _ in kept], ids, counts)
        if "rating" in names and self._min_rating is None:
            ratings = np.concatenate([of.ratings for _, of in kept])
            named = Table(pl.DataFrame(), table.name, table.headers)
            self._min_rating = default_threshold(ratings, named)
        if events and len(self._incomplete) == 1:
            table = replace(table, min_history=self._reading.min_history)
        self._marks += [summary.marks for _, summary in kept]
        self._tables.append(replace(table, min_rating=self._min_rating))

    def finish(self) -> list[Spilled]:
        """The tables, each of which now has `count` parts. Events are counted and reported."""
        marks, each = pl.concat(self._marks).sort(), self._rows // self._step
        bounds = marks.gather_every(each, each).unique(maintain_order=True)
        self.count = len(bounds) + 1
        for at, table in enumerate(self._tables):
            self.workers.share(*table.ids.values(), table.item_rows)
            task = partial(Run.indexed, bounds=bounds, numeric=bool(self.numeric), ids=table.ids)
            table = replace(table, runs=list(self.workers.map(task, table.runs)))
            if at in self._incomplete:
                found = self.map(count_part, table, label=f"Counting {table.name}.")
                table = counted(table, self._incomplete[at], found)
                self.workers.share(table.tally)
            self._tables[at] = table
        return self._tables

    def discard(self) -> None:
        """Free the disk of the runs."""
        for run in (run for table in self._tables for run in table.runs):
            shutil.rmtree(run.folder, ignore_errors=True)

    def parts(self, *tables: Spilled | None, label: str = "") -> Iterator[Any]:
        """For each part, a tuple with that part of each table."""
        for number in track(range(self.count), label) if label else range(self.count):
            yield tuple(table and table.part(number) for table in tables)

    def map(
        self, task: Callable[[Any], Result], *tables: Spilled | None, label: str = ""
    ) -> Iterator[Result]:
        """`task` on all `parts`. Its warnings come at the end, added up, if no pass gave them."""
        held: Warnings = []
        yield from self._holding(held, task, self.parts(*tables, label=label))
        self._said |= warn(held, unless=self._said)

    def _holding(
        self, held: Warnings, task: Callable[[Any], Result], parts: Iterator[Any]
    ) -> Iterator[Result]:
        for result, warnings in self.workers.map(partial(with_warnings, task), parts):
            held += warnings
            yield result

    def check_join(
        self, table: Spilled, name: str, other: Spilled, other_name: str, *, new_users: bool
    ) -> None:
        """As `check_join` for lists. One part whose users join well is taken as proof."""
        sizes, examples = np.zeros(3, np.int64), [list[Any](), list[Any]()]
        for found, some in self.workers.map(_overlap, self.parts(table, other)):
            sizes += found
            examples = [(old + new)[:3] for old, new in zip(examples, some, strict=True)]
            if found[2] > max(found[:2]) / 2:
                break
        else:
            ours, theirs = (Ids(pl.Series(ids, strict=False)) for ids in examples)
            if (fewer := min(sizes[:2])) >= least_users(new_users):
                check_share(sizes[2] / fewer, "user", name, ours, other_name, theirs)
        check_join(table.outline(), name, other.outline(), other_name, new_users=new_users)

    def _write(
        self, source: Source, columns: Sequence[Column], extra: Sequence[Column] | None
    ) -> Iterator[tuple[Run, Summary, Counted]]:
        copies = Path(tempfile.mkdtemp(dir=self._folder))
        chunks = cut(source, columns, self._reading, self._rows, copies)
        label = f"Sorting {Path(str(source)).name if rough_rows(source) else 'a table'} by user."
        numbered, pending = enumerate(track(chunks, label)), deque[Chunk]()

        def drawn(most: int | None) -> Iterator[tuple[int, Chunk]]:
            for number, chunk in islice(numbered, most):
                pending.append(chunk)
                yield number, chunk

        held: Warnings = []
        # The very first chunk goes alone, because the type of its users sets the order.
        for most in (1, None) if self.numeric is None else (None,):
            how = (columns, self._reading, extra, self.numeric, self._folder, self._step)
            for run, summary, items in self._holding(held, partial(_write_run, *how), drawn(most)):
                pending.popleft().discard()
                self.numeric = summary.numeric
                yield run, summary, items
        warn(held)


def _write_run(
    columns: Sequence[Column],
    reading: EventOptions,
    extra: Sequence[Column] | None,
    numeric: bool | None,
    folder: Path,
    step: int,
    numbered: tuple[int, Chunk],
) -> tuple[Run, Summary, Counted]:
    number, chunk = numbered
    return Run.write(chunk.read(columns, reading), extra, numeric, folder, step, number)


def _added(ours: Counted, theirs: Counted) -> Counted:
    ids, indices = Ids.encode(joined([ours[0].values, theirs[0].values]))
    return ids, np.bincount(indices, np.r_[ours[1], theirs[1]], len(ids)).astype(np.int64)


def _overlap(part: tuple[Spilled, Spilled]) -> tuple[list[int], list[list[Any]]]:
    ours, theirs = (table.users() for table in part)
    common = int(np.count_nonzero(theirs.locate(ours) >= 0))
    return [len(ours), len(theirs), common], [ids.values[:3].to_list() for ids in (ours, theirs)]
