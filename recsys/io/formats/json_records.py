"""Parsing JSON Lines, or one JSON array of objects."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from recsys.base.errors import InputError
from recsys.io.formats.wrappers import unwrapped
from recsys.io.tables.cells import Cells

# polars' time grows with the cube of the depth.
_DEEPEST = 32
_NO_MARKS = bytes(set(range(256)) - set(b'[]{}"\n'))
_STEPS = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)


def read_json(text: str) -> Cells:
    is_array = text.lstrip().startswith("[")
    read = pl.read_json if is_array else pl.read_ndjson
    _check_depth(data := text.encode())
    try:
        frame = read(data, infer_schema_length=None)
    except pl.exceptions.PolarsError:
        # polars refuses the NaN and Infinity that Python writes, and names no line.
        records = _array_records(text) if is_array else _line_records(text)
        lines = "\n".join(map(json.dumps, records))
        frame = pl.read_ndjson(lines.encode(), infer_schema_length=None)
    return Cells(
        frame.columns,
        lambda at: unwrapped(frame.to_series(at)),
        lambda row: f"record {row + 1}",
        from_text=True,
    )


def _check_depth(data: bytes) -> None:
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = data.translate(None, _NO_MARKS).replace(b'""', b"")
    # What quotes are left have brackets between them, or belong to a line that was cut short.
    brackets = np.frombuffer(re.sub(rb'"[^"\n]*"?', b"", marks), np.uint8)
    if np.cumsum(_STEPS[brackets], dtype=np.int32).max(initial=0) > _DEEPEST:
        raise InputError(
            f"its JSON is nested deeper than the limit of {_DEEPEST} levels; leave that field out"
        )


def _array_records(text: str) -> Any:
    try:
        return _parse(text)
    except RecursionError:
        raise InputError("the JSON array is broken") from None
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno} breaks the JSON array ({error.msg})") from None


def _line_records(text: str) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        if line.strip():
            try:
                record = _parse(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise InputError(f"line {number} is not one whole JSON object, as JSON Lines needs")
            yield record


def _parse(text: str) -> Any:
    return json.loads(text, parse_constant=lambda word: None if word == "NaN" else word)
