"""What a run folder holds: the tables and documents that are written from a result."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from recsys.data.lists import ItemLists
from recsys.experiment.details.document import details_of
from recsys.experiment.folder.documents import CONFIG, DETAILS, SUMMARY
from recsys.experiment.folder.run_folder import RunFolder
from recsys.experiment.pipeline.result import Result
from recsys.io.embedding_files import save_embeddings
from recsys.io.formats.write import write_table
from recsys.io.versions import stamped, write_json
from recsys.text.storage import save_with_encoder

_PIECE = 10_000

Draw = Callable[[Path, Path], None]
"""Adds the page to the staged files, given where they are and where they will be."""


def write_run(folder: RunFolder, result: Result, draw: Draw | None = None) -> None:
    if folder.path is None:
        return
    content, space = result.content, result.test.batch.space
    with folder.staging() as staging:
        for name, frame in _tables(result).items():
            write_table(frame, staging / f"{name}.parquet")
        save_embeddings(space, staging / "embeddings.parquet", content.titles(space.ids))
        result.tuned.save(staging)
        if content.encoder is not None and content.vectors is not None:
            titles = content.titles(content.vectors.ids)
            save_with_encoder(content.vectors, content.encoder, staging / "text.parquet", titles)
        write_json(stamped("config", **folder.identity), staging / CONFIG)
        write_json(result.summary, staging / SUMMARY)
        write_json(details_of(result), staging / DETAILS)
        if draw is not None:
            draw(staging, folder.path)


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
