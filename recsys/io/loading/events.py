"""Reading logs of events: histories, and the held-out items that slates are scored on."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from pathlib import Path

import numpy as np
import polars as pl

from recsys.base.arrays import Offsets, offsets_of
from recsys.base.errors import InputError
from recsys.base.notices import collecting
from recsys.data.events import Events
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.data.requests import ANY_TIME
from recsys.io.loading.event_rows import event_rows, no_events, whole_log
from recsys.io.loading.joins import check_join
from recsys.io.loading.options import EventOptions
from recsys.io.loading.stacking import stack_events
from recsys.io.loading.survey import Scale
from recsys.io.tables.columns import (
    ANY_REQUEST,
    EVENT,
    ITEM,
    RATING,
    RELEVANCE,
    SUBTOPIC,
    TIMESTAMP,
    USER,
    WEIGHT,
    Column,
)
from recsys.io.tables.matching import match_columns
from recsys.io.tables.read import Source, Table, opened, read_table, table_of
from recsys.io.tables.roles.find import is_trec

EVENT_COLUMNS = (
    *(USER, ITEM),
    *(column.optional() for column in (RATING, TIMESTAMP, WEIGHT, RELEVANCE, EVENT)),
)
# Held-out tables often list only users and items, whatever the flags name in the events.
LATER_COLUMNS = tuple(replace(column, flag_binds=False) for column in EVENT_COLUMNS)
REQUEST_TRUTH_COLUMNS = (ANY_REQUEST, *LATER_COLUMNS)


def read_events(table: Table, options: EventOptions) -> tuple[Events, pl.DataFrame]:
    """A whole table as events, and the frame whose rows their `source_rows` are."""
    rows, survey = event_rows(table, options)
    return whole_log(rows, survey, survey.settle(options)), rows.frame


def load_events(sources: Sequence[Source], options: EventOptions) -> tuple[Events, Offsets]:
    """Several tables as one log, and the number of the table that each event came from."""
    tables, surveys = list[Table](), []
    for source in sources:
        table = read_table(source, LATER_COLUMNS if tables else EVENT_COLUMNS, options)
        rows, survey = event_rows(table, options)
        if rows.frame.is_empty():
            raise InputError(no_events(survey))
        tables.append(rows)
        surveys.append(survey)
    survey = reduce(add, surveys)
    events = whole_log(stack_events(tables), survey, survey.settle(options))
    starts = offsets_of([len(table.frame) for table in tables])
    origins = np.searchsorted(starts, events.source_rows, side="right") - 1
    for at, table in enumerate(tables[1:], 1):
        first, later = (events.where(origins == origin).log for origin in (0, at))
        check_join(later, table.name, first, tables[0].name, new_users=False)
    return events, origins


def load_histories(
    sources: Sequence[ItemLists | Source | None],
    options: EventOptions,
    lists: ItemLists | None = None,
) -> list[ItemLists | None]:
    """Each source as merged lists. The first with ratings sets the threshold for the others.

    The first source is the history. Later ones are held out: they lose the users whom it sets
    aside, and are keyed by request if `lists`, the candidates or slates, are.
    """
    loaded: list[ItemLists | None] = []
    scale: Scale | None = None
    for source in sources:
        ready = source is None or isinstance(source, ItemLists) or hasattr(source, "tocsr")
        if ready and not loaded and options.min_history > 1:
            raise InputError("--min-history needs the events, as a file or a frame")
        if source is None:
            loaded.append(None)
        elif isinstance(source, ItemLists):
            loaded.append(_as_history(source))
        elif ready:
            loaded.append(ItemLists.from_csr(source))
        else:
            columns = EVENT_COLUMNS if scale is None else LATER_COLUMNS
            table = read_table(source, _keyed_like(lists if loaded else None, columns), options)
            timed = not loaded and lists is not None and _has_times(lists)
            merged, scale = merge_table(table, options, scale, timed)
            loaded.append(merged)
    history, *later = loaded
    if options.min_history > 1 and history is not None:
        kept = history.key_ids.take(np.flatnonzero(history.lengths))
        later = [truth and of_users(truth, kept) for truth in later]
    if lists is not None:
        later = [truth and truth_for(truth, lists) for truth in later]
    return [history, *later]


def load_history(source: ItemLists | Source, options: EventOptions) -> ItemLists:
    (history,) = load_histories([source], options)
    assert history is not None
    return history


def merge_table(
    table: Table, options: EventOptions, history: Scale | None = None, timed: bool = False
) -> tuple[ItemLists, Scale]:
    """A whole table as merged lists, with a report of what became of its rows.

    For `timed` requests, the lists keep their events, to be merged again up to each one's time.
    """
    rows, survey = event_rows(table, options)
    scale = survey.settle(options, history)
    events = whole_log(rows, survey, scale)
    lists = events.lists()
    events.counts(lists).report(table.name)
    if timed and "last_time" in lists.columns:
        lists = replace(lists, unmerged=events)
    return lists, scale


def truth_for(truth: ItemLists, lists: ItemLists) -> ItemLists:
    """Where only the lists have requests, each gets its user's held-out items from its time on."""
    requests = lists.requests
    if requests is None or truth.requests is not None or not len(requests.user_ids):
        return truth
    own = truth.for_lists(replace(lists, requests=replace(requests, times=None)))
    if requests.times is not None and own.times is not None:
        asked = np.repeat(requests.times, own.lengths)
        own = own.where((own.columns.get("last_time", own.times) >= asked) | (asked == ANY_TIME))
    return replace(own, requests=requests)


def load_subtopics(
    source: ItemLists | Source | None, options: EventOptions, lists: ItemLists | None = None
) -> pl.DataFrame | None:
    """The relevant `key`, `item` and `subtopic` of judgements, as text; None with no subtopics."""
    if source is None or isinstance(source, ItemLists) or hasattr(source, "tocsr"):
        return None
    if isinstance(source, str | os.PathLike) and Path(source).expanduser().is_fifo():
        return None  # A pipe, which was emptied when the truth was read.
    columns = _keyed_like(lists, (*LATER_COLUMNS, SUBTOPIC))
    # Reading the truth has given the notices already.
    with collecting(), opened(source, columns, options) as (cells, name):
        places = match_columns(cells.headers, columns, options, cells.headerless).get(SUBTOPIC)
        # In plain qrels, the second column is a constant.
        if not places or (is_trec(cells) and cells.column(1).is_in(["0", "Q0"]).all()):
            return None
        table = table_of(cells, name, columns, options)
        frame = event_rows(table, options)[0].frame.drop_nulls("subtopic")
    for name in {"relevance", "weight"}.intersection(frame.columns):
        frame = frame.filter(pl.col(name) > 0)
    if "relevance" in frame and options.min_rating is not None:
        frame = frame.filter(pl.col("relevance") >= options.min_rating)
    names = {"key": table.key, "item": "item", "subtopic": "subtopic"}
    texts = pl.DataFrame({name: Ids(frame[column]).text for name, column in names.items()})
    return texts.unique(maintain_order=True)


def _keyed_like(lists: ItemLists | None, columns: Sequence[Column]) -> Sequence[Column]:
    return columns if lists is None or lists.requests is None else (ANY_REQUEST, *columns)


def _has_times(lists: ItemLists) -> bool:
    return lists.requests is not None and lists.requests.times is not None


def _as_history(lists: ItemLists) -> ItemLists:
    """Lists that were made with scores of 0 and 1 say no and yes."""
    lists = lists.as_given()
    if (values := lists.values) is not None and values.min(initial=1) == 0:
        return lists.split_by_liking(values > 0) if np.isin(values, (0, 1)).all() else lists
    return lists


def of_users(truth: ItemLists, users: Ids) -> ItemLists:
    if (requests := truth.requests) is None:
        return truth.among(users)
    # A request with no user has no history to fall short.
    kept = np.append(users.locate(requests.user_ids) >= 0, True)
    return truth.take(np.flatnonzero(kept[requests.users]))
