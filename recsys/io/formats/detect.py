"""Opening a file by what it holds, whatever its extension."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO, cast
from zipfile import BadZipFile

import polars as pl
import webencodings

from recsys.base.errors import InputError
from recsys.io.formats.delimited import read_delimited
from recsys.io.formats.frames import read_frame
from recsys.io.formats.json_records import read_json
from recsys.io.formats.lines import check_lines, checked_lines
from recsys.io.formats.parquet import check_parquet, panics_as_errors, scan_parquet
from recsys.io.formats.pipes import open_input
from recsys.io.formats.workbook import read_workbook
from recsys.io.formats.wrappers import unwrapped
from recsys.io.tables.cells import SAMPLE_ROWS, Cells
from recsys.io.tables.columns import Column
from recsys.io.tables.options import ReadOptions

_CHUNK_BYTES = 1 << 18
_NO_TABLES = {
    rb"BZh\d1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd": "only gzip is unpacked here; unpack the file first",
    rb"\x93NUMPY": "a .npy array holds embeddings, and a table is needed here",
    rb"\x80[\x02-\x05]": "pickles are not read, as they can run code; save the table as Parquet",
}


def read_file(path: Path, columns: Sequence[Column], options: ReadOptions) -> Cells:
    """The cells of a file, or of a folder of Parquet files."""
    try:
        if path.is_dir():
            return _read_parquet(path)
        with panics_as_errors(), open_input(path) as file:
            if file.peek(2).startswith(b"\x1f\x8b"):
                return _read_stream(cast(IO[bytes], gzip.open(file)), None, columns, options)
            # A pipe can be read only once.
            return _read_stream(file, path if path.is_file() else None, columns, options)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"the gzip file is damaged or cut short ({error})") from None
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror or error})") from None
    except UnicodeError as error:
        raise InputError(
            f"this is not {options.encoding} text{_undecodable(error)}; "
            "name its encoding with --encoding, such as windows-1252"
        ) from None


def _undecodable(error: UnicodeError) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return ""
    return f" near {error.object[max(error.start - 20, 0) : error.end + 10]!r}"


def _read_stream(
    file: IO[bytes], path: Path | None, columns: Sequence[Column], options: ReadOptions
) -> Cells:
    start = file.read(_CHUNK_BYTES)
    if start.startswith(b"PAR1"):
        return _read_parquet(path) if path else lazy_cells(scan_parquet(start + file.read()))
    if start.startswith(b"ARROW1"):
        return lazy_cells(pl.read_ipc(start + file.read()).lazy())
    if start.startswith(b"\xff\xff\xff\xff"):
        return lazy_cells(pl.read_ipc_stream(start + file.read()).lazy())
    if start.startswith(b"PK\x03\x04") and re.match(rb"(?s).{30}\w+\.npy", start):
        return _read_sparse(start + file.read())
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(start + file.read(), columns, options)
    for signature, problem in _NO_TABLES.items():
        if re.match(signature, start):
            raise InputError(problem)

    if webencodings.lookup(options.encoding) is None:
        raise InputError(
            f"--encoding {options.encoding!r} is unknown; "
            "use a name such as utf-8, windows-1252, latin1 or shift_jis"
        )
    # A JSON array may stand on one line, and then the limit is on each of its records.
    ends = b"\n\r}" if re.match(rb"[^\w\[]*\[[\s\0]*\{", start) else b"\n\r"
    chunks = _chunks(start, file)
    if path:
        check_lines(path, ends)
    else:
        chunks = checked_lines(chunks, ends)
    text, encoding = webencodings.iter_decode(chunks, options.encoding, "strict")
    head = next(text, "")
    if not head.strip():
        raise InputError("the file is empty")
    if re.match(r"\s*(\[\s*)*\{\s*\"|\s*(\[\s*){3}", head) or (
        path and path.suffix.lower() == ".jsonl"
    ):
        return read_json(head + "".join(text))
    return read_delimited(head, text, path if encoding.name == "utf-8" else None, columns, options)


def _read_parquet(path: Path) -> Cells:
    check_parquet(path)
    with panics_as_errors():
        return lazy_cells(scan_parquet(path))


def _read_sparse(content: bytes) -> Cells:
    from scipy.sparse import load_npz

    try:
        return read_frame(load_npz(io.BytesIO(content)))
    except (ValueError, KeyError, BadZipFile):
        raise InputError("this .npz file is no sparse matrix, as scipy's save_npz writes") from None


def _chunks(chunk: bytes, file: IO[bytes]) -> Iterator[bytes]:
    while chunk:
        yield chunk
        chunk = file.read(_CHUNK_BYTES)


def lazy_cells(frame: pl.LazyFrame) -> Cells:
    with panics_as_errors():
        headers = frame.collect_schema().names()
    return Cells(headers, partial(_column, frame), head=partial(_head, frame))


def _head(frame: pl.LazyFrame, at: int) -> pl.Series:
    try:
        return _column(frame.head(SAMPLE_ROWS), at)
    except pl.exceptions.PolarsError:
        # A type that polars lacks, such as BigQuery's BIGNUMERIC, matters only if it is asked for.
        return pl.Series([None] * frame.head(SAMPLE_ROWS).select(pl.len()).collect().item())


def _column(frame: pl.LazyFrame, at: int) -> pl.Series:
    with panics_as_errors():
        return unwrapped(frame.select(pl.nth(at)).collect().to_series())
