"""From users' inputs to a dataset: one batch in memory, or many on disk."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from recsys.batches.chunks import rough_rows
from recsys.batches.dataset import Batch, Dataset, InMemory
from recsys.batches.executors import open_executor
from recsys.batches.options import StreamOptions
from recsys.batches.scratch import Scratch
from recsys.batches.sorting.on_disk import OnDisk, Ranked
from recsys.data.events import Events
from recsys.data.lists import ItemLists
from recsys.io.loading.joins import check_join
from recsys.io.loading.lists import EVENT_COLUMNS, load_histories, load_ranked, load_systems
from recsys.io.loading.options import EventOptions
from recsys.io.tables.columns import Column
from recsys.io.tables.read import Table, read_table

_PARTS_IN_MEMORY = 4


@contextmanager
def open_dataset(
    options: StreamOptions,
    ranked: Ranked | None = None,
    history: Any = None,
    truth: Any = None,
    *,
    extra: Sequence[Column] | None = None,
    whole: bool = False,
    scratch: Path | None = None,
) -> Iterator[Dataset]:
    """Large files, and any that go to a cluster, are cut into parts unless wanted `whole`.

    `options` are also `EventOptions`. With `extra` columns, if only none, each batch keeps its
    events unmerged, and batches follow the events' users. `scratch` is the default folder for
    temporary files.
    """
    assert isinstance(options, EventOptions)
    ranked = ranked or {}
    sources = [*(ranked.values() if isinstance(ranked, Mapping) else ranked), history, truth]
    if history is None:
        load_histories([history], options)  # Refuses the settings that need one.
    with open_executor(options.scheduler) as executor:
        if whole or not _should_stream(sources, options):
            batch, table = load_batch(options, ranked, history, truth, extra)
            data = replace(InMemory.of(batch, executor), by_history=extra is not None)
            yield replace(data, name=table.name, headers=table.headers) if table else data
            return
        # A command's other settings, such as frames and the client, do not travel with each task.
        reading = EventOptions(**options.model_dump(include=set(EventOptions.model_fields)))
        folder = Scratch(options.scratch or scratch, executor)
        try:
            how = (reading, options.part_rows, executor, folder)
            with closing(OnDisk.read(ranked, history, truth, extra, *how)) as on_disk:
                yield on_disk
        except BaseException:
            folder.close()
            raise
        if not folder.kept:
            folder.close()


def load_batch(
    options: EventOptions,
    ranked: Ranked,
    history: Any,
    truth: Any,
    extra: Sequence[Column] | None = None,
) -> tuple[Batch, Table | None]:
    """Everything at once, checked. With `extra` columns, also the table of events, emptied."""
    if isinstance(ranked, Mapping):
        lists = {name: load_ranked(source, options) for name, source in ranked.items()}
    else:
        lists = load_systems(ranked, options)
    if extra is None or _is_ready_made(history):
        past, held_out = load_histories([history, truth], options)
        batch, table = Batch(lists, past, held_out), None
    else:
        table = read_table(history, (*EVENT_COLUMNS, *extra), options)
        core, aside = (_selected(table.frame, columns) for columns in (EVENT_COLUMNS, extra))
        events = Events.from_table(
            replace(table, frame=core), options.min_rating, options.min_history
        )
        events.counts(past := events.lists()).report(table.name)
        batch, table = Batch(lists, past, None, events, aside), replace(table, frame=core.clear())
    for name, each in lists.items():
        check_join(each, name, batch.truth, "the held-out events", new_users=False)
        check_join(each, name, batch.history, "the events", new_users=extra is None)
    return batch, table


def _should_stream(sources: Sequence[Any], options: StreamOptions) -> bool:
    if any(map(_is_ready_made, sources)):
        return False
    rows = sum(map(rough_rows, sources))
    return rows > (_PARTS_IN_MEMORY * options.part_rows if options.scheduler is None else 0)


def _is_ready_made(source: Any) -> bool:
    return isinstance(source, ItemLists) or hasattr(source, "tocsr")


def _selected(frame: pl.DataFrame, columns: Sequence[Column]) -> pl.DataFrame:
    names = {column.name for column in columns}
    return pl.DataFrame([column for column in frame if column.name in names])
