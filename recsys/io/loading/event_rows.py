"""From a table of events to `Events`: first row by row, then by what the whole log shows."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from recsys.base.arrays import plain
from recsys.base.errors import InputError
from recsys.data.ids import Ids
from recsys.data.log.events import Events
from recsys.data.values import with_weights
from recsys.io.loading.grouping import lists_by_key
from recsys.io.loading.options import EventOptions
from recsys.io.loading.survey import Scale, Survey, weight_of
from recsys.io.tables.read import Table
from recsys.io.tables.vocabulary import event_weight, words_in


def event_rows(table: Table, options: EventOptions) -> tuple[Table, Survey]:
    """The rows that are events, with their types turned into weights. Other columns pass through.

    Nothing here depends on the other rows, so `table` may be a chunk of a file.
    """
    frame, incomplete, types = _without_placeholders(table, options), Counter[str](), Counter[str]()
    for name in (table.key, "item"):
        if lacking := frame[name].null_count():
            frame, incomplete[name] = frame.drop_nulls(name), lacking
    if "rating" in frame and options.unrated is not None:
        frame = frame.with_columns(pl.col("rating").replace(options.unrated, None))
    if "relevance" in frame:
        answer = pl.col("relevance")
        header = table.headers["relevance"]
        if (event_weight(header) or 0) < 0 or "not" in words_in(header):  # Such as "returned".
            answer = (answer.fill_null(0) <= 0).cast(pl.Float64)
        # Beside types of event, a flag is empty for the types that it does not concern.
        frame = frame.with_columns(answer.fill_null(1) if "event" in frame else answer)
    if "event" in frame:
        types.update(dict(frame["event"].drop_nulls().value_counts().sort("event").rows()))
        weights = {kind: w for kind in types if (w := weight_of(kind, options)) is not None}
        weight = pl.col("event").replace_strict(weights, default=1.0, return_dtype=pl.Float64)
        if len(kept := frame.filter(weight != 0)) < len(frame):
            incomplete["interaction"] = len(frame) - len(kept)
        if "weight" in frame:
            # A view has no quantity, and a refund's may have either sign.
            amount = pl.col("weight").fill_null(1).replace(0, 1)
            weight *= pl.when(weight < 0).then(amount.abs()).otherwise(amount)
        frame = kept.with_columns(weight=weight).drop("event")
    rows = replace(table, frame=frame)
    return rows, Survey.of(rows, incomplete, types)


def _without_placeholders(table: Table, options: EventOptions) -> pl.DataFrame:
    frame = table.frame
    for name in ("user", "item"):
        found = () if options.keep_ids else table.reading.placeholders.get(name, ())
        if name in frame and (missing := [*found, *options.missing_id]):
            marked = Ids(frame[name]).text.is_in(missing).fill_null(False)
            frame = frame.with_columns(pl.when(~marked).then(name).alias(name))
    return frame


def events_of(rows: Table, scale: Scale) -> Events:
    """`rows` come from `event_rows`: all of them, or all those of some users."""
    frame = rows.frame
    log, at = lists_by_key(rows)
    order = np.arange(len(frame)) if isinstance(at, slice) else at
    if "timestamp" in frame and scale.earliest is not None:
        times = frame["timestamp"].to_physical().fill_null(scale.earliest).to_numpy()[at]
        in_time = log.order_by(np.subtract(times, scale.earliest, out=np.empty(len(times))))
        log = replace(log, times=times).reordered(in_time)
        order = in_time if isinstance(at, slice) else at[in_time]
    weights = frame["weight"].fill_null(1).to_numpy()[order] if "weight" in frame else None
    if "relevance" in frame:
        grades = frame["relevance"].fill_null(0).to_numpy()[order]
        liked = (grades > 0) & (grades >= (scale.min_grade or 0))
        weights = liked * (1.0 if weights is None else weights)
        if scale.graded:
            log = replace(log, columns={"grade": plain(grades.clip(0, 1e30), np.float32)})
    return Events(
        log=log if weights is None else with_weights(log, weights),
        ratings=plain(frame["rating"].to_numpy()[order], np.float64) if scale.rated else None,
        source_rows=order,
        min_rating=scale.min_rating if scale.rated else None,
        incomplete={},
        columns=rows.headers,
        min_history=scale.min_history,
    )


def whole_log(rows: Table, survey: Survey, scale: Scale) -> Events:
    """`events_of` all the rows of a log, of which there must be some."""
    if rows.frame.is_empty():
        raise InputError(no_events(survey))
    return replace(events_of(rows, scale), incomplete=dict(survey.incomplete))


def no_events(survey: Survey) -> str:
    reasons = [f"{rows:,} rows have no {name}" for name, rows in survey.incomplete.items()]
    return f"{survey.table.name} has no complete events: {', '.join(reasons) or 'it has no rows'}"
