"""A fitted encoder on disk: arrays and a JSON header in one `.npz` file, with no pickles."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from recsys.base.arrays import plain
from recsys.base.errors import InputError
from recsys.data.embeddings import Embeddings
from recsys.io.embedding_files import save_embeddings, stored_provenance
from recsys.io.formats.write import whole_file
from recsys.io.tables.read import named_errors
from recsys.io.versions import check_format, stamped
from recsys.text.encoder import TextEncoder
from recsys.text.pooling import Pooling
from recsys.text.sif import ENCODERS
from recsys.text.tokenising.splitting import Split, Splitter
from recsys.text.words.sources import load_words
from recsys.text.words.vectors import Words

_KIND = "text-encoder"
_MOST_COPIED_BYTES = 16 << 20


def encoder_path(embeddings: Path) -> Path:
    return embeddings.expanduser().with_name(f"{embeddings.name}.encoder.npz")


def save_with_encoder(
    space: Embeddings, encoder: TextEncoder, path: Path, titles: pl.Series | None = None
) -> None:
    """Embeddings, and beside them what it takes to embed a query or a new item alike."""
    with storing_encoder(encoder, path):
        save_embeddings(space, path, titles)


@contextmanager
def storing_encoder(encoder: TextEncoder, embeddings: Path) -> Iterator[None]:
    """The encoder appears beside `embeddings` only if the block, which writes those, succeeds."""
    with whole_file(encoder_path(embeddings)) as temporary:
        save_encoder(encoder, temporary)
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
    encoder = load_encoder(stored, load_words(words) if words else None)
    with named_errors(path.name):
        recorded = stored_provenance(path.expanduser())
    if recorded is not None:
        fits = encoder.provenance == recorded
    else:
        fits = encoder.pooling.words.dimensions == (space or Embeddings.load(path)).dimensions
    if not fits:
        raise InputError(f"{stored.name} did not make {path.name}; run `slatewise embed` again")
    return encoder


def save_encoder(encoder: TextEncoder, path: Path) -> None:
    pooling, words = encoder.pooling, encoder.pooling.words
    large = words.source is not None and words.vectors.nbytes > _MOST_COPIED_BYTES
    copied = words.kind != "table" and not large
    header = stamped(
        _KIND,
        method=encoder.name,
        settings={name: getattr(encoder, name) for name in encoder.stored_settings},
        splitter=encoder.splitter.name,
        per_dimension=pooling.per_dimension,
        words={"kind": words.kind, "source": words.source, "fingerprint": words.fingerprint},
        vocabulary=words.vocabulary.to_list() if copied else None,
    )
    arrays: dict[str, Any] = {"vectors": words.vectors, "rows": words.rows} if copied else {}
    with whole_file(path) as temporary, temporary.open("wb") as file:
        np.savez(
            file,
            header=np.frombuffer(json.dumps(header).encode(), np.uint8),
            weights=pooling.weights,
            components=pooling.components,
            shares=pooling.shares,
            **arrays,
        )


def load_encoder(
    path: Path, words: Words | None = None, tokenizer: Split | None = None
) -> TextEncoder:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file")
    try:
        with path.open("rb") as file:
            arrays = dict(np.load(file, allow_pickle=False))
        header = check_format(json.loads(arrays["header"].tobytes()), _KIND, path)
        return _restore(header, arrays, words or _stored_words(header, arrays), tokenizer)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path} is damaged, or is not a slatewise text encoder") from None


def _stored_words(header: dict[str, Any], arrays: dict[str, Any]) -> Words:
    if header["vocabulary"] is None:
        try:
            return load_words(header["words"]["source"])
        except InputError as error:
            raise InputError(f"{error}. If the vectors have moved, give --words.") from None
    words = Words([], arrays["vectors"], [])
    # As they were stored, since folding them again could change their order.
    words.vocabulary, words.rows = pl.Series(header["vocabulary"]), plain(arrays["rows"], np.int32)
    words.kind = header["words"]["kind"]
    return words


def _restore(
    header: dict[str, Any], arrays: dict[str, Any], words: Words, tokenizer: Split | None
) -> TextEncoder:
    if words.fingerprint != header["words"]["fingerprint"]:
        raise InputError("these are not the word vectors that the encoder was fitted with")
    if (header["splitter"] == "custom") != (tokenizer is not None):
        raise InputError("load an encoder with the tokenizer that it was fitted with, if any")
    weights, components, shares = (
        plain(arrays[name], np.float32) for name in ("weights", "components", "shares")
    )
    # Kernels do not check their indices.
    if (
        weights.shape != (len(words.vocabulary),)
        or len(words) != len(weights)
        or components.shape != (len(shares), words.dimensions)
        or not 0 <= words.rows.min() <= words.rows.max() < len(words.vectors)
    ):
        raise ValueError("the arrays do not fit together")
    given = None if words.kind == "lsa" else words
    encoder = ENCODERS[header["method"]](given, tokenizer=tokenizer, **header["settings"])
    segmenter = None if header["splitter"] in ("custom", "unicode") else header["splitter"]
    pooling = Pooling(words, weights, bool(header["per_dimension"]), components, shares)
    return encoder.restore(Splitter(segmenter, tokenizer), pooling)
