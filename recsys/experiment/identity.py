"""What a run was made from: its settings, its inputs' hashes and the libraries' versions."""

import hashlib
import os
import platform
import sys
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
from recsys.data.tables.frames import read_frame

_LIBRARIES = ("slatewise", "implicit", "numba", "numpy", "optuna", "polars", "scipy")


def describe(options: Settings) -> dict[str, Any]:
    inputs = options.inputs()
    given = {name: value for name, value in options if name not in ("out", *inputs)}
    plugins = [*given["method"], *given["metric"], *given["maximize"]]
    settings = to_jsonable_python(given, serialize_unknown=True, fallback=_name_of)
    for name in ("words", "frequencies"):
        if given.get(name) and Path(given[name]).exists():
            inputs[name] = given[name]
    inputs |= {str(file): file for file in map(_source_of, plugins) if file}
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


def _source_of(plugin: Any) -> Path | None:
    """The file of a user's own method or metric, so that an edit to it starts a new study."""
    if isinstance(plugin, str):
        return plugin_file(plugin)
    module = sys.modules.get(getattr(plugin, "compute", plugin).__module__)
    file = getattr(module, "__file__", None)
    return Path(file) if file and Path(file).is_file() else None


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _hash(source: Any) -> str:
    if _is_path(source):
        return _hash_files(Path(source).expanduser())
    if isinstance(source, np.ndarray):
        return fingerprint(source)
    if hasattr(source, "tocsr"):
        source = ItemLists.from_csr(source)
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
