"""A fitted encoder on disk: arrays and a JSON header in one `.npz` file, with no pickles."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from recsys.base.arrays import plain
from recsys.base.errors import InputError
from recsys.io.formats.write import whole_file
from recsys.io.versions import check_format, reading_stored, stamped
from recsys.text.pooling import Pooling
from recsys.text.words.sources import load_words
from recsys.text.words.vectors import Words

_KIND = "text-encoder"
_ARRAYS = ("weights", "components", "shares")
_MOST_COPIED_BYTES = 16 << 20


def write_encoder(path: Path, pooling: Pooling, **header: Any) -> None:
    words = pooling.words
    large = words.source is not None and words.vectors.nbytes > _MOST_COPIED_BYTES
    copied = words.kind != "table" and not large
    header = stamped(
        _KIND,
        **header,
        per_dimension=pooling.per_dimension,
        words={"kind": words.kind, "source": words.source, "fingerprint": words.fingerprint},
        vocabulary=words.vocabulary.to_list() if copied else None,
    )
    arrays = {name: getattr(pooling, name) for name in _ARRAYS}
    arrays |= {"vectors": words.vectors, "rows": words.rows} if copied else {}
    with whole_file(path) as temporary, temporary.open("wb") as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def read_encoder(path: Path, words: Words | None) -> tuple[dict[str, Any], Pooling]:
    with reading_stored(path):
        with path.open("rb") as file:
            arrays = dict(np.load(file, allow_pickle=False))
        header = check_format(json.loads(arrays["header"].tobytes()), _KIND, path)
        words = words or _stored_words(header, arrays)
        if words.fingerprint != header["words"]["fingerprint"]:
            raise InputError("these are not the word vectors that the encoder was fitted with")
        weights, components, shares = (plain(arrays[name], np.float32) for name in _ARRAYS)
        # Kernels do not check their indices.
        if (
            weights.shape != (len(words.vocabulary),)
            or len(words) != len(weights)
            or components.shape != (len(shares), words.dimensions)
            or not 0 <= words.rows.min() <= words.rows.max() < len(words.vectors)
        ):
            raise ValueError("its arrays do not fit together")
        return header, Pooling(words, weights, bool(header["per_dimension"]), components, shares)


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
