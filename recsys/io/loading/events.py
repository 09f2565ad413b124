"""Reading logs of events: histories, and the held-out items that slates are scored on."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
import polars as pl

from recsys.base.arrays import Offsets, offsets_of
from recsys.base.errors import InputError
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.data.log.events import Events
from recsys.data.requests import ANY_TIME, Requests
from recsys.io.loading.event_rows import event_rows, no_events, whole_log
from recsys.io.loading.joins import check_join
from recsys.io.loading.options import EventOptions
from recsys.io.loading.stacking import stack_events
from recsys.io.loading.survey import Scale, Survey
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
from recsys.io.tables.read import Source, Table, read_table

EVENT_COLUMNS = (
    *(USER, ITEM),
    *(column.optional() for column in (RATING, TIMESTAMP, WEIGHT, RELEVANCE, EVENT)),
)
# Held-out tables often list only users and items, whatever the flags name in the events.
LATER_COLUMNS = tuple(replace(column, flag_binds=False) for column in EVENT_COLUMNS)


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
    return load_with_subtopics(sources, options, lists)[0]


def load_with_subtopics(
    sources: Sequence[ItemLists | Source | None],
    options: EventOptions,
    lists: ItemLists | None = None,
) -> tuple[list[ItemLists | None], pl.DataFrame | None]:
    """`load_histories`, and any subtopics of the held-out items."""
    loaded: list[ItemLists | None] = []
    scale: Scale | None = None
    subtopics = None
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
            columns: Sequence[Column] = EVENT_COLUMNS if scale is None else LATER_COLUMNS
            if loaded:
                columns = truth_columns(columns, lists is not None and lists.requests is not None)
            rows, survey = event_rows(read_table(source, columns, options), options)
            scale = survey.settle(options, scale)
            timed = not loaded and lists is not None and _has_times(lists)
            loaded.append(merged_log(rows, survey, scale, timed))
            subtopics = subtopics_of(rows, scale)
    history, *later = loaded
    if options.min_history > 1 and history is not None:
        kept = history.key_ids.take(np.flatnonzero(history.lengths))
        later = [truth and of_users(truth, kept) for truth in later]
    if lists is not None:
        later = [truth and truth_for(truth, lists) for truth in later]
    return [history, *later], subtopics


def truth_columns(columns: Sequence[Column], by_request: bool) -> list[Column]:
    return [*[ANY_REQUEST] * by_request, *columns, SUBTOPIC]


def load_history(source: ItemLists | Source, options: EventOptions) -> ItemLists:
    (history,) = load_histories([source], options)
    assert history is not None
    return history


def merged_log(rows: Table, survey: Survey, scale: Scale, timed: bool) -> ItemLists:
    """All the rows of a log as merged lists, with a report of what became of them.

    For `timed` requests, the lists keep their events, to be merged again up to each one's time.
    """
    events = whole_log(rows, survey, scale)
    lists = events.lists()
    events.counts(lists).report(rows.name)
    return replace(lists, unmerged=events) if timed and "last_time" in lists.columns else lists


def truth_for(truth: ItemLists, lists: ItemLists, has_users: bool = False) -> ItemLists:
    """Where only the lists have requests, each gets its user's held-out items from its time on.

    If no request has a user, the truth's keys are taken to be requests, as those of qrels are.
    `has_users` says that others do, outside this batch.
    """
    requests = lists.requests
    if requests is None or truth.requests is not None:
        return truth
    if not (has_users or len(requests.user_ids)):
        nobody = np.full(len(truth), -1, np.int32)
        return replace(truth, requests=Requests(requests.user_ids, nobody, None))
    own = truth.for_lists(replace(lists, requests=replace(requests, times=None)))
    if requests.times is not None and own.times is not None:
        asked = np.repeat(requests.times, own.lengths)
        own = own.where((own.columns.get("last_time", own.times) >= asked) | (asked == ANY_TIME))
    return replace(own, requests=requests)


def subtopics_of(rows: Table, scale: Scale) -> pl.DataFrame | None:
    """The relevant `key`, `item` and `subtopic` of judgements, as text; None with no subtopics."""
    frame = rows.frame
    # In plain qrels, the second column is a constant.
    if "subtopic" not in frame or (rows.trec and frame["subtopic"].is_in(["0", "Q0"]).all()):
        return None
    frame = frame.drop_nulls("subtopic")
    for name in {"relevance", "weight"}.intersection(frame.columns):
        frame = frame.filter(pl.col(name) > 0)
    if scale.min_grade is not None:
        frame = frame.filter(pl.col("relevance") >= scale.min_grade)
    names = {"key": rows.key, "item": "item", "subtopic": "subtopic"}
    texts = pl.DataFrame({name: Ids(frame[column]).text for name, column in names.items()})
    return texts.unique(maintain_order=True)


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
