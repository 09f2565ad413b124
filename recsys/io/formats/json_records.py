"""Parsing JSON Lines, or one JSON array of objects."""

import io
import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from recsys.base.errors import InputError
from recsys.io.tables.cells import Cells


def read_json(text: str) -> Cells:
    is_array = text.lstrip().startswith("[")
    read = pl.read_json if is_array else pl.read_ndjson
    try:
        frame = read(text.encode(), infer_schema_length=None)
    except pl.exceptions.PolarsError:
        # polars refuses the NaN and Infinity that Python writes, and names no line.
        records = _array_records(text) if is_array else _line_records(text)
        lines = "\n".join(map(json.dumps, records))
        frame = pl.read_ndjson(lines.encode(), infer_schema_length=None)
    return Cells(frame.columns, frame.to_series, lambda row: f"record {row + 1}", from_text=True)


def _array_records(text: str) -> Any:
    try:
        return _parse(text)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno} breaks the JSON array ({error.msg})") from None


def _line_records(text: str) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        if line.strip():
            try:
                record = _parse(line)
            except ValueError:
                record = None
            if not isinstance(record, dict):
                raise InputError(f"line {number} is not one whole JSON object, as JSON Lines needs")
            yield record


def _parse(text: str) -> Any:
    return json.loads(text, parse_constant=lambda word: None if word == "NaN" else word)
