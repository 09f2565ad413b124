"""Embeddings with their encoder beside them, so that queries and new items land in their space."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from recsys.base.errors import InputError
from recsys.data.items.embeddings import Embeddings
from recsys.io.embedding_files import save_embeddings, stored_provenance
from recsys.io.formats.write import whole_file
from recsys.text.encoder import TextEncoder
from recsys.text.sif import USIF
from recsys.text.words.sources import load_words


def encoder_path(embeddings: Path) -> Path:
    return embeddings.expanduser().with_name(f"{embeddings.name}.encoder.npz")


def save_with_encoder(
    space: Embeddings, encoder: TextEncoder, path: Path, titles: pl.Series | None = None
) -> None:
    with storing_encoder(encoder, path):
        save_embeddings(space, path, titles)


@contextmanager
def storing_encoder(encoder: TextEncoder, embeddings: Path) -> Iterator[None]:
    """The encoder appears beside `embeddings` only if the block, which writes those, succeeds."""
    with whole_file(encoder_path(embeddings)) as temporary:
        encoder.save(temporary)
        yield


def encoder_beside(
    path: Path, words: str | None = None, space: Embeddings | None = None
) -> TextEncoder:
    """The encoder that made the embeddings at `path`, which are `space` if they have been read."""
    if not (stored := encoder_path(path)).is_file():
        raise InputError(
            f"embedding new text needs {stored.name} beside {path.name}; "
            "`slatewise embed` writes both"
        )
    encoder = USIF.load(stored, load_words(words) if words else None)
    if (recorded := stored_provenance(path.expanduser())) is not None:
        fits = encoder.provenance == recorded
    else:
        fits = encoder.pooling.words.dimensions == (space or Embeddings.load(path)).dimensions
    if not fits:
        raise InputError(f"{stored.name} did not make {path.name}; run `slatewise embed` again")
    return encoder
