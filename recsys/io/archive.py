"""Tables and some JSON as one file, so that they are stored together or not at all."""

import io
import json
import os
import zipfile
from pathlib import Path
from typing import Any

import polars as pl

import recsys
from recsys.io.formats.checksums import check_seal, sink_sealed
from recsys.io.formats.write import whole_file
from recsys.io.versions import check_format, reading_stored, stamped, to_json

_INDEX, _METADATA_KEY = "index.json", "slatewise"
Tables = dict[str, pl.DataFrame]


def write_stamped_table(
    path: str | Path, kind: str, frame: pl.DataFrame | pl.LazyFrame, **content: Any
) -> None:
    """One table as plain Parquet, with the JSON in its metadata."""
    metadata = {_METADATA_KEY: json.dumps(stamped(kind, **content))}
    with whole_file(path) as temporary:
        sink_sealed(frame.lazy(), temporary, metadata, row_group_size=16_384)


def read_table_stamp(path: Path, kind: str) -> dict[str, Any] | None:
    """The JSON of such a table; None for any other file."""
    with reading_stored(path), path.open("rb") as file:
        if not file.peek(4).startswith(b"PAR1"):
            return None
        check_seal(path)
        stamp = pl.read_parquet_metadata(file).get(_METADATA_KEY)
        return None if stamp is None else check_format(json.loads(stamp), kind, path)


def read_stored_table(path: Path) -> pl.DataFrame:
    """A table of ours, also in a forked process."""
    if os.getpid() == recsys._PROCESS:
        return pl.read_parquet(path, glob=False)
    return _without_threads(path.read_bytes())


def _without_threads(content: bytes) -> pl.DataFrame:
    """polars' own reader waits for ever for its threads in a forked process."""
    from arro3.io import read_parquet

    try:
        frame = pl.DataFrame(read_parquet(io.BytesIO(content), batch_size=1 << 20))
    except BaseException as error:
        if "bit width of 128" not in str(error):
            raise
        return pl.read_parquet(content)  # Only polars reads its own 128-bit integers.
    return pl.DataFrame([column.rechunk() for column in frame])


def write_archive(path: Path, kind: str, content: dict[str, Any], tables: Tables) -> None:
    with whole_file(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(
            zipfile.ZipInfo(_INDEX), to_json(stamped(kind, **content, tables=list(tables)))
        )
        for name, frame in tables.items():
            frame.write_parquet(buffer := io.BytesIO())
            archive.writestr(zipfile.ZipInfo(f"{name}.parquet"), buffer.getvalue())


def read_archive(path: Path, kind: str) -> tuple[dict[str, Any], Tables]:
    with reading_stored(path), zipfile.ZipFile(path) as archive:
        content = check_format(json.loads(archive.read(_INDEX)), kind, path)
        names = content.pop("tables", None)
        if names is None:
            names = _all_tables(archive)
        return content, {name: _without_threads(archive.read(f"{name}.parquet")) for name in names}


def _all_tables(archive: zipfile.ZipFile) -> list[str]:
    """The first release listed no tables, and one wrong length in the directory hides some."""
    if any(b"PK\1\2" in member.comment + member.extra for member in archive.infolist()):
        raise ValueError("an entry of its directory runs on into the next")
    return [name.removesuffix(".parquet") for name in archive.namelist() if name != _INDEX]
