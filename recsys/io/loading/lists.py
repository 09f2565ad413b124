"""Reading a table that may hold either ranked lists or events."""

from collections.abc import Sequence
from typing import Any

from recsys.base.errors import InputError
from recsys.data.lists import ItemLists
from recsys.io.loading.event_rows import event_rows
from recsys.io.loading.events import (
    EVENT_COLUMNS,
    merged_log,
)
from recsys.io.loading.options import EventOptions
from recsys.io.loading.ranked import (
    RANKED_COLUMNS,
    rank_table,
)
from recsys.io.tables.cells import Cells
from recsys.io.tables.columns import REQUEST, Column
from recsys.io.tables.matching import match_columns
from recsys.io.tables.read import Source, opened, table_of
from recsys.io.tables.roles.find import find_roles
from recsys.io.tables.roles.ranked import may_hold_scores
from recsys.io.tables.roles.sample import Sample
from recsys.io.tables.vocabulary import header_key, words_in

Lists = ItemLists | Source

_EITHER = (REQUEST, *EVENT_COLUMNS, *(c for c in RANKED_COLUMNS[3:] if c.name != "timestamp"))


def lists_from_frame(source: Source, **settings: Any) -> ItemLists:
    """Ranked lists if the table has scores or ranks, else histories."""
    options = EventOptions(**settings)
    with opened(source, _EITHER, options) as (cells, name):
        named = match_columns(cells.headers, _EITHER, options, cells.headerless)
        roles = {column.name: places[0] for column, places in named.items()}
        columns: Sequence[Column] = EVENT_COLUMNS
        # A log may note the request or session of each event, and is still its users' histories.
        if "request" in roles and (
            options.request_column
            or ("request" in words_in(cells.headers[roles["request"]]) and "timestamp" not in roles)
        ):
            columns = (REQUEST, *columns)
        ranked = _is_ranked(cells, roles, columns, options)
        table = table_of(cells, name, RANKED_COLUMNS if ranked else columns, options)
    if ranked:
        return rank_table(table)
    rows, survey = event_rows(table, options)
    return merged_log(rows, survey, survey.settle(options), timed=True)


def _is_ranked(
    cells: Cells, roles: dict[str, int], event_columns: Sequence[Column], options: EventOptions
) -> bool:
    # A log of clicks notes the position at which each item was shown.
    logged = "timestamp" in roles and options.rank_column is None
    placed = "rank" in roles and not (logged and header_key(cells.headers[roles["rank"]]) != "rank")
    if placed or "score" in roles or ("distance" in roles and options.distance_column):
        return True
    if cells.headerless and "rating" in roles and "timestamp" not in roles:
        # Without a header, ratings show by their timestamps, and scores by their finer steps.
        third = Sample(cells).numbers(roles["rating"])
        if third is not None and options.rating_column is None:
            if (third * 2 % 1 == 0).all():
                raise InputError(
                    "with no header line, its third column could be several things; "
                    "give rating_column=3, weight_column=3, score_column=3 or rank_column=3"
                )
            return True
    found = find_roles(cells, event_columns, options)
    feedback = {column.name for column in found} - {"request", "user", "item"}
    if feedback or not may_hold_scores(cells, found):
        return False
    return any(c.name in ("score", "rank") for c in find_roles(cells, RANKED_COLUMNS, options))
