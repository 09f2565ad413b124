"""Temporary files, which the workers and the driver share."""

import shutil
import tempfile
import weakref
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

import polars as pl

from recsys.base.errors import InputError
from recsys.batches.executors import Executor


class Scratch:
    """A temporary folder, which goes at the latest when nothing refers to it."""

    kept = False
    """Set it if results need the folder after their job has ended."""

    def __init__(self, parent: Path | None = None, executor: Executor | None = None) -> None:
        if parent is not None:
            (parent := parent.expanduser()).mkdir(parents=True, exist_ok=True)
        self.path = Path(tempfile.mkdtemp(prefix=".slatewise-", dir=parent)).absolute()
        self.close = weakref.finalize(self, _remove, self.path)
        if executor and not all(executor.map(Path.is_dir, [self.path] * executor.slots)):
            raise InputError(
                f"the workers cannot see {self.path.parent}; "
                "give --scratch, a folder that every machine has at the same path"
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _remove(folder: Path) -> None:
    # Renamed first, so that a task that is still running after an error can add nothing.
    with suppress(OSError):
        folder = folder.rename(f"{folder}-done")
    shutil.rmtree(folder, ignore_errors=True)


def scan_parts(files: Iterable[Path]) -> pl.LazyFrame:
    """The Parquet files that workers wrote, end to end."""
    scans = [pl.scan_parquet(file, glob=False, hive_partitioning=False) for file in files]
    if len(scans) == 1:
        return scans[0]
    # A part may lack a column, as one of requests that all have no user does.
    widest = max(scans, key=lambda scan: len(scan.collect_schema()))
    return pl.concat([widest.clear(), *scans], how="diagonal_relaxed")
