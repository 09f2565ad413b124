"""A checksum in the metadata of the Parquet files that we write, since the format has none.

It is the sum of the file's eight-byte words, with zeros written for the checksum itself. That
catches any one changed word, and costs a fraction of what a CRC would.
"""

import re
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from recsys.base.errors import InputError

_KEY, _BLANK = "slatewise-checksum", "0" * 16
# A program that rewrites a file may keep its metadata, but then signs with its own name.
_ENTRY = re.compile(rf"(?s){_KEY}\x18\x10(.{{16}}).*Polars".encode())
_TAIL_BYTES, _BLOCK_BYTES = 1 << 16, 1 << 18


def sink_sealed(
    rows: pl.LazyFrame, path: Path, metadata: dict[str, str] | None = None, **options: Any
) -> None:
    rows.sink_parquet(path, metadata=(metadata or {}) | {_KEY: _BLANK}, **options)
    with path.open("r+b") as file:
        if (at := _place(file)) is not None:
            checksum = _checksum(file, at)
            file.seek(at)
            file.write(checksum)


def check_seal(path: Path) -> None:
    """Other programs' files pass, and so do those of our first release."""
    with path.open("rb") as file:
        if (at := _place(file)) is not None:
            checksum = _checksum(file, at)
            file.seek(at)
            if file.read(len(_BLANK)) != checksum:
                raise InputError(f"{path} is damaged (its bytes have changed since it was written)")


def _place(file: BinaryIO) -> int | None:
    start = file.seek(max(0, file.seek(0, 2) - _TAIL_BYTES))
    tail = file.read()
    entry = _ENTRY.match(tail, max(0, tail.rfind(_KEY.encode())))
    return None if entry is None else start + entry.start(1)


def _checksum(file: BinaryIO, at: int) -> bytes:
    file.seek(0)
    total, stop = 0, at - at % _BLOCK_BYTES
    for _ in range(0, stop, _BLOCK_BYTES):
        total += int(np.frombuffer(file.read(_BLOCK_BYTES), "<u8").sum())
    rest = bytearray(file.read())
    rest[at - stop : at - stop + len(_BLANK)] = _BLANK.encode()
    total += int(np.frombuffer(rest + bytes(-len(rest) % 8), "<u8").sum())
    return b"%016x" % (total % 2**64)
