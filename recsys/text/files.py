"""From a table of items to a file of vectors, part by part, in this process or on a cluster."""

import uuid
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from recsys.base.errors import InputError
from recsys.base.progress import track
from recsys.batches.executors import open_executor
from recsys.batches.partition import Scratch
from recsys.batches.runs import scan_parts
from recsys.io.embedding_files import write_vectors
from recsys.io.formats.write import check_output
from recsys.text.catalogue import item_texts, new_encoder
from recsys.text.encoder import TextEncoder, warn_of_empty
from recsys.text.item_parts import ItemParts, Part
from recsys.text.options import EmbedConfig
from recsys.text.storage import encoder_beside, storing_encoder


def embed_file(items: Any, **settings: Any) -> int:
    """Write the items' vectors to `out` with their encoder beside it; return how many items.

    `settings` are the keys of `EmbedConfig`: `text`, `out`, `words`, `scheduler` and more.
    """
    options = EmbedConfig(items=items, **settings)
    check_output(options.out, [items, options.like, options.words, options.frequencies])
    if options.like and options.model_fields_set & {"encoder", "language", "frequencies"}:
        raise InputError("--like brings its own method, language and frequencies; leave those out")
    with (
        open_executor(options.scheduler) as workers,
        Scratch(options.scratch or options.out.expanduser().parent, workers) as scratch,
    ):
        table = ItemParts.of(options, workers, scratch.path)
        if options.like:
            encoder = encoder_beside(options.like, options.words)
        else:
            encoder = new_encoder(options)
            encoder.fit(table.texts(options.text, encoder.sample_step(len(table))))
        workers.share(encoder)
        task = partial(_write_part, encoder, options.text, scratch.path)
        parts = track(table.parts, f"Embedding {len(table):,} items.")
        files, empty = zip(*workers.map(task, parts), strict=True)
        warn_of_empty(sum(empty), len(table))
        with storing_encoder(encoder, options.out):
            write_vectors(scan_parts(files), encoder.provenance, options.out)
    return len(table)


def _write_part(
    encoder: TextEncoder, columns: Sequence[str], scratch: Path, part: Part
) -> tuple[Path, int]:
    """Also returns how many items have no vector."""
    catalogue, file = part(), scratch / f"{uuid.uuid4().hex}.parquet"
    space = encoder.space(item_texts(catalogue, columns), catalogue.ids)
    titles = catalogue.fields["title" if "title" in catalogue.fields else columns[0]]
    space.to_frame().with_columns(title=titles).write_parquet(file, compression="lz4")
    return file, len(space) - int(space.has_vector.sum())
