"""A log of events in memory or in parts, and running a task on all its users, here or on Dask."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from recsys.analytics.breadth.histories import Histories
from recsys.analytics.breadth.options import BreadthOptions
from recsys.base.arrays import Offsets
from recsys.batches.executors import Executor, open_executor
from recsys.batches.partition import Partition, Scratch, should_stream
from recsys.batches.sampling import histories_at
from recsys.batches.spilled import Spilled
from recsys.data.lists import ItemLists
from recsys.io.loading.joins import check_join
from recsys.io.loading.lists import RANKED_COLUMNS, Lists, load_ranked

Task = Callable[[Histories], Any]


@dataclass(frozen=True, eq=False)
class Log:
    lists: ItemLists
    slates: ItemLists | None
    """Of a log in parts, both are outlines: the items and their counts, without users."""
    users: int
    has_titles: bool
    workers: Executor
    map: Callable[[Task, str], Iterator[Any]]
    """A task's results on blocks of users, in their order. The text names the pass."""
    take: Callable[[Offsets], ItemLists]


@contextmanager
def open_log(events: Lists, options: BreadthOptions, whole: bool) -> Iterator[Log]:
    """Large files, and any that go to a cluster, are cut into parts unless wanted `whole`."""
    with open_executor(options.scheduler) as workers:
        if whole or not should_stream([events, options.slates], options):
            yield _in_memory(events, options, workers)
        else:
            with Scratch(options.scratch, workers) as scratch:
                partition = Partition(workers, scratch.path, options.part_rows, options)
                yield _in_parts(events, options, partition)


def _in_memory(source: Lists, options: BreadthOptions, workers: Executor) -> Log:
    slates = None if options.slates is None else load_ranked(options.slates, options)
    everyone = Histories.load(source, options, slates)
    lists, titled = everyone.lists, everyone.table is not None and "title" in everyone.table
    if slates is not None:
        check_join(slates, "the slates", lists, "the events", new_users=False)
    workers.share(lists.item_ids, lists.item_counts, None if slates is None else slates.item_ids)

    def each(task: Task, label: str) -> Iterator[Any]:
        if options.scheduler is None:
            return iter([task(everyone)])
        return workers.map(task, map(everyone.block, workers.ranges(len(lists), len(lists.items))))

    return Log(lists, slates, len(lists), titled, workers, each, lists.take)


def _in_parts(source: Any, options: BreadthOptions, partition: Partition) -> Log:
    partition.add(source, options.columns(), events=True, extra=options.extra_columns())
    if options.slates is not None:
        partition.add(options.slates, RANKED_COLUMNS)
    events, slates, *_ = *partition.finish(), None
    assert events is not None and events.sizes is not None
    options.check_times(events.name, "timestamp" in events.runs[0].columns)
    if slates is not None:
        partition.check_join(slates, "the slates", events, "the events", new_users=False)

    def each(task: Task, label: str) -> Iterator[Any]:
        label = f"{label} in {partition.count} parts."
        found = partition.map(partial(_on_part, task), events, slates, label=label)
        return (result for results in found for result in results)

    shown, take = (
        None if slates is None else slates.outline(),
        partial(histories_at, partition, events),
    )
    users, titled = int(events.sizes.sum()), "title" in events.headers
    return Log(events.outline(), shown, users, titled, partition.workers, each, take)


def _on_part(task: Task, part: tuple[Spilled, Spilled | None]) -> list[Any]:
    """Nothing for a part without events."""
    table, slates = part
    shown = None if slates is None else slates.ranked()
    if not table.rows:
        return []
    assert table.tally is not None
    events = table.events()
    return [task(Histories(table.tally.onto(events.lists()), events, table.extra(), shown))]
