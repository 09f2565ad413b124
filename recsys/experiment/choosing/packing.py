"""Loaded inputs as JSON and Parquet. Only the types listed here are ever built from a file."""

import io
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import polars as pl

from recsys.data.ids import Ids
from recsys.data.items.catalogue import Catalogue
from recsys.data.items.embeddings import Embeddings
from recsys.data.items.provenance import Provenance
from recsys.data.lists import ItemLists
from recsys.data.log.events import Events
from recsys.data.log.split import Split
from recsys.data.requests import Requests
from recsys.experiment.pipeline.content import Content
from recsys.text.encoder import TextEncoder

_DATACLASSES = (Catalogue, Content, Events, ItemLists, Requests, Split)
_KINDS: dict[str, Any] = {
    kind.__name__: kind for kind in (*_DATACLASSES, Embeddings, Ids, Provenance)
}


def pack(value: Any, tables: list[bytes]) -> Any:
    """JSON for `value`. Its arrays and frames are added to `tables`, and named by their place."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, TextEncoder):  # It has a file of its own, and only its vectors are used.
        return None
    if isinstance(value, list | tuple):
        return [pack(entry, tables) for entry in value]
    if isinstance(value, np.ndarray | pl.Series | pl.DataFrame):
        frame = value if isinstance(value, pl.DataFrame) else pl.DataFrame({"values": value})
        frame.write_parquet(buffer := io.BytesIO(), compression_level=1, statistics=False)
        tables.append(buffer.getvalue())
        return {"kind": type(value).__name__, "table": len(tables) - 1}
    parts = {name: pack(part, tables) for name, part in _parts(value).items()}
    kinds = (name for name, kind in _KINDS.items() if isinstance(value, kind))
    return {"kind": next(kinds, "dict"), "parts": parts}


def unpack(packed: Any, tables: list[bytes]) -> Any:
    if isinstance(packed, list):
        return [unpack(entry, tables) for entry in packed]
    if not isinstance(packed, dict):
        return packed
    kind = packed["kind"]
    if "table" in packed:
        frame = pl.read_parquet(tables[packed["table"]])
        if kind == "DataFrame":
            return frame
        return frame["values"] if kind == "Series" else frame["values"].to_numpy(writable=True)
    parts = {name: unpack(part, tables) for name, part in packed["parts"].items()}
    built = parts if kind == "dict" else _KINDS[kind](**parts)
    if isinstance(built, Embeddings):  # Normalising again moved the last bits, which break ties.
        built.vectors[:] = parts["vectors"]
    return built


def _parts(value: Any) -> Mapping[str, Any]:
    """The arguments that build it again."""
    match value:
        case Mapping():
            return value
        case Ids():
            return {"values": value.values}
        case Embeddings():
            return {"vectors": value.vectors, "ids": value.ids, "provenance": value.provenance}
        case Provenance():
            return value.model_dump()
    if not isinstance(value, _DATACLASSES):
        raise TypeError(f"{type(value).__name__} cannot be stored")
    # What the requests need of the unmerged events is a step of its own.
    names = [field.name for field in fields(value) if field.init and field.name != "unmerged"]
    return {name: getattr(value, name) for name in names}
