"""Writing tables, whole or not at all."""

import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import starmap
from pathlib import Path

import polars as pl

from recsys.base.errors import InputError
from recsys.io.formats.checksums import sink_sealed
from recsys.io.formats.formulas import guard

_EXTENSIONS = (".parquet", ".csv", ".tsv", ".jsonl", ".ndjson")


def check_output(
    path: str | os.PathLike[str],
    inputs: Iterable[object] = (),
    extensions: Sequence[str] = _EXTENSIONS,
) -> None:
    """Refuse a bad output path before any work is done. Inputs that are not paths are ignored."""
    path = Path(path).expanduser()
    target = path.resolve()  # Also through folders that do not exist yet, as in new/../data.
    if target.is_dir():
        raise InputError(
            f"{path} is a folder; name a file, such as {path / 'result'}{extensions[0]}"
        )
    if path.suffix.lower() not in extensions:
        raise InputError(f"{path}: the output's name must end in one of {', '.join(extensions)}")
    if not (parent := next(filter(Path.exists, target.parents))).is_dir():
        raise InputError(f"{path} cannot be written, because {parent} is not a folder")
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is a pipe or a device; name a file")
    for source in paths_among(inputs):
        if target.exists() and target.samefile(source):
            raise InputError(f"{path} is also an input; write to another file")
        if path.suffix.lower() == ".parquet" and lies_in(target, source):
            raise InputError(f"{path} would become part of the input {source}; write elsewhere")


def paths_among(inputs: Iterable[object]) -> Iterator[Path]:
    """The inputs that name something on disk, also those in lists and mappings."""
    for given in inputs:
        if isinstance(given, Mapping | list | tuple):
            yield from paths_among(given.values() if isinstance(given, Mapping) else given)
        elif isinstance(given, str | os.PathLike) and (path := Path(given).expanduser()).exists():
            yield path


def lies_in(path: Path, folder: Path) -> bool:
    """By what the names lead to, since links and case can give one folder several."""
    return any(above.exists() and above.samefile(folder) for above in path.resolve().parents)


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` only if the block succeeds."""
    target = Path(path).expanduser().resolve()
    # The extension stays last, because some writers add their own otherwise.
    temporary = target.with_name(f".partial-{uuid.uuid4().hex[:12]}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror or error})") from error
    except pl.exceptions.ComputeError as error:
        # polars reports a full disk as a fault of the Parquet file.
        if not (cause := re.search(r"([^:]+) \(os error \d+\)", str(error))):
            raise
        raise InputError(f"{path} cannot be written ({cause[1].strip()})") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_table(frame: pl.DataFrame | pl.LazyFrame, path: str | os.PathLike[str]) -> None:
    """Write Parquet, CSV, TSV or JSON Lines, by the extension of `path`. A lazy frame streams."""
    check_output(path)
    extension, rows = Path(path).suffix.lower(), frame.lazy()
    with whole_file(path) as temporary:
        if extension == ".parquet":
            sink_sealed(rows, temporary)
        elif extension in (".csv", ".tsv"):
            separator = "," if extension == ".csv" else "\t"
            flat = rows.select(starmap(_flat, enumerate(rows.collect_schema().dtypes())))
            flat.sink_csv(temporary, separator=separator)
        else:
            rows.sink_ndjson(temporary)


def _flat(at: int, dtype: pl.DataType) -> pl.Expr:
    """A column as a spreadsheet cell can safely hold it."""
    values = pl.nth(at)
    if isinstance(dtype, pl.List | pl.Array):
        entries = values.arr.to_list() if isinstance(dtype, pl.Array) else values
        entries = entries.cast(pl.List(pl.String))
        if dtype.inner.is_numeric():
            return ("[" + entries.list.join(" ") + "]").name.keep()
        return guard(entries.list.join("|"))
    if isinstance(dtype, pl.String | pl.Categorical | pl.Enum):
        return guard(values.cast(pl.String))
    return values
