"""The run folder, written whole or not at all.

Work collects in `.partial`, where an interrupted study waits to be resumed. Renaming that to
`.ready` commits it; its files then move up, and whoever opens the folder next finishes the move.
"""

import hashlib
import os
import shutil
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from recsys.base.errors import InputError
from recsys.data.embedding_files import save_embeddings
from recsys.data.formats import read_stamped, stamped, to_json
from recsys.data.tables.write import whole_file, write_table
from recsys.experiment.config import RunConfig, TuneConfig
from recsys.experiment.identity import describe
from recsys.experiment.result import Result

SUMMARY = "summary.json"
_PARTIAL, _READY, _STUDY = ".partial", ".ready", "study.db"
_TABLES = ("recommendations", "slates", "candidates", "train", "truth", "trials", "embeddings")
_FILES = {SUMMARY, _STUDY, "config.json", "tuned.json", *(f"{name}.parquet" for name in _TABLES)}


class RunFolder:
    """Checks at once that `out` may be written. Without `out`, it writes nothing."""

    def __init__(self, options: RunConfig | TuneConfig) -> None:
        self.options = options
        self.path = None if options.out is None else options.out.expanduser()
        if self.path is not None:
            _check(self.path, options.inputs())

    @cached_property
    def identity(self) -> dict[str, Any]:
        return describe(self.options)

    @property
    def key(self) -> str:
        """Names the study, so that changed settings or inputs never resume an old one."""
        if self.path is None:
            return "slatewise"
        return "slatewise-" + hashlib.sha256(to_json(self.identity).encode()).hexdigest()[:16]

    def study(self) -> Path | None:
        if self.path is None:
            return None
        (self.path / _PARTIAL).mkdir(parents=True, exist_ok=True)
        return self.path / _PARTIAL / _STUDY

    def write(self, result: Result) -> None:
        if self.path is None:
            return
        staging = self.path / _PARTIAL
        for leftover in staging.iterdir():
            if leftover.name != _STUDY:
                leftover.unlink()
        for name, frame in _tables(result).items():
            write_table(frame, staging / f"{name}.parquet")
        space = result.test.request.space
        titles = None if result.catalogue is None else result.catalogue.titles(space.ids)
        save_embeddings(space, staging / "embeddings.parquet", titles)
        result.tuned.save(staging)
        documents = {"config.json": stamped("config", **self.identity), SUMMARY: result.summary}
        for name, content in documents.items():
            with whole_file(staging / name) as file:
                file.write_text(to_json(content), encoding="utf-8")
        staging.rename(self.path / _READY)
        finish_commit(self.path)


def finish_commit(folder: Path) -> None:
    if (ready := folder / _READY).is_dir():
        for file in sorted(ready.iterdir(), key=lambda file: file.name == SUMMARY):
            file.replace(folder / file.name)
        shutil.rmtree(ready)


def _check(folder: Path, inputs: dict[str, Any]) -> None:
    existing = next(filter(Path.exists, (folder, *folder.absolute().parents)))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"--out must be a folder that can be written, and {existing} is not")
    if not folder.exists():
        return
    for name, source in inputs.items():
        if isinstance(source, str | os.PathLike):
            path = Path(source).expanduser().resolve()
            if folder.resolve() in (path, path.parent if path.name in _FILES else None):
                raise InputError(f"{folder} holds the input --{name}; choose another --out")
    finish_commit(folder)
    if any(file.name not in (_PARTIAL, ".DS_Store") for file in folder.iterdir()):
        try:
            read_stamped(folder / SUMMARY, "summary")
        except InputError:
            raise InputError(
                f"{folder} is neither empty nor a run folder; choose another --out"
            ) from None


def _tables(result: Result) -> dict[str, pl.DataFrame]:
    request = result.test.request
    assert request.history is not None
    assert result.recommendations is not None
    slates = [
        lists.to_frame().select(pl.lit(system).alias("system"), pl.all())
        for system, lists in result.slates.items()
    ]
    return {
        "recommendations": result.recommendations.to_frame(),
        "slates": pl.concat(slates, how="diagonal_relaxed"),
        "candidates": request.candidates.to_frame(),
        "train": request.history.to_frame("weight").drop("rank"),
        "truth": result.test.reference.held_out.to_frame().select("user", "item"),
        "trials": result.tuning.to_frame(),
    }
