"""Finding each column's role in any kind of table."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from recsys.base.errors import InputError
from recsys.io.tables.cells import Cells
from recsys.io.tables.columns import Column
from recsys.io.tables.matching import match_columns
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.roles.assignment import Found, Roles
from recsys.io.tables.roles.events import of_events
from recsys.io.tables.roles.ranked import of_ranked
from recsys.io.tables.roles.sample import is_rating_scale, is_whole
from recsys.io.tables.roles.time import find_time
from recsys.io.tables.vocabulary import header_key


def find_roles(cells: Cells, columns: Sequence[Column], options: ReadOptions) -> Found:
    """The position of each column found; several for a vector with a column per dimension."""
    found = match_columns(cells.headers, columns, options, cells.headerless)
    roles = Roles(cells, columns, options, found)
    if cells.headerless and "user" in roles.wanted and not is_trec(cells):
        _check_ids(roles)
    if "event" in roles.wanted:
        of_events(roles)
    elif "distance" in roles.wanted:
        of_ranked(roles, is_trec(cells))
    elif "user" in roles.wanted and "timestamp" in roles.wanted:
        find_time(roles)
    order = {column: at for at, column in enumerate(columns)}
    return dict(sorted(found.items(), key=lambda pair: order.get(pair[0], len(order))))


def with_vector_header(cells: Cells, columns: Sequence[Column]) -> Sequence[Column]:
    """A table's only column of lists of floats holds its vectors, whatever it is called."""
    keys = set(map(header_key, cells.headers))

    def renamed(column: Column) -> Column:
        if column.kind != "vector" or keys & set(map(header_key, (column.name, *column.spellings))):
            return column
        types = {header: cells.first_rows(at).dtype for at, header in enumerate(cells.headers)}
        lists = tuple(
            header
            for header, dtype in types.items()
            if isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_float()
        )
        return replace(column, spellings=lists) if len(lists) == 1 else column

    return [renamed(column) for column in columns]


def is_trec(cells: Cells) -> bool:
    return cells.headerless and cells.headers[1:2] in (["Q0"], ["subtopic"])


def _check_ids(roles: Roles) -> None:
    """Without a header, users and items are only taken to come first."""
    for role in ("user", "item"):
        if (at := roles.guessed(role)) is None:
            continue
        numbers = roles.sample.numbers(at)
        rated = numbers is not None and is_rating_scale(numbers) and not is_whole(numbers)
        padded = roles.sample.example(at).startswith("0")
        if rated or (roles.sample.holds_times(at) and not padded):
            raise InputError(
                f"there is no header line, and {roles.described(at)} looks like "
                f"{'ratings' if rated else 'times'}, not {role}s; add a header, or give the "
                "positions of the ids with --user-column and --item-column"
            )
