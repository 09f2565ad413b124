"""What a run was made from: its settings, its inputs' hashes and the libraries' versions."""

import hashlib
import os
import platform
import sys
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import to_jsonable_python

from recsys.base.errors import InputError
from recsys.base.plugins import plugin_file
from recsys.base.settings import Settings
from recsys.data.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.data.provenance import fingerprint
from recsys.io.formats.frames import read_frame

_LIBRARIES = ("slatewise", "implicit", "numba", "numpy", "optuna", "polars", "scipy")


def describe(options: Settings) -> dict[str, Any]:
    inputs = options.inputs()
    given = {name: value for name, value in options if name not in ("out", "scheduler", *inputs)}
    plugins = [*given["method"], *given["metric"], *given["maximize"]]
    settings = to_jsonable_python(given, serialize_unknown=True, fallback=_name_of)
    for name in ("words", "frequencies"):
        if given.get(name) and Path(given[name]).exists():
            inputs[name] = given[name]
    inputs |= dict(filter(None, map(_source_of, plugins)))
    if isinstance(inputs.get("propensities"), str) and inputs["propensities"] == "popularity":
        settings["propensities"] = inputs.pop("propensities")
    return {
        "settings": settings,
        "inputs": {
            name: {"path": str(source) if _is_path(source) else None, "hash": _hash(source)}
            for name, source in inputs.items()
        },
        "versions": {"python": platform.python_version()}
        | {lib: version(lib) for lib in _LIBRARIES},
    }


def _name_of(value: Any) -> str:
    return str(getattr(value, "__qualname__", value))


def _source_of(plugin: Any) -> tuple[str, Any] | None:
    """The file of a user's own method or metric, so that an edit to it starts a new study."""
    if isinstance(plugin, str):
        return (str(named), named) if (named := plugin_file(plugin)) else None
    code = getattr(plugin, "compute", plugin)
    file = getattr(sys.modules.get(code.__module__), "__file__", None)
    if file and Path(file).is_file():
        return file, Path(file)
    # An edit in a notebook cannot be seen, so such code counts as new every time.
    return _name_of(code), np.frombuffer(os.urandom(16), np.uint8)


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _hash(source: Any) -> str:
    if _is_path(source):
        return _hash_files(Path(source).expanduser())
    if isinstance(source, np.ndarray):
        return fingerprint(source)
    if hasattr(source, "tocsr"):
        source = ItemLists.from_csr(source)
    if isinstance(source, ItemLists) and source.disliked is not None:
        return _hash(replace(source, disliked=None)) + _hash(source.disliked)
    cells = read_frame(source.to_frame() if isinstance(source, ItemLists | Embeddings) else source)
    columns = [pl.Series(cells.headers), *map(cells.column, range(len(cells.headers)))]
    return fingerprint(*(column.hash().to_numpy() for column in columns))


def _hash_files(path: Path) -> str:
    """SHA-256 of a file or, for a folder, of its files' hashes."""
    if path.is_dir():
        parts = [_hash_files(child) for child in sorted(path.iterdir())]
        return hashlib.sha256("".join(parts).encode()).hexdigest()
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror})") from None
