"""From files and frames to events and lists. Data is checked here, and trusted afterwards."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recsys.base.arrays import Offsets, offsets_of
from recsys.base.errors import InputError
from recsys.base.progress import log
from recsys.data.events import Events
from recsys.data.lists import ItemLists
from recsys.data.values import with_scores
from recsys.io.loading.grouping import lists_by_user
from recsys.io.loading.joins import check_join
from recsys.io.loading.options import EventOptions
from recsys.io.loading.stacking import stack_events
from recsys.io.tables.columns import (
    ITEM,
    RANK,
    RATING,
    SCORE,
    SYSTEM,
    TIMESTAMP,
    USER,
    WEIGHT,
    Column,
)
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.read import Source, Table, read_table

EVENT_COLUMNS = (USER, ITEM, *(column.optional() for column in (RATING, TIMESTAMP, WEIGHT)))
# Held-out tables often list only users and items, whatever the flags name in the events.
LATER_COLUMNS = tuple(replace(column, flag_binds=False) for column in EVENT_COLUMNS)
RANKED_COLUMNS = (USER, ITEM, SCORE.optional(), RANK.optional())

Lists = ItemLists | Source


def load_events(sources: Sequence[Source], options: EventOptions) -> tuple[Events, Offsets]:
    """Several tables as one log, and the number of the table that each event came from."""
    tables = [read_table(sources[0], EVENT_COLUMNS, options)]
    tables += [read_table(source, LATER_COLUMNS, options) for source in sources[1:]]
    events = Events.from_table(stack_events(tables), options.min_rating, options.min_history)
    starts = offsets_of([len(table.frame) for table in tables])
    origins = np.searchsorted(starts, events.source_rows, side="right") - 1
    for at, table in enumerate(tables[1:], 1):
        if not (origins == at).any():
            raise InputError(f"{table.name} has no complete events")
        first, later = (events.where(origins == origin).log for origin in (0, at))
        check_join(later, table.name, first, tables[0].name, new_users=False)
    return events, origins


def load_histories(
    sources: Sequence[Lists | None], options: EventOptions
) -> list[ItemLists | None]:
    """Each source as merged lists. The first with ratings sets the threshold for the others.

    The first source is the history. Later ones are held out, and lose the users whom it sets aside.
    """
    loaded: list[ItemLists | None] = []
    min_rating, columns = options.min_rating, EVENT_COLUMNS
    for source in sources:
        least = 1 if loaded else options.min_history
        if least > 1 and (
            source is None or isinstance(source, ItemLists) or hasattr(source, "tocsr")
        ):
            raise InputError("--min-history needs the events, as a file or a frame")
        if source is None or isinstance(source, ItemLists):
            loaded.append(None if source is None else source.as_given())
        elif hasattr(source, "tocsr"):
            loaded.append(ItemLists.from_csr(source))
        else:
            lists, threshold = _merge(read_table(source, columns, options), min_rating, least)
            columns = LATER_COLUMNS
            min_rating = min_rating if threshold is None else threshold
            loaded.append(lists)
    if options.min_history > 1 and (history := loaded[0]) is not None:
        kept = history.key_ids.take(np.flatnonzero(history.lengths))
        loaded[1:] = [lists and lists.among(kept) for lists in loaded[1:]]
    return loaded


def load_history(source: Lists, options: EventOptions) -> ItemLists:
    (history,) = load_histories([source], options)
    assert history is not None
    return history


def load_ranked(source: Lists, options: ReadOptions) -> ItemLists:
    """Candidates or slates, in the order of `rank`, else of `score`, else of the rows."""
    if isinstance(source, ItemLists):
        return source
    return rank_table(read_table(source, RANKED_COLUMNS, options))


def load_systems(paths: Sequence[str], options: ReadOptions) -> dict[str, ItemLists]:
    """Slates by name: a file's stem or, where it holds several systems, their own names."""
    systems: dict[str, ItemLists] = {}
    for path in paths:
        table = read_table(path, (*RANKED_COLUMNS, SYSTEM.optional()), options)
        parts = {system_name(path): table.frame}
        if "system" in table.frame and table.frame["system"].n_unique() > 1:
            groups = table.frame.partition_by("system", as_dict=True)
            parts = {str(system): frame for (system,), frame in groups.items()}
        for name, frame in parts.items():
            systems[f"{path}:{name}" if name in systems else name] = rank_table(
                replace(table, frame=frame)
            )
    return systems


def system_name(path: str) -> str:
    return Path(path.removesuffix(".gz")).stem


def load_lists(source: Source, options: EventOptions) -> ItemLists:
    """Ranked lists if the table has scores or ranks, else histories."""
    table = read_table(source, (*EVENT_COLUMNS, *RANKED_COLUMNS[2:]), options)
    if table.headerless and "rating" in table.frame and options.rating_column is None:
        table = _with_third_column_settled(table)
    scored = table.headers.get("score") not in (None, table.headers.get("rating"))
    if scored or "rank" in table.frame:
        return rank_table(_only(table, RANKED_COLUMNS))
    return _merge(_only(table, EVENT_COLUMNS), options.min_rating, options.min_history)[0]


def _with_third_column_settled(table: Table) -> Table:
    """Without a header, ratings show by their timestamps, and scores by their finer steps."""
    frame = table.frame
    if "timestamp" in frame:
        return table
    if ((frame["rating"] * 2) % 1 == 0).all():
        raise InputError(
            f"{table.name} has no header line, so its third column could be several things; "
            "give rating_column=3, weight_column=3, score_column=3 or rank_column=3"
        )
    headers = {"score" if name == "rating" else name: at for name, at in table.headers.items()}
    return replace(table, frame=frame.rename({"rating": "score"}), headers=headers)


def check_filled(table: Table) -> None:
    for name in {"user", "item", "rank"} & set(table.frame.columns):
        if empty := table.frame[name].null_count():
            raise InputError(f"{table.name}: {empty:,} rows have no {table.headers[name]!r}")


def rank_table(table: Table) -> ItemLists:
    check_filled(table)
    frame = table.frame
    lists, order = lists_by_user(table, frame)
    keys, descending = None, "rank" not in frame
    if "score" in frame:
        keys = frame["score"].to_numpy()[order]
        lists = with_scores(lists, keys)
    if "rank" in frame:
        keys = frame["rank"].to_numpy()[order]
    del order
    if keys is not None and not _in_order(keys, lists.offsets, descending):
        lists = lists.reordered(lists.order_by(-keys if descending else keys))
    distinct = lists.distinct()
    if repeats := len(frame) - len(distinct.items):
        log.warning(
            "%s: %d rows repeat a user's item; the best placed is kept.", table.name, repeats
        )
    return distinct


def _in_order(keys: NDArray[Any], offsets: Offsets, descending: bool) -> bool:
    """Within each list. Most files are, and then need no sorting."""
    follows = np.ones(len(keys) + 1, np.bool_)
    (np.less_equal if descending else np.greater_equal)(keys[1:], keys[:-1], out=follows[1:-1])
    follows[offsets] = True
    return bool(follows.all())


def _merge(
    table: Table, min_rating: float | None, min_history: int
) -> tuple[ItemLists, float | None]:
    events = Events.from_table(table, min_rating, min_history)
    lists = events.lists()
    events.counts(lists).report(table.name)
    return lists, events.min_rating


def _only(table: Table, columns: Sequence[Column]) -> Table:
    names = [column.name for column in columns if column.name in table.frame]
    return Table(
        table.frame.select(names), table.name, {name: table.headers[name] for name in names}
    )
