"""The one reader behind every command and the Python API."""

import logging
import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
import polars as pl

from recsys.base.arrays import Indices, plain
from recsys.base.errors import InputError
from recsys.base.notices import Remark, notify
from recsys.base.progress import log
from recsys.data.ids import Ids
from recsys.io.formats.detect import read_file
from recsys.io.formats.frames import read_frame
from recsys.io.tables.cells import SAMPLE_ROWS, BadCell, Cells, Notation
from recsys.io.tables.columns import Column
from recsys.io.tables.convert import convert, rounded_ids, stack_dimensions, undo_decimal_ids
from recsys.io.tables.matching import clock_beside, match_columns
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.placeholders import frequent_ids, placeholders_among
from recsys.io.tables.roles.assignment import Found
from recsys.io.tables.roles.find import find_roles, is_trec, with_vector_header
from recsys.io.tables.roles.late import judged_columns, refuse_late_roles
from recsys.io.tables.stray_rows import without_stray_rows
from recsys.io.tables.times import with_clock
from recsys.io.tables.vocabulary import words, words_in


class PandasFrame(Protocol):
    """Stands for pandas.DataFrame, which is never imported."""

    @property
    def iloc(self) -> Any: ...


Source: TypeAlias = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | PandasFrame

_DIMENSION = Column("dimension", "number")
_MOST_NAMED = 6
_PROSE = words("title name text description abstract summary review content")


@dataclass(frozen=True)
class Reading:
    """What the start of a table decided, for its later chunks to follow."""

    places: Found = field(default_factory=dict)
    notations: dict[str, Notation] = field(default_factory=dict)
    placeholders: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """In a log of events, the users and items that stand for none."""
    trec: bool = False
    judged: dict[str, bool] = field(default_factory=dict)
    """Of a table whose roles are guessed: the headers, and which columns showed what they are."""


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
    reading: Reading = field(default_factory=Reading)

    @property
    def key(self) -> str:
        """The column that says which list a row is in."""
        return "request" if "request" in self.frame else "user"

    @property
    def trec(self) -> bool:
        return self.reading.trec

    def flag_value(self, name: str) -> str:
        """What to type after a flag to name this column."""
        header = self.headers[name]
        return header.removeprefix("column ") if self.headerless else shlex.quote(header)

    def decoded(self) -> "Table":
        """With ids in place of their indices."""
        columns = {name: ids.values.gather(self.frame[name]) for name, ids in self.coded.items()}
        return replace(self, frame=self.frame.with_columns(**columns), coded={})

    def encode(self, column: pl.Series) -> tuple[Ids, Indices]:
        """`Ids.encode` for one of the columns."""
        if column.name in self.coded:
            return self.coded[column.name], plain(column, np.int32)
        ids, indices = Ids.encode(column)
        self.check_ids(column.name, ids)
        return ids, indices

    def check_ids(self, name: str, ids: Ids) -> None:
        with named_errors(self.name):
            _refuse_rounded(ids.values, self.headers.get(name, name))


def read_table(
    source: Source,
    columns: Sequence[Column],
    options: ReadOptions | None = None,
    like: Reading | None = None,
) -> Table:
    """Read `columns` from a file or frame. Only blank rows are left out without a warning."""
    options = options or ReadOptions()
    with opened(source, columns, options) as (cells, name):
        return table_of(cells, name, columns, options, like)


@contextmanager
def opened(
    source: Source, columns: Sequence[Column], options: ReadOptions
) -> Iterator[tuple[Cells, str]]:
    """The cells of a source, and its name, which is put before any error within."""
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    name = (path.name or str(path)) if path else "the frame"
    if path and not path.exists():
        raise InputError(f"{path}: there is no such file")
    with named_errors(name):
        yield read_file(path, columns, options) if path else read_frame(source), name


def table_of(
    cells: Cells,
    name: str,
    columns: Sequence[Column],
    options: ReadOptions,
    like: Reading | None = None,
) -> Table:
    """With `like`, the cells are a later chunk of the table that was read so."""
    columns = with_vector_header(cells, columns)
    named = match_columns(cells.headers, columns, options, cells.headerless)
    cells = without_stray_rows(_nameless(cells), named, name)
    found = find_roles(cells, columns, options) if like is None else like.places
    judged = {} if like is None else like.judged
    if any(column.name in ("event", "distance") for column in columns):
        judged = judged or judged_columns(cells, found)
        refuse_late_roles(cells, columns, options, found, judged)
    given = Notation(options.decimal_mark, options.date_order, options.time_unit)
    notations = {c.name: replace(like.notations[c.name] if like else given) for c in found}
    frame = pl.DataFrame(
        {c.name: _read_column(cells, c, found[c], notations[c.name]) for c in found}
    )
    frame = _without_blank_rows(frame, cells)
    headers = {column.name: _header(cells, found[column]) for column in found}
    for key in (column.name for column in found if column.kind == "id"):
        if suffix := notations[key].id_suffix:
            text = f"every id in {headers[key]!r} ends in {suffix}, as whole numbers may; it is"
            notify(Remark(f"{name}: {text} taken off."))
        # Long tables of lists are checked once their distinct ids are known, in `Table.encode`.
        is_long = key in ("user", "request") or (key == "item" and "user" in frame)
        ids = frame[key].alias("")
        _refuse_rounded(ids.head(SAMPLE_ROWS) if is_long else ids, headers[key])
    if like is not None:
        return Table(frame, name, headers, cells.headerless, reading=like)
    placeholders = {
        key: placeholders_among(frequent_ids(frame[key].head(SAMPLE_ROWS)))
        for key in ("user", "item")
        if key in frame and any(column.name == "event" for column in columns)
    }
    reading = Reading(found, notations, placeholders, is_trec(cells), judged)
    table = Table(frame, name, headers, cells.headerless, reading=reading)
    if log.isEnabledFor(logging.INFO):
        roles = ", ".join(_role(table, column) for column in found)
        log.info("%s: %s%s.", name, roles, _unused(cells, found) if "user" in frame else "")
    return table


@contextmanager
def named_errors(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{name}: cannot be read ({str(error).splitlines()[0]})") from error


def _nameless(cells: Cells) -> Cells:
    """A series' own methods take a name such as ^a.*$ for a pattern."""
    return replace(cells, column=lambda at: cells.column(at).alias(""))


def _role(table: Table, column: Column) -> str:
    """Such as "user = 'CustomerID' (17850)"."""
    header, values = table.headers[column.name], table.frame[column.name].alias("")
    value = values.head(SAMPLE_ROWS).first(ignore_nulls=True)
    if isinstance(values.dtype, pl.Array):
        example = f"{values.dtype.size} numbers"
    elif isinstance(value, float):
        example = f"{value:g}"
    else:
        # Cells are other people's text, which must not start a line or steer a terminal.
        example = "empty" if value is None else repr(str(value)[:30])[1:-1]
    return f"{column.name} = {header if table.headerless else repr(header)} ({example})"


def _unused(cells: Cells, found: Found) -> str:
    used = {at for places in found.values() for at in places}
    for places in (places for column, places in found.items() if column.kind == "time"):
        used.update(clock_beside(places[0], cells.headers))
    names = [
        f"column {at + 1}" if cells.headerless else repr(header[:30])
        for at, header in enumerate(cells.headers)
        if at not in used and not is_trec(cells)
    ]
    more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
    return f"; not used: {', '.join(names[:_MOST_NAMED])}{more}" * bool(names)


def _refuse_rounded(ids: pl.Series, header: str) -> None:
    if len(rounded := rounded_ids(ids)):
        raise InputError(
            f"the id {rounded[0]!r} in {header!r} has lost digits, as long numbers do in a "
            "spreadsheet; export the table again with ids as text"
        )


def _read_column(cells: Cells, column: Column, places: list[int], notation: Notation) -> pl.Series:
    try:
        if len(places) > 1:
            return stack_dimensions(
                [_read_column(cells, _DIMENSION, [at], notation) for at in places]
            )
        values = convert(cells.column(places[0]), column, cells, notation)
        if column.kind == "id" and cells.untyped:
            return undo_decimal_ids(values, notation)
        if column.kind == "text" and _lists_labels(cells.headers[places[0]]):
            return values.str.replace_all(" +", "|")
        if column.kind == "time" and (places := clock_beside(places[0], cells.headers)):
            return with_clock(values, cells.column(places[0]))
        return values
    except BadCell as bad:
        header = _header(cells, places)
        where = header if cells.headerless else f"column {header!r}"
        has_flag = f"{column.name}_column" in ReadOptions.model_fields
        unneeded = has_flag and not column.required and "--" not in str(bad)
        hint = f"; or ignore the column with --{column.name}-column none" * unneeded
        raise InputError(f"{cells.place(bad.row)}, {where}: {bad}{hint}") from None


def _lists_labels(header: str) -> bool:
    """RecBole has one type for the words of a title and for a list of genres."""
    return header.endswith(":token_seq") and not words_in(header) & _PROSE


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
