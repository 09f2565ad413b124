"""What a run folder holds: the tables and documents that are written from a result."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from recsys.base.arrays import offsets_of
from recsys.data.lists import ItemLists
from recsys.data.requests import ANY_TIME
from recsys.experiment.choosing.storage import save_record
from recsys.experiment.details.document import details_of
from recsys.experiment.details.users import item_table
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


def write_run(
    folder: RunFolder, result: Result, draw: Draw | None = None, copies: Sequence[Path] = ()
) -> None:
    """`copies` are files to take over as they are."""
    if folder.path is None:
        return
    content, space = result.content, result.test.batch.space
    with folder.staging() as staging:
        for name, frame in _tables(result).items():
            write_table(frame, staging / f"{name}.parquet")
        save_embeddings(space, staging / "embeddings.parquet", content.titles(space.ids))
        result.tuned.save(staging)
        save_record(result, folder.key, staging)
        if content.encoder is not None and content.vectors is not None:
            titles = content.titles(content.vectors.ids)
            save_with_encoder(content.vectors, content.encoder, staging / "text.parquet", titles)
        for file in copies:
            shutil.copyfile(file, staging / file.name)
        write_json(stamped("config", **folder.identity), staging / CONFIG)
        write_json(result.summary, staging / SUMMARY)
        write_json(details_of(result), staging / DETAILS)
        if draw is not None:
            draw(staging, folder.path)


def _tables(result: Result) -> dict[str, pl.DataFrame | pl.LazyFrame]:
    batch = result.test.batch
    assert result.recommendations is not None
    history = batch.history
    if history is not None and batch.policy.allow_repeats:
        history = _each_time(history)
    train = {} if history is None else {"train": _in_pieces(history, "weight")}
    return {
        **train,
        "recommendations": _in_pieces(result.recommendations),
        "slates": _by_system(result.slates),
        "other_slates": _by_system(result.untested),
        "candidates": _candidates(result.test.plain.candidates),
        "truth": _truth(result.test.reference.held_out),
        "trials": result.tuning.to_frame(),
        "item_names": item_table(result, batch.space.ids),
    }


def _each_time(history: ItemLists) -> ItemLists:
    """A row for each time that an item was had, so that reading them gives its count again.

    Only the first and the last time are known, and all rows but the first get the last.
    """
    if (had := history.columns.get("count")) is None or history.values is None:
        return history
    counts = np.maximum(had, 1).astype(np.int64)
    starts, times = offsets_of(counts), None
    if history.times is not None:
        times = np.repeat(history.columns["last_time"].astype(np.int64), counts)
        times[starts[:-1]] = history.times
    return replace(
        history,
        offsets=starts[history.offsets],
        items=np.repeat(history.items, counts),
        values=np.repeat(history.values / counts.astype(np.float32), counts),
        times=times,
        columns={},
    )


def _candidates(pools: ItemLists) -> pl.LazyFrame:
    """With each request's time, where it has one."""
    if pools.requests is None or pools.requests.times is None:
        return _in_pieces(pools)
    times = pl.Series(pools.requests.times).replace(ANY_TIME, None).cast(pl.Datetime("us"))
    asked = pl.LazyFrame({"request": pools.key_ids.values, "timestamp": times})
    return _in_pieces(pools).join(asked, on="request", maintain_order="left")


def _truth(held_out: ItemLists) -> pl.DataFrame:
    frame = held_out.to_frame().select(*held_out.key_columns(), "item")
    grades = held_out.columns.get("grade")
    return frame if grades is None else frame.with_columns(relevance=grades)


def _by_system(systems: dict[str, ItemLists]) -> pl.LazyFrame:
    frames = [
        _in_pieces(replace(lists, columns={})).select(pl.lit(system).alias("system"), pl.all())
        for system, lists in systems.items()
    ]
    return pl.concat(frames, how="diagonal_relaxed", parallel=False)


def _in_pieces(lists: ItemLists, value: str = "score") -> pl.LazyFrame:
    """With the users' own ids, a table is several times as large as its lists."""

    def piece(start: int, stop: int) -> pl.DataFrame:
        frame = lists.take(np.arange(start, min(stop, len(lists)))).to_frame(value)
        return frame if value == "score" else frame.drop("rank")

    def pieces(*_: Any) -> Iterator[pl.DataFrame]:
        return (piece(start, start + _PIECE) for start in range(0, len(lists), _PIECE))

    return register_io_source(pieces, schema=piece(0, 0).schema)
