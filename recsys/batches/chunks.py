"""Cutting a table into chunks of rows that can be read apart, by the usual reader."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, cast

import polars as pl

from recsys.base.errors import InputError
from recsys.io.formats.detect import lazy_cells, read_file
from recsys.io.formats.lines import read_line
from recsys.io.formats.parquet import check_parquet, panics_as_errors, scan_parquet
from recsys.io.tables.cells import SAMPLE_ROWS
from recsys.io.tables.columns import Column
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.read import Reading, Source, Table, named_errors, read_table, table_of

_ROW_BYTES, _GZIP_RATIO = 24, 4
_HEAD_BYTES, _LONGEST_RECORD = 1 << 18, 1 << 20
# Workbooks, Arrow, gzipped Parquet, UTF-16 and JSON arrays cannot be cut at line ends.
_UNCUTTABLE = re.compile(rb"PK\x03\x04|\xd0\xcf|ARROW1|PAR1|\xff[\xff\xfe]|\xfe\xff|\s*\[\s*\{")


@dataclass(frozen=True, eq=False)
class Chunk:
    """A whole source."""

    source: Any

    def read(
        self, columns: Sequence[Column], options: ReadOptions, like: Reading | None = None
    ) -> Table:
        return read_table(self.source, columns, options, like)

    def discard(self) -> None:
        """Once it has been read for the last time."""


@dataclass(frozen=True, eq=False)
class _ParquetRows(Chunk):
    start: int
    length: int

    def read(
        self, columns: Sequence[Column], options: ReadOptions, like: Reading | None = None
    ) -> Table:
        if not self.source.exists():
            raise InputError(f"a worker cannot see {self.source}; every machine needs this path")
        with named_errors(self.source.name):
            cells = lazy_cells(scan_parquet(self.source).slice(self.start, self.length))
            cells = replace(cells, place=lambda row: f"row {self.start + row + 1}")
            return table_of(cells, self.source.name, columns, options, like)


@dataclass(frozen=True, eq=False)
class _Lines(Chunk):
    """A copy of some lines under the file's own head, so that every chunk is parsed alike."""

    name: str
    head_rows: int
    lines_left_out: int

    def read(
        self, columns: Sequence[Column], options: ReadOptions, like: Reading | None = None
    ) -> Table:
        with named_errors(self.name):
            try:
                whole = read_file(self.source, columns, options)
            except InputError as error:
                raise InputError(self._moved(str(error))) from None
            cells = replace(
                whole,
                column=lambda at: whole.column(at).slice(self.head_rows),
                place=lambda row: self._moved(whole.place(row + self.head_rows)),
            )
            return table_of(cells, self.name, columns, options, like)

    def discard(self) -> None:
        self.source.unlink()

    def _moved(self, text: str) -> str:
        """With the number of the line that it starts with, as counted in the whole file."""
        place = r"^(line|record) (\d+)"
        return re.sub(place, lambda at: f"{at[1]} {int(at[2]) + self.lines_left_out}", text)


def rough_rows(source: Any) -> int:
    """Of a file that can be cut, without reading it; otherwise 0."""
    try:
        if (path := _path_of(source)) is None:
            return 0
        if _is_parquet(path):
            with panics_as_errors():
                return int(scan_parquet(path).select(pl.len()).collect().item())
        return path.stat().st_size // _ROW_BYTES * (_GZIP_RATIO if _is_gzip(path) else 1)
    except (OSError, InputError, pl.exceptions.PolarsError):
        return 0  # The reader will name the problem.


def cut(
    source: Source, columns: Sequence[Column], options: ReadOptions, rows: int, folder: Path
) -> Iterator[Chunk]:
    """Chunks of about this many rows, in file order. Those of text are copied into `folder`.

    The first has enough rows to decide how the table is read, just as the whole table would.
    """
    first = max(rows, SAMPLE_ROWS)
    if (path := _path_of(source)) is None:
        yield Chunk(source)
    elif (total := rough_rows(path)) <= first:
        yield Chunk(path)
    elif _is_parquet(path):
        with named_errors(path.name):
            check_parquet(path)
        yield _ParquetRows(path, 0, first)
        yield from (_ParquetRows(path, start, rows) for start in range(first, total, rows))
    else:
        try:
            opener = gzip.open if _is_gzip(path) else open
            with opener(path, "rb") as file, named_errors(path.name):
                yield from _cut_text(cast(IO[bytes], file), path, columns, options, rows, folder)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{path.name}: the gzip file is damaged ({error})") from None


def _cut_text(
    file: IO[bytes],
    path: Path,
    columns: Sequence[Column],
    options: ReadOptions,
    rows: int,
    folder: Path,
) -> Iterator[Chunk]:
    head = file.read(_HEAD_BYTES)
    if _UNCUTTABLE.match(head) or b"\0" in head or b"\n" not in head:
        yield Chunk(path)
        return
    file.seek(0)
    (copy := folder / f"head{path.suffix}").write_bytes(head := _records(file, _HEAD_BYTES))
    head_rows = len(read_file(copy, columns, options).column(0))
    size, left_out, first = rows * len(head) // head.count(b"\n"), 0, True
    while (body := _records(file, size, SAMPLE_ROWS if first else 0)) or first:
        with (copy := folder / f"from-{left_out}{path.suffix}").open("wb") as out:
            out.writelines([head, body])
        yield _Lines(copy, path.name, 0 if first else head_rows, left_out)
        left_out, first = left_out + body.count(b"\n"), False


def _records(file: IO[bytes], size: int, lines: int = 0) -> bytes:
    """About this many bytes, and at least this many lines, up to a line end outside quotes."""
    pieces = [file.read(size)]
    rest = iter(partial(read_line, file), b"")
    pieces += islice(rest, max(1, lines - pieces[0].count(b"\n")) if lines else 1)
    quotes, extra = sum(piece.count(b'"') for piece in pieces), 0
    # A quote that stays open for longer is only a character, such as an inch mark.
    while quotes % 2 and extra < _LONGEST_RECORD and (line := next(rest, b"")):
        pieces.append(line)
        quotes, extra = quotes + line.count(b'"'), extra + len(line)
    return b"".join(pieces)


def _path_of(source: Any) -> Path | None:
    """None for a frame, a pipe, or a path at which there is nothing."""
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(source).expanduser().absolute()
    return path if path.is_file() or path.is_dir() else None


def _is_parquet(path: Path) -> bool:
    return path.is_dir() or _starts_with(path, b"PAR1")


def _is_gzip(path: Path) -> bool:
    return _starts_with(path, b"\x1f\x8b")


def _starts_with(path: Path, mark: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(mark)) == mark
