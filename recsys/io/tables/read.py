"""The one reader behind every command and the Python API."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
import polars as pl

from recsys.base.arrays import Indices, plain
from recsys.base.errors import InputError
from recsys.base.progress import log
from recsys.data.ids import Ids
from recsys.io.formats.detect import read_file
from recsys.io.formats.frames import read_frame
from recsys.io.tables.cells import BadCell, Cells
from recsys.io.tables.columns import Column
from recsys.io.tables.convert import convert, stack_dimensions, undo_float_ids
from recsys.io.tables.matching import clock_beside, match_columns
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.stray_rows import without_stray_rows
from recsys.io.tables.times import with_clock


class PandasFrame(Protocol):
    """Stands for pandas.DataFrame, which is never imported."""

    @property
    def iloc(self) -> Any: ...


Source: TypeAlias = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | PandasFrame

_DIMENSION = Column("dimension", "number")


@dataclass(frozen=True)
class Table:
    """The columns that were found, under their canonical names, with rows in file order."""

    frame: pl.DataFrame
    name: str
    """What to call the table in messages."""
    headers: dict[str, str]
    """Each canonical name's header as written."""
    headerless: bool = False
    coded: dict[str, Ids] = field(default_factory=dict)
    """The ids of each column that holds their indices instead."""

    def encode(self, column: pl.Series) -> tuple[Ids, Indices]:
        """`Ids.encode` for one of the columns."""
        if column.name in self.coded:
            return self.coded[column.name], plain(column, np.int32)
        return Ids.encode(column)


def read_table(
    source: Source, columns: Sequence[Column], options: ReadOptions | None = None
) -> Table:
    """Read `columns` from a file or frame. Only blank rows are left out without a warning."""
    options = options or ReadOptions()
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    name = (path.name or str(path)) if path else "the frame"
    if path and not path.exists():
        raise InputError(f"{path}: there is no such file")
    with named_errors(name):
        cells = read_file(path, columns, options) if path else read_frame(source)
        return table_of(cells, name, columns, options)


def table_of(cells: Cells, name: str, columns: Sequence[Column], options: ReadOptions) -> Table:
    found = match_columns(cells.headers, columns, options, cells.headerless)
    cells = without_stray_rows(cells, found, name)
    frame = pl.DataFrame(
        {column.name: _read_column(cells, column, found[column], options) for column in found}
    )
    headers = {column.name: _header(cells, found[column]) for column in found}
    for key in (column.name for column in found if cells.untyped and column.kind == "id"):
        if (whole := undo_float_ids(frame[key])) is not None:
            message = "%s: every id in %r ends in .0, as pandas writes integers; it is taken off."
            log.warning(message, name, headers[key])
            frame = frame.with_columns(whole)
    return Table(_without_blank_rows(frame, cells), name, headers, cells.headerless)


@contextmanager
def named_errors(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{name}: cannot be read ({str(error).splitlines()[0]})") from error


def _read_column(
    cells: Cells, column: Column, places: list[int], options: ReadOptions
) -> pl.Series:
    try:
        if len(places) > 1:
            return stack_dimensions(
                [_read_column(cells, _DIMENSION, [at], options) for at in places]
            )
        values = convert(cells.column(places[0]), column, cells, options)
        if column.kind == "time" and (places := clock_beside(places[0], cells.headers)):
            return with_clock(values, cells.column(places[0]), options)
        return values
    except BadCell as bad:
        header = _header(cells, places)
        where = header if cells.headerless else f"column {header!r}"
        raise InputError(f"{cells.place(bad.row)}, {where}: {bad}") from None


def _header(cells: Cells, places: list[int]) -> str:
    ends = sorted({places[0], places[-1]})
    return " to ".join(f"column {at + 1}" if cells.headerless else cells.headers[at] for at in ends)


def _without_blank_rows(frame: pl.DataFrame, cells: Cells) -> pl.DataFrame:
    if not all(values.has_nulls() for values in frame):
        return frame
    blank = frame.select(pl.all_horizontal(pl.all().is_null())).to_series()
    # A row with something in a column that was not asked for stays, to be counted.
    for at in range(len(cells.headers)):
        if not blank.any():
            return frame
        values = cells.column(at)
        if values.dtype == pl.String:
            blank &= values.str.strip_chars().fill_null("") == ""
        else:
            blank &= values.is_null()
    return frame.filter(~blank)
