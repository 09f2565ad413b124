"""Parquet files, and folders of them as warehouses write them."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import groupby
from pathlib import Path

import polars as pl

from recsys.base.errors import InputError
from recsys.base.notices import Remark, notify
from recsys.io.formats.checksums import check_seal

# Without these, polars panics at a zone such as +05:30 or at an interval, even in an unused column.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
os.environ.setdefault("POLARS_IMPORT_INTERVAL_AS_STRUCT", "1")
pl.Config.reload_env_vars()

# Such a table keeps the files of deleted rows, and only its log says which files count.
_TABLE_LOGS = {
    "_delta_log": "Delta Lake",
    ".hoodie": "Hudi",
    "metadata/[v0-9]*.metadata.json*": "Iceberg",
    "snapshot/LATEST": "Paimon",
}
_PART_NAME = re.compile(r"part[-_.]?\d|\d+_(\d|part)|\d{6,}$|.*[0-9a-f]{8}-[0-9a-f]{4}-")


def check_parquet(path: Path) -> None:
    """Refuse a file or folder that would give other rows than were meant. Call it once a read."""
    path = path.resolve()
    if path.is_dir() or _PART_NAME.match(path.name):
        inside = (Path(folder) for folder, _, _ in os.walk(path))
        for folder in (*path.parents, *inside):
            _refuse_versioned_table(folder)
    parts, others = _files_of(path) if path.is_dir() else ([path], [])
    for part in parts:
        check_seal(part)
    if others and parts:
        names = ", ".join(file.name for file in others[:3])
        notify(Remark(f"{path.name}: files that are not Parquet are left out, such as {names}."))


def _refuse_versioned_table(folder: Path) -> None:
    for log, kind in _TABLE_LOGS.items():
        if any(folder.glob(log)):
            raise InputError(
                f"{folder} is a {kind} table, whose files also hold rows that were deleted or "
                "replaced. Export the current rows to a folder outside it, and read that; in "
                f'Spark: spark.read.format("{kind.split()[0].lower()}").load(TABLE)'
                '.write.parquet("export")'
            )


def scan_parquet(source: Path | bytes) -> pl.LazyFrame:
    """All rows of a file or folder. A column that only some parts have is empty in the rest."""
    if isinstance(source, bytes):
        return pl.scan_parquet(io.BytesIO(source))
    if not source.is_dir():
        return _scan_plain(source)
    parts, _ = _files_of(source)
    if not parts:
        raise InputError("this folder holds no Parquet files; name a file in it")
    return _scan_parts(source, tuple(parts), tuple(map(file_version, parts)))


def file_version(path: Path) -> tuple[int, ...]:
    """Changes when the file does."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


@contextmanager
def panics_as_errors() -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PanicException as panic:
        raise InputError(f"is damaged, or holds a type that cannot be read ({panic})") from None


def _files_of(folder: Path) -> tuple[list[Path], list[Path]]:
    """The parts, which Hive and Athena give no extension, and the other files."""
    parts: list[Path] = []
    others: list[Path] = []
    walked = set()
    for below, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        real = Path(below).resolve()
        # A link within the folder, such as "latest", would give its rows a second time.
        if real in walked or (Path(below).is_symlink() and folder.resolve() in real.parents):
            folders.clear()
            continue
        walked.add(real)
        # Spark and Hive leave markers, checksums and unfinished parts under "_" and ".".
        folders[:] = [name for name in folders if not re.match(r"\.|_[^=]*$", name)]
        for path in (Path(below, name) for name in names if name[0] not in "_."):
            if path.suffix.lower() in (".parquet", ".pq") or _starts_as_parquet(path):
                parts.append(path)
            elif path.is_file() and path.stat().st_size:
                others.append(path)
    lost = (path for path in others if _PART_NAME.match(path.name) and not _is_note(path))
    if parts and (part := next(lost, None)):
        raise InputError(
            f"its part {part.name} is damaged or is not Parquet; export it again, or move it out"
        )
    return sorted(parts), sorted(others)


def _is_note(path: Path) -> bool:
    return bool(re.search(r"manifest|\.(crc|metadata)$", path.name))


def _raise(error: OSError) -> None:
    raise error


def _starts_as_parquet(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


# A large folder is scanned again for each chunk of rows.
@lru_cache(maxsize=8)
def _scan_parts(folder: Path, parts: tuple[Path, ...], versions: object) -> pl.LazyFrame:
    def layout(part: Path) -> tuple[pl.Schema, list[str]]:
        return _scan_plain(part).collect_schema(), _keys(part.parent.relative_to(folder))

    runs = groupby(parts, layout)
    scans = [_scan_alike(list(run), stored, keys, _keys(folder)) for (stored, keys), run in runs]
    return scans[0] if len(scans) == 1 else pl.concat(scans, how="diagonal_relaxed")


def _scan_alike(
    parts: list[Path], stored: pl.Schema, keys: list[str], above: list[str]
) -> pl.LazyFrame:
    if not keys:
        return _scan_plain(parts)
    # polars also takes the folders above for partitions, such as an experiment's rank=64.
    if clashes := [key for key in above if key in stored or key in keys]:
        raise InputError(f"the folder {clashes[0]}=... above it hides that column; rename it")
    # Left to infer their types, it would read the partition user=007 as 7.
    schema = {key: stored.get(key, pl.String()) for key in above + keys}
    rows = pl.scan_parquet(parts, glob=False, hive_partitioning=True, hive_schema=schema)
    return rows.drop(above)


def _scan_plain(files: Path | list[Path]) -> pl.LazyFrame:
    return pl.scan_parquet(files, glob=False, hive_partitioning=False)


def _keys(folder: Path) -> list[str]:
    """The partition columns that a path names, as in day=1/shop=2."""
    return [part.split("=")[0] for part in folder.parts if "=" in part]
