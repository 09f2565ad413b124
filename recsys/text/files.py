"""From a table of items to a file of vectors, part by part, in this process or on a cluster."""

import os
import uuid
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from recsys.base.arrays import offsets_of
from recsys.base.errors import InputError
from recsys.base.progress import log, track
from recsys.batches.chunks import Chunk, cut
from recsys.batches.executors import Executor, open_executor
from recsys.batches.scratch import Scratch, scan_parts
from recsys.data.ids import Ids
from recsys.data.items.catalogue import Catalogue
from recsys.io.embedding_files import write_vectors
from recsys.io.formats.write import check_output
from recsys.io.loading.catalogue import item_columns, read_catalogue
from recsys.io.tables.columns import ITEM
from recsys.io.tables.options import ReadOptions
from recsys.text.catalogue import item_texts, new_encoder
from recsys.text.encoder import TextEncoder, warn_of_empty
from recsys.text.options import EmbedConfig
from recsys.text.storage import encoder_beside, encoder_path, storing_encoder

Items = Chunk | pl.DataFrame
"""Some of the items: rows that a worker reads for itself, or that have been read."""


def embed_file(items: Any, **settings: Any) -> int:
    """Write the items' vectors to `out` with their encoder beside it; return how many items.

    `settings` are the keys of `EmbedConfig`: `text`, `out`, `words`, `scheduler` and more.
    """
    options = EmbedConfig(items=items, **settings)
    inputs = [items, options.like, options.words, options.frequencies]
    check_output(options.out, inputs)
    check_output(encoder_path(options.out), inputs, [".npz"])
    if options.like and options.model_fields_set & {"encoder", "language", "frequencies"}:
        raise InputError("--like brings its own method, language and frequencies; leave those out")
    # The other settings, such as the client, do not travel with each task.
    reading = ReadOptions(**options.model_dump(include=set(ReadOptions.model_fields)))
    with (
        open_executor(options.scheduler) as workers,
        Scratch(options.scratch or options.out.expanduser().resolve().parent, workers) as scratch,
    ):
        parts, sizes = _parts(options, reading, workers, scratch.path)
        count = sum(sizes)
        if options.like:
            encoder = encoder_beside(options.like, options.words)
        else:
            encoder = new_encoder(options)
            step = encoder.sample_step(count)
            starts = zip(parts, (-offsets_of(sizes)[:-1] % step).tolist(), strict=True)
            sample = workers.map(partial(_some_texts, options.text, reading, step), starts)
            encoder.fit(pl.concat(sample))
        workers.share(encoder)
        task = partial(_write_part, encoder, options.text, reading, scratch.path)
        written = workers.map(task, track(parts, f"Embedding {count:,} items."))
        files, empty = zip(*written, strict=True)
        warn_of_empty(sum(empty), count)
        with storing_encoder(encoder, options.out):
            write_vectors(scan_parts(files), encoder.provenance, options.out)
    return count


def _parts(
    options: EmbedConfig, reading: ReadOptions, workers: Executor, scratch: Path
) -> tuple[Sequence[Items], list[int]]:
    """With their sizes. Only Parquet with one row for each item stays out of this process."""
    items, rows = options.items, options.part_rows
    path = Path(items).expanduser() if isinstance(items, str | os.PathLike) else None
    if path and (path.is_dir() or (path.is_file() and path.suffix.lower() == ".parquet")):
        chunks = list(cut(items, item_columns(options.text), reading, rows, scratch))
        ids = pl.concat(hashes := list(workers.map(partial(_id_hashes, reading), chunks)))
        if len(ids) and not ids.has_nulls() and ids.n_unique() == len(ids):
            return chunks, list(map(len, hashes))
    if options.scheduler is not None:
        log.info("The items are read here: workers read only Parquet with one row an item.")
    frames = list(read_catalogue(items, options.text, reading).fields.iter_slices(rows))
    return frames, list(map(len, frames))


def _id_hashes(reading: ReadOptions, chunk: Chunk) -> pl.Series:
    ids = Ids(chunk.read([ITEM], reading).frame["item"]).text
    return ids.hash().set(ids.is_null(), None)


def _read(part: Items, columns: Sequence[str], reading: ReadOptions) -> Catalogue:
    frame = part.read(item_columns(columns), reading).frame if isinstance(part, Chunk) else part
    return Catalogue(Ids(frame["item"]), frame)


def _some_texts(
    columns: Sequence[str], reading: ReadOptions, step: int, start: tuple[Items, int]
) -> pl.Series:
    texts = item_texts(_read(start[0], columns, reading), columns).gather_every(step, start[1])
    # Through a list, or the sample would keep all the part's text alive, and travel with it.
    return pl.Series(texts.to_list(), dtype=pl.String)


def _write_part(
    encoder: TextEncoder, columns: Sequence[str], reading: ReadOptions, scratch: Path, part: Items
) -> tuple[Path, int]:
    """Also returns how many items have no vector."""
    catalogue, file = _read(part, columns, reading), scratch / f"{uuid.uuid4().hex}.parquet"
    space = encoder.embed_quietly(item_texts(catalogue, columns), catalogue.ids)
    titles = catalogue.fields["title" if "title" in catalogue.fields else columns[0]]
    space.to_frame().with_columns(title=titles).write_parquet(file, compression="lz4")
    return file, len(space) - int(space.has_vector.sum())
