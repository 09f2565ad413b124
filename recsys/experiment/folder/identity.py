"""What a run was made from: its settings, its inputs' hashes and the libraries' versions."""

import hashlib
import os
import platform
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import to_jsonable_python

from recsys.base.errors import InputError
from recsys.base.plugins import plugin_file
from recsys.base.settings import Settings
from recsys.data.items.embeddings import Embeddings
from recsys.data.items.provenance import fingerprint
from recsys.data.lists import ItemLists
from recsys.io.formats.frames import read_frame
from recsys.io.formats.parquet import file_version
from recsys.io.formats.pipes import take_hash
from recsys.io.formats.write import paths_among

_LIBRARIES = ("slatewise", "implicit", "numba", "numpy", "optuna", "polars", "scipy")


def versions_of_inputs(options: Settings) -> dict[Path, object]:
    """Taken before the inputs are read, to tell later whether a hash is that of what was read."""
    return {path: _version(path) for path in paths_among(options.inputs().values())}


def describe(options: Settings, versions: dict[Path, object]) -> dict[str, Any]:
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
    changed = {path for path, before in versions.items() if _version(path) != before}
    # Once for each path, as a pipe's hash can be taken only once.
    hash_file = cache(lambda path: _unknown() if path in changed else _hash_files(path))
    return {
        "settings": settings,
        "inputs": {
            name: {
                "path": str(source) if _is_path(source) else None,
                "hash": _hash(source, hash_file),
            }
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


def _hash(source: Any, hash_file: Callable[[Path], str]) -> str:
    if _is_path(source):
        return hash_file(Path(source).expanduser())
    if isinstance(source, np.ndarray):
        return fingerprint(source)
    if hasattr(source, "tocsr"):
        source = ItemLists.from_csr(source)
    if isinstance(source, ItemLists) and source.disliked is not None:
        parts = (replace(source, disliked=None), source.disliked)
        return "".join(_hash(part, hash_file) for part in parts)
    cells = read_frame(source.to_frame() if isinstance(source, ItemLists | Embeddings) else source)
    columns = [pl.Series(cells.headers), *map(cells.column, range(len(cells.headers)))]
    return fingerprint(*(column.hash().to_numpy() for column in columns))


def _version(path: Path) -> object:
    return {file: file_version(file) for file in (path, *path.rglob("*")) if file.is_file()}


def _unknown() -> str:
    """Equal to no other hash, so that no study is resumed on it."""
    return f"unknown-{os.urandom(16).hex()}"


def _hash_files(path: Path) -> str:
    """SHA-256 of a file, of what came through a pipe, or of a folder's files' names and hashes."""
    if path.is_dir():
        # Names count, since a partition's values are only in its folder's name.
        parts = [(child.name, _hash_files(child)) for child in sorted(path.iterdir())]
        return hashlib.sha256(repr(parts).encode()).hexdigest()
    if not path.is_file():
        return take_hash(path) or _unknown()
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror})") from None
