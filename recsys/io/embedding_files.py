"""Embeddings on disk: Parquet with `item` and `vector`, other tables, `.npy` and `.npz`."""

import os
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from recsys.base.errors import InputError
from recsys.data.items.embeddings import Embeddings
from recsys.data.items.provenance import Provenance
from recsys.io.archive import read_stored_table, read_table_stamp, write_stamped_table
from recsys.io.formats.write import check_output, write_table
from recsys.io.tables.columns import ITEM, VECTOR
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.read import Source, read_table
from recsys.io.versions import reading_stored

_KIND = "embeddings"
_MATRICES = (*VECTOR.spellings, "vector", "item_factors")

Vectors = Embeddings | np.ndarray | Source


def load_embeddings(source: Vectors, options: ReadOptions) -> Embeddings:
    if isinstance(source, Embeddings):
        return source
    if isinstance(source, np.ndarray):
        return Embeddings(source)
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    if path and path.is_file() and path.suffix.lower() in (".npy", ".npz"):
        return _load_numpy(path)
    if path and (provenance := stored_provenance(path)):
        with reading_stored(path):
            return embeddings_of_frame(read_stored_table(path), provenance)
    table = read_table(source, (ITEM, VECTOR), options)
    frame = table.frame
    if frame.is_empty():
        raise InputError(f"{table.name} has no vectors")
    if table.headerless and frame["item"].str.contains(r"^-?\d*\.\d+([eE][-+]?\d+)?$").all():
        raise InputError(
            f"{table.name} has no header line, and its first column looks like a dimension; "
            "put the items' ids first under the header 'item', or save the matrix as .npy"
        )
    return embeddings_of_frame(frame)


def embeddings_of_frame(frame: pl.DataFrame, provenance: Provenance | None = None) -> Embeddings:
    vectors = frame["vector"].to_numpy()
    if frame["vector"].has_nulls():
        vectors = np.where(frame["vector"].is_null().to_numpy()[:, None], np.float32(0), vectors)
    return Embeddings(vectors, frame["item"], provenance)


def save_embeddings(space: Embeddings, path: Path, titles: pl.Series | None = None) -> None:
    frame = space.to_frame() if titles is None else space.to_frame().with_columns(title=titles)
    write_vectors(frame.lazy(), space.provenance, path)


def write_vectors(frame: pl.LazyFrame, provenance: Provenance, path: Path) -> None:
    """Only Parquet has room for the provenance."""
    check_output(path)
    if path.suffix.lower() == ".parquet":
        write_stamped_table(path, _KIND, frame, provenance=provenance.model_dump())
    else:
        write_table(frame, path)


def stored_provenance(path: Path | None) -> Provenance | None:
    if path is None or not path.is_file():
        return None
    stamp = read_table_stamp(path, _KIND)
    return None if stamp is None else Provenance(**stamp["provenance"])


def _load_numpy(path: Path) -> Embeddings:
    with reading_stored(path), path.open("rb") as file:
        arrays = _arrays(file, path)
    matrices = [name for name, array in arrays.items() if array.ndim == 2]
    known = [name for name in matrices if name in _MATRICES]
    if len(chosen := known or matrices) != 1:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(
            f"{path.name} needs one (items, dimensions) array, 'vectors'; it has {shapes}"
        )
    return Embeddings(arrays[chosen[0]], _stored_ids(arrays, len(arrays[chosen[0]]), path))


def _arrays(file: BinaryIO, path: Path) -> dict[str, np.ndarray]:
    name = "vectors"
    try:
        stored = np.load(file, allow_pickle=False)
        if isinstance(stored, np.ndarray):
            return {name: stored}
        arrays = {}
        for name in stored:
            arrays[name] = stored[name]
    except ValueError as error:
        if "Object arrays" not in str(error):
            raise
        plain = f"np.stack({name})" if name in _MATRICES else f"np.asarray({name}, dtype=str)"
        raise InputError(
            f"{path.name}: {name!r} holds Python objects, which are not read as they can run "
            f"code; save it as {name}={plain}"
        ) from None
    return arrays


def _stored_ids(arrays: dict[str, np.ndarray], rows: int, path: Path) -> np.ndarray | None:
    for name in ("ids", "item", "items", *ITEM.spellings):
        if name in arrays:
            ids = arrays[name]
            return np.char.decode(ids, errors="replace") if ids.dtype.kind == "S" else ids
    for name, array in arrays.items():
        if array.shape == (rows,) and array.dtype.kind in "iuSU" and len(set(array)) == rows:
            raise InputError(f"{path.name}: {name!r} may be the items' ids; if so, name it 'ids'")
    return None
