"""Tables and some JSON as one file, so that they are stored together or not at all."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import polars as pl

from recsys.base.errors import InputError
from recsys.io.formats.write import whole_file
from recsys.io.versions import check_format, stamped, to_json

_INDEX, _METADATA_KEY = "index.json", "slatewise"
Tables = dict[str, pl.DataFrame]


def write_stamped_table(
    path: str | Path, kind: str, frame: pl.DataFrame | pl.LazyFrame, **content: Any
) -> None:
    """One table as plain Parquet, with the JSON in its metadata."""
    metadata = {_METADATA_KEY: json.dumps(stamped(kind, **content))}
    with whole_file(path) as temporary:
        frame.lazy().sink_parquet(temporary, metadata=metadata, row_group_size=16_384)


def read_table_stamp(path: Path, kind: str) -> dict[str, Any] | None:
    """The JSON of such a table; None for any other file."""
    with path.open("rb") as file:
        if not file.peek(4).startswith(b"PAR1"):
            return None
        stamp = pl.read_parquet_metadata(file).get(_METADATA_KEY)
    return None if stamp is None else check_format(json.loads(stamp), kind, path)


def write_archive(path: Path, kind: str, content: dict[str, Any], tables: Tables) -> None:
    with whole_file(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_INDEX), to_json(stamped(kind, **content)))
        for name, frame in tables.items():
            frame.write_parquet(buffer := io.BytesIO())
            archive.writestr(zipfile.ZipInfo(f"{name}.parquet"), buffer.getvalue())


def read_archive(path: Path, kind: str) -> tuple[dict[str, Any], Tables]:
    if not path.is_file():
        raise InputError(f"{path.parent} has no {path.name}")
    try:
        with zipfile.ZipFile(path) as archive:
            content = check_format(json.loads(archive.read(_INDEX)), kind, path)
            names = [name for name in archive.namelist() if name != _INDEX]
            return content, {Path(name).stem: pl.read_parquet(archive.read(name)) for name in names}
    except (zipfile.BadZipFile, KeyError, json.JSONDecodeError) as error:
        raise InputError(f"{path} is damaged ({error})") from None
