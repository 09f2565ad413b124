"""The run folder. An interrupted study waits in its staging folder to be resumed."""

import hashlib
import os
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from recsys.base.errors import InputError
from recsys.data.lists import ItemLists
from recsys.experiment.config import RunConfig
from recsys.experiment.folder.documents import CONFIG, DETAILS, PAGE, SUMMARY
from recsys.experiment.folder.identity import describe
from recsys.experiment.own_model.options import TuneConfig
from recsys.experiment.pipeline.result import Result
from recsys.io.embedding_files import save_embeddings
from recsys.io.formats.write import whole_file, write_table
from recsys.io.staging import PARTIAL, commit, finish_commit
from recsys.io.versions import read_stamped, stamped, to_json
from recsys.rerank.tuned.reranker import TUNED_FILE
from recsys.text.storage import save_with_encoder

_STUDY = "study.db"
_PIECE = 10_000
_TABLES = ("recommendations", "slates", "candidates", "train", "truth", "trials", "embeddings")
_FILES = {SUMMARY, CONFIG, DETAILS, PAGE, _STUDY, TUNED_FILE}
_FILES |= {f"{name}.parquet" for name in _TABLES}
_TEXT_FILES = ("text.parquet", "text.parquet.encoder.npz")

Draw = Callable[[Path, Path], None]
"""Adds the page to the staged files, given where they are and where they will be."""


class RunFolder:
    """Checks at once that `out` may be written. Without `out`, it writes nothing."""

    def __init__(self, options: RunConfig | TuneConfig, draw: Draw | None = None) -> None:
        self.options, self.draw = options, draw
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
        (self.path / PARTIAL).mkdir(parents=True, exist_ok=True)
        return self.path / PARTIAL / _STUDY

    def write(self, result: Result) -> None:
        if self.path is None:
            return
        staging = self.path / PARTIAL
        for leftover in staging.iterdir():
            if leftover.name != _STUDY:
                leftover.unlink()
        for name, frame in _tables(result).items():
            write_table(frame, staging / f"{name}.parquet")
        space = result.test.batch.space
        save_embeddings(space, staging / "embeddings.parquet", result.content.titles(space.ids))
        result.tuned.save(staging)
        if result.content.encoder is not None and result.content.vectors is not None:
            vectors, encoder = result.content.vectors, result.content.encoder
            save_with_encoder(
                vectors, encoder, staging / _TEXT_FILES[0], result.content.titles(vectors.ids)
            )
        documents = {CONFIG: stamped("config", **self.identity), SUMMARY: result.summary}
        documents[DETAILS] = result.details
        for name, content in documents.items():
            with whole_file(staging / name) as file:
                file.write_text(to_json(content), encoding="utf-8")
        if self.draw is not None:
            self.draw(staging, self.path)
        commit(self.path, retire=(*_TEXT_FILES, PAGE))


def _check(folder: Path, inputs: dict[str, Any]) -> None:
    existing = next(filter(Path.exists, (folder, *folder.absolute().parents)))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"--out must be a folder that can be written, and {existing} is not")
    if not folder.exists():
        return
    for name, source in inputs.items():
        if isinstance(source, str | os.PathLike):
            path = Path(source).expanduser().resolve()
            if folder.resolve() in (
                path,
                path.parent if path.name in (*_FILES, *_TEXT_FILES) else None,
            ):
                raise InputError(f"{folder} holds the input --{name}; choose another --out")
    finish_commit(folder)
    if any(file.name not in (PARTIAL, ".DS_Store") for file in folder.iterdir()):
        try:
            read_stamped(folder / SUMMARY, "summary")
        except InputError:
            raise InputError(
                f"{folder} is neither empty nor a run folder; choose another --out"
            ) from None


def _tables(result: Result) -> dict[str, pl.DataFrame | pl.LazyFrame]:
    batch = result.test.batch
    assert batch.history is not None
    assert result.recommendations is not None
    slates = [
        _in_pieces(lists).select(pl.lit(system).alias("system"), pl.all())
        for system, lists in result.slates.items()
    ]
    return {
        "recommendations": _in_pieces(result.recommendations),
        "slates": pl.concat(slates, how="diagonal_relaxed", parallel=False),
        "candidates": _in_pieces(result.test.plain.candidates),
        "train": _in_pieces(batch.history, "weight"),
        "truth": result.test.reference.held_out.to_frame().select("user", "item"),
        "trials": result.tuning.to_frame(),
    }


def _in_pieces(lists: ItemLists, value: str = "score") -> pl.LazyFrame:
    """With the users' own ids, a table is several times as large as its lists."""

    def piece(start: int, stop: int) -> pl.DataFrame:
        frame = lists.take(np.arange(start, min(stop, len(lists)))).to_frame(value)
        return frame if value == "score" else frame.drop("rank")

    def pieces(*_: Any) -> Iterator[pl.DataFrame]:
        return (piece(start, start + _PIECE) for start in range(0, len(lists), _PIECE))

    return register_io_source(pieces, schema=piece(0, 0).schema)
