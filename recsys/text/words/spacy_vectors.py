"""A spaCy model's word vectors, read without spaCy."""

import json
from pathlib import Path

import msgpack
import numpy as np
import polars as pl
from numpy.typing import NDArray

from recsys.base.errors import InputError
from recsys.base.kernels.jit import leaf_kernel
from recsys.text.texts import Bytes, as_bytes
from recsys.text.words.vectors import Words

_MULTIPLIER, _SHIFT = np.uint64(0xC6A4A7935BD1E995), np.uint64(47)


def find_vocab(folder: Path) -> Path | None:
    """The `vocab` folder of a model, or of the package around it."""
    places = [folder, folder / "vocab", *sorted(folder.glob("*/vocab"))]
    return next((place for place in places if (place / "key2row").is_file()), None)


def read_spacy(vocab: Path) -> Words:
    try:
        # Copy-on-write, because kernels are compiled for writable arrays.
        vectors = np.load(vocab / "vectors", mmap_mode="c", allow_pickle=False)
        row_of = msgpack.unpackb((vocab / "key2row").read_bytes(), strict_map_key=False)
        strings = json.loads((vocab / "strings.json").read_bytes())
        meta = vocab.parent / "meta.json"
        language = json.loads(meta.read_bytes()).get("lang") if meta.is_file() else None
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"the spaCy model in {vocab.parent} cannot be read ({error})") from None
    keys = np.empty(len(strings), np.uint64)
    _murmur(as_bytes(strings), keys)
    rows = pl.Series(list(map(row_of.get, keys.tolist())), dtype=pl.Int64)
    table = pl.DataFrame({"word": strings, "row": rows}).filter(
        pl.col("row").is_between(0, len(vectors) - 1)
    )
    if table.is_empty():
        raise InputError(f"the spaCy model in {vocab.parent} has no word vectors; try an lg model")
    words = Words(table["word"], vectors, table["row"])
    words.language = language
    return words


@leaf_kernel
def _murmur(data: Bytes, keys: NDArray[np.uint64]) -> None:
    """Appleby's MurmurHash64A with seed 1, spaCy's key, of each NUL-ended string."""
    start = 0
    for string in range(len(keys)):
        stop = start
        while data[stop]:
            stop += 1
        key = np.uint64(1) ^ (np.uint64(stop - start) * _MULTIPLIER)
        for at in range(start, stop, 8):
            block = np.uint64(0)
            for byte in range(min(8, stop - at)):
                block |= np.uint64(data[at + byte]) << np.uint64(8 * byte)
            if stop - at >= 8:
                block *= _MULTIPLIER
                block = (block ^ (block >> _SHIFT)) * _MULTIPLIER
            key = (key ^ block) * _MULTIPLIER
        key = (key ^ (key >> _SHIFT)) * _MULTIPLIER
        keys[string] = key ^ (key >> _SHIFT)
        start = stop + 1
