"""Columns that are empty in a table's first rows, as when only its later parts have them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import polars as pl

from recsys.base.errors import InputError
from recsys.io.tables.cells import SAMPLE_ROWS, Cells
from recsys.io.tables.columns import Column
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.roles.assignment import Found, Roles
from recsys.io.tables.roles.find import find_roles


def judged_columns(cells: Cells, found: Found) -> dict[str, bool]:
    """For each header, whether the column has a role, or values that showed it to have none."""
    used = {at for places in found.values() for at in places}
    return {
        header: at in used or _filled(cells.first_rows(at)).any()
        for at, header in enumerate(cells.headers)
    }


def refuse_late_roles(
    cells: Cells,
    columns: Sequence[Column],
    options: ReadOptions,
    found: Found,
    judged: dict[str, bool],
) -> None:
    """Ask, since a file that is read in chunks cannot go back to use such a column."""
    used = {at for places in found.values() for at in places}
    for at, header in enumerate(cells.headers):
        filled = pl.Series(dtype=pl.Boolean)
        if not judged.get(header):
            with suppress(pl.exceptions.PolarsError):  # A type that polars lacks.
                filled = _filled(cells.column(at))
        if not filled.any():
            continue
        start = filled.arg_true()[0]
        rows = min(SAMPLE_ROWS, len(filled) - start)
        fetch = partial(_rows_from, cells, {at, *used}, start, rows)
        later = replace(cells, column=fetch, head=None)
        for column, places in find_roles(later, columns, options).items():
            if places != [at] or column in found or column.name.startswith("score_"):
                continue
            roles = Roles(later, columns, options, found)
            if header not in judged:
                raise InputError(
                    f"{roles.described(at)} is missing from the first records. Add it to the very "
                    f"first, if only as null, or give --{column.name}-column none to ignore it"
                )
            problem = f"is empty in the first rows, and may be the {column.name} column later on"
            raise roles.ask(at, problem, **{column.name: "that"})


def _filled(values: pl.Series) -> pl.Series:
    return (values != "").fill_null(False) if values.dtype == pl.String else values.is_not_null()


def _rows_from(cells: Cells, wanted: set[int], start: int, rows: int, at: int) -> pl.Series:
    """Other columns look empty, so that they need not be read."""
    return cells.column(at).slice(start, rows) if at in wanted else pl.Series([None] * rows)
