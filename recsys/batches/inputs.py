"""From users' inputs to a dataset: one batch in memory, or many on disk."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from recsys.batches.chunks import rough_rows
from recsys.batches.dataset import CANDIDATES, Batch, Dataset, InMemory
from recsys.batches.executors import Executor, open_executor
from recsys.batches.options import StreamOptions
from recsys.batches.scratch import Scratch
from recsys.batches.sorting.on_disk import OnDisk, Ranked, event_columns
from recsys.data.lists import ItemLists
from recsys.data.log.stats import LogStats
from recsys.io.loading.events import load_histories, load_with_subtopics, read_events
from recsys.io.loading.joins import check_join
from recsys.io.loading.options import EventOptions
from recsys.io.loading.ranked import load_candidates, load_ranked, load_systems
from recsys.io.tables.columns import Column
from recsys.io.tables.read import read_table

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
            yield load_whole(options, ranked, history, truth, extra, executor)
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


def load_whole(
    options: EventOptions,
    ranked: Ranked,
    history: Any,
    truth: Any,
    extra: Sequence[Column] | None = None,
    executor: Executor | None = None,
) -> InMemory:
    """Everything as one batch, checked."""
    if isinstance(ranked, Mapping):
        load = load_candidates if list(ranked) == [CANDIDATES] else load_ranked
        lists = {name: load(source, options) for name, source in ranked.items()}
    else:
        lists = load_systems(ranked, options)
    keyed = Batch(lists).empty_lists if lists and extra is None else None
    name, headers, subtopics = "the events", dict[str, str](), None
    if extra is None or _is_ready_made(history):
        (past, held_out), subtopics = load_with_subtopics([history, truth], options, keyed)
        batch = Batch(lists, past, held_out)
    else:
        table = read_table(history, event_columns(extra), options)
        (events, rows), name, headers = read_events(table, options), table.name, table.headers
        events.counts(past := events.lists()).report(name)
        batch = Batch(lists, past, None, events, _selected(rows, extra))
    for system, each in lists.items():
        check_join(each, system, batch.truth, "the held-out events", new_users=False)
        check_join(each, system, batch.history, "the events", new_users=extra is None)
    return InMemory(
        executor=executor or Executor(),
        stats=None if batch.history is None else LogStats.of(batch.history),
        ranked_stats={system: LogStats.of(each) for system, each in lists.items()},
        name=name,
        headers=headers,
        scratch=None,
        subtopics=subtopics,
        whole=batch,
        by_history=extra is not None,
    )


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
