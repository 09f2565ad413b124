"""A table of items in parts, each of which a worker can read for itself."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import polars as pl

from recsys.base.arrays import Offsets, offsets_of
from recsys.base.progress import log
from recsys.batches.chunks import Chunk, cut
from recsys.batches.executors import Executor
from recsys.data.catalogue import Catalogue, item_columns
from recsys.data.ids import Ids
from recsys.io.tables.columns import ITEM, Column
from recsys.io.tables.options import ReadOptions
from recsys.text.catalogue import item_texts
from recsys.text.options import EmbedConfig

Part = Callable[[], Catalogue]


@dataclass(frozen=True, eq=False)
class ItemParts:
    """End to end, the parts are what `Catalogue.load` gives."""

    workers: Executor
    parts: list[Part]
    offsets: Offsets

    @classmethod
    def of(cls, options: EmbedConfig, workers: Executor, scratch: Path) -> Self:
        """Only Parquet with one row for each item stays out of this process."""
        items, rows = options.items, options.part_rows
        # The other settings, such as the client, do not travel with each task.
        reading = ReadOptions(**options.model_dump(include=set(ReadOptions.model_fields)))
        if _is_parquet(items):
            columns = item_columns(options.text)
            chunks = list(cut(items, columns, reading, rows, scratch))
            hashes = list(workers.map(partial(_id_hashes, reading), chunks))
            ids = pl.concat(hashes)
            if len(ids) and not ids.has_nulls() and ids.n_unique() == len(ids):
                parts: list[Part] = [partial(_read, chunk, columns, reading) for chunk in chunks]
                return cls(workers, parts, offsets_of(list(map(len, hashes))))
        if options.scheduler is not None:
            log.info("The items are read here: workers read only Parquet with one row an item.")
        frames = list(Catalogue.load(items, options.text, reading).fields.iter_slices(rows))
        parts = [partial(_catalogue, frame) for frame in frames]
        return cls(workers, parts, offsets_of(list(map(len, frames))))

    def __len__(self) -> int:
        return int(self.offsets[-1])

    def texts(self, columns: Sequence[str], step: int) -> pl.Series:
        """Of every `step`th item."""
        starts = zip(self.parts, (-self.offsets[:-1] % step).tolist(), strict=True)
        return pl.concat(self.workers.map(partial(_some_texts, columns, step), starts))


def _is_parquet(source: object) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    return (path := Path(source).expanduser()).is_dir() or path.suffix.lower() == ".parquet"


def _id_hashes(reading: ReadOptions, chunk: Chunk) -> pl.Series:
    ids = Ids(chunk.read([ITEM], reading).frame["item"]).text
    return ids.hash().set(ids.is_null(), None)


def _read(chunk: Chunk, columns: Sequence[Column], reading: ReadOptions) -> Catalogue:
    return _catalogue(chunk.read(columns, reading).frame)


def _catalogue(frame: pl.DataFrame) -> Catalogue:
    return Catalogue(Ids(frame["item"]), frame)


def _some_texts(columns: Sequence[str], step: int, start: tuple[Part, int]) -> pl.Series:
    # Through a list, or the sample would keep all the part's text alive, and travel with it.
    texts = item_texts(start[0](), columns).gather_every(step, start[1])
    return pl.Series(texts.to_list(), dtype=pl.String)
