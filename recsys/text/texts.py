"""Users' texts, in whatever collection they come, as the bytes that kernels read."""

import math
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recsys.base.errors import InputError
from recsys.base.kernels.blocks import thread_count

Texts = list[Any] | pl.Series
Bytes = NDArray[np.uint8]
Eights = NDArray[np.uint64]

PADDING = 8
_BYTES_AT_ONCE, _LEAST_SHARED_BYTES = 16 << 20, 200_000
_BYTES_A_TEXT = 16  # Even an empty one is work.
_SAMPLE = 200


def as_texts(texts: Any) -> Texts:
    """A list or series, which can be sliced, from any collection of strings."""
    if isinstance(texts, str | bytes) or len(getattr(texts, "shape", [0])) != 1:
        raise InputError("texts must be a list or one column of strings, such as ['a red hat']")
    return texts if isinstance(texts, list | pl.Series) else list(texts)


def as_text(value: Any) -> str:
    """Missing values are empty, a list of tags is its tags, and a number is its digits."""
    if isinstance(value, list | tuple | np.ndarray):
        return " ".join(map(as_text, value))
    if isinstance(value, bytes):
        raise InputError("texts must be strings, not bytes; decode them first")
    # Of pandas' missing values, NA refuses to be compared, so they go by their spelling.
    missing = not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")
    return "" if missing else str(value)


def as_strings(texts: Texts) -> pl.Series:
    """`as_text` of each, without nulls."""
    if isinstance(texts, list) or texts.dtype == pl.String:
        with suppress(TypeError, ValueError):
            return pl.Series(values=texts, dtype=pl.String).fill_null("")
    values = texts if isinstance(texts, list) else texts.to_list()
    return pl.Series([as_text(each).encode(errors="replace") for each in values]).cast(pl.String)


def batches(texts: Texts) -> list[slice]:
    """As many for each thread, and as large as memory allows: small ones find the caches cold."""
    lengths = as_strings(texts[:: 1 + len(texts) // _SAMPLE]).str.len_bytes()
    size = len(texts) * (_BYTES_A_TEXT + int(lengths.sum()) // max(1, len(lengths)))
    threads = thread_count() if size > _LEAST_SHARED_BYTES else 1
    count = max(1, min(len(texts), threads * math.ceil(size / _BYTES_AT_ONCE)))
    return [slice(*ends) for ends in pairwise(len(texts) * at // count for at in range(count + 1))]


def as_bytes(texts: Texts) -> Bytes:
    """UTF-8, with a NUL after each text and none inside, and more NULs for reading ahead."""
    strings = as_strings(texts)
    joined = pl.concat([strings, pl.Series(["\0" * PADDING])]).str.join("\0")
    data = np.frombuffer(joined.cast(pl.Binary).item(), np.uint8)
    if len(data) - np.count_nonzero(data) > len(texts) + PADDING:
        return as_bytes(strings.str.replace_all("\0", " ", literal=True))
    return data


def eights(data: Bytes) -> Eights:
    """The eight bytes from each position on, so that most words are read in one step."""
    return np.ndarray(len(data) - PADDING, np.uint64, data, strides=(1,))
