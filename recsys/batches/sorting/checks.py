"""What loading checks and reports in memory, over all the parts of a large table."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from recsys.base.errors import InputError
from recsys.batches.executors import Executor
from recsys.batches.sorting.tables import SortedTable
from recsys.data.ids import Ids
from recsys.data.log.events import EventCounts
from recsys.data.log.stats import LogStats
from recsys.io.loading.event_rows import events_of, no_events
from recsys.io.loading.joins import check_ids, check_share, least_users
from recsys.io.loading.survey import Scale, Survey

_ADDED = ("rows", "merged", "pairs", "disliked", "users")


def count_events(
    table: SortedTable, parts: Iterable[int], survey: Survey, scale: Scale, executor: Executor
) -> LogStats:
    """The log is reported, or refused, as it would be in memory."""
    if not len(ids := table.item_rows.item_ids):
        raise InputError(no_events(survey))
    stats, sums, longest = LogStats(ids, np.zeros(len(ids), np.int64), 0, 0), Counter[str](), []
    found = executor.outcomes(partial(_count, scale), map(table.part, parts))
    for (item_counts, added, most), _ in found:
        stats += LogStats(ids, item_counts, added["users"], added.pop("active", 0))
        sums.update(added)
        longest.append(most)
    if 0 < max(longest) < scale.min_history:
        events = events_of(table.part(int(np.argmax(longest))).read(), scale)
        events.counts(events.lists())  # Raises, and names the longest history.
    sums["rows"] += sum(survey.incomplete.values())
    EventCounts(
        **sums,
        incomplete={name: rows for name, rows in survey.incomplete.items() if rows},
        items=len(ids),
        min_rating=scale.min_rating if scale.rated else None,
        columns=table.template.headers,
        min_history=scale.min_history,
    ).report(table.template.name)
    return stats


def _count(scale: Scale, part: SortedTable) -> tuple[Any, dict[str, int], int]:
    """The items' counts, a share of the `EventCounts`, and the longest history before any goes."""
    events = events_of(part.read(), scale)
    # Unfiltered, since it is no fault if this one part has no history that is long enough.
    whole = events.unfiltered.lists()
    lists = events.lists() if scale.min_history > 1 else whole
    counts = events.unfiltered.counts(whole)
    added = {name: getattr(counts, name) for name in _ADDED} | {"active": lists.active_users}
    added["short_users"] = whole.active_users - lists.active_users
    added["short_pairs"] = len(whole.items) - len(lists.items)
    return lists.item_counts, added, whole.longest


def check_join(
    tables: tuple[SortedTable, SortedTable],
    names: tuple[str, str],
    parts: int,
    executor: Executor,
    new_users: bool,
) -> None:
    """As `check_join` for lists. One part whose ids join well is taken as proof."""
    column = "request" if {table.key for table in tables} == {"request"} else "user"
    if all(column in table.template.frame for table in tables):
        sizes, examples = np.zeros(3, np.int64), [list[Any](), list[Any]()]
        pairs = ([table.part(at) for table in tables] for at in range(parts))
        for found, some in executor.map(partial(_overlap, column), pairs):
            sizes += found
            examples = [(old + new)[:3] for old, new in zip(examples, some, strict=True)]
            if found[2] > max(found[:2]) / 2:
                break
        else:
            ours, theirs = (Ids(pl.Series(ids, strict=False)) for ids in examples)
            if (fewer := min(sizes[:2])) >= least_users(new_users):
                check_share(sizes[2] / fewer, column, names[0], ours, names[1], theirs)
    ours, theirs = (table.item_rows.item_ids for table in tables)
    check_ids("item", names[0], ours, names[1], theirs)


def _overlap(column: str, part: list[SortedTable]) -> tuple[list[int], list[list[Any]]]:
    ours, theirs = (table.ids(column) for table in part)
    common = int(np.count_nonzero(theirs.locate(ours) >= 0))
    return [len(ours), len(theirs), common], [ids.values[:3].to_list() for ids in (ours, theirs)]
