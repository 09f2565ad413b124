"""Opening a file by what it holds, whatever its extension."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, cast
from zipfile import BadZipFile

import polars as pl
import webencodings

from recsys.base.errors import InputError
from recsys.data.tables.cells import Cells
from recsys.data.tables.columns import Column
from recsys.data.tables.delimited import read_delimited
from recsys.data.tables.frames import read_frame
from recsys.data.tables.options import ReadOptions
from recsys.data.tables.workbook import read_workbook

_CHUNK_BYTES = 1 << 18


def read_file(path: Path, columns: Sequence[Column], options: ReadOptions) -> Cells:
    """The cells of a file, or of a folder of Parquet files."""
    try:
        if path.is_dir():
            return lazy_cells(scan_parquet_folder(path))
        with path.open("rb") as file:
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
        return lazy_cells(pl.scan_parquet(path or io.BytesIO(start + file.read()), glob=False))
    if start.startswith(b"ARROW1"):
        return lazy_cells(pl.read_ipc(start + file.read()).lazy())
    if start.startswith(b"\xff\xff\xff\xff"):
        return lazy_cells(pl.read_ipc_stream(start + file.read()).lazy())
    if start.startswith(b"PK\x03\x04") and re.match(rb"(?s).{30}\w+\.npy", start):
        return _read_sparse(start + file.read())
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(start + file.read(), columns, options)

    if webencodings.lookup(options.encoding) is None:
        raise InputError(
            f"--encoding {options.encoding!r} is unknown; "
            "use a name such as utf-8, windows-1252, latin1 or shift_jis"
        )
    text, encoding = webencodings.iter_decode(_chunks(start, file), options.encoding, "strict")
    head = next(text, "")
    if not head.strip():
        raise InputError("the file is empty")
    if re.match(r"\s*(\[\s*)?\{\s*\"", head) or (path and path.suffix.lower() == ".jsonl"):
        return _read_json(head + "".join(text))
    return read_delimited(head, text, path if encoding.name == "utf-8" else None, columns, options)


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


def scan_parquet_folder(folder: Path) -> pl.LazyFrame:
    # Spark and Hive leave markers, checksums and unfinished parts under "_" and ".".
    parts = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in (".parquet", ".pq")
        and path.is_file()
        and not any(part.startswith(("_", ".")) for part in path.relative_to(folder).parts)
    )
    if not parts:
        raise InputError("this folder holds no Parquet files; name a file in it")
    # Left to infer their types, polars would read the partition user=007 as 7.
    keys = [part.split("=")[0] for part in parts[0].parent.parts if "=" in part]
    stored = pl.scan_parquet(parts[0], glob=False, hive_partitioning=False).collect_schema()
    hive_schema = {key: stored.get(key, pl.String()) for key in keys}
    return pl.scan_parquet(
        parts, glob=False, hive_partitioning=bool(keys), hive_schema=hive_schema or None
    )


def lazy_cells(frame: pl.LazyFrame) -> Cells:
    headers = frame.collect_schema().names()
    return Cells(headers, lambda at: frame.select(pl.nth(at)).collect().to_series())


def _read_json(text: str) -> Cells:
    if text.lstrip().startswith("["):
        frame = pl.read_json(text.encode(), infer_schema_length=None)
    else:
        try:
            frame = pl.read_ndjson(text.encode(), infer_schema_length=None)
        except pl.exceptions.PolarsError:
            frame = pl.read_ndjson("\n".join(_strict_json(text)).encode(), infer_schema_length=None)
    return Cells(frame.columns, frame.to_series, lambda row: f"record {row + 1}", from_text=True)


def _strict_json(text: str) -> Iterator[str]:
    """The lines without the NaN and Infinity that Python writes, or an error naming a bad one."""
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        if line.strip():
            try:
                record = json.loads(line, parse_constant=lambda x: None if x == "NaN" else x)
            except ValueError:
                record = None
            if not isinstance(record, dict):
                raise InputError(f"line {number} is not one whole JSON object, as JSON Lines needs")
            yield json.dumps(record)
