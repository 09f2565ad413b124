"""Embeddings: unit vectors with their items' ids and their provenance."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from recsys.base.arrays import Floats, Indices, Mask, aligned_rows, plain
from recsys.base.errors import InputError
from recsys.base.kernels.blocks import map_blocks
from recsys.base.kernels.vectors import as_floats, normalise
from recsys.base.limits import check_dimensions
from recsys.data.ids import Ids
from recsys.data.items.provenance import Provenance


class Embeddings:
    """An (items, dimensions) matrix scaled to unit rows.

    A row of zeros or of NaN means that the item has no vector. `ids` default to row numbers.
    """

    vectors: Floats
    has_vector: Mask

    def __init__(
        self, vectors: ArrayLike, ids: Any = None, provenance: Provenance | None = None
    ) -> None:
        raw = as_matrix(vectors)
        self.ids = Ids.count(len(raw)) if ids is None else Ids.of(ids, "item")
        if len(self.ids) != len(raw):
            raise InputError(f"{len(self.ids):,} ids were given for {len(raw):,} vectors")
        self.provenance = provenance or Provenance()
        self.vectors = aligned_rows(*raw.shape)
        self.has_vector = np.empty(len(raw), np.bool_)
        task = partial(normalise, raw, self.vectors, self.has_vector)
        for broken in map_blocks(task, len(raw), raw.size // 16):
            if broken >= 0:
                raise InputError(f"the vector of item {self.ids[broken]!r} holds NaN or infinity")

    @staticmethod
    def load(source: Any, **options: Any) -> Embeddings:
        """From `.npy`, `.npz`, or a table or frame with `item` and `vector` columns."""
        # Found by name, since the files' readers and writers import this type.
        reading = resolve_name("recsys.io.tables.options:ReadOptions")(**options)
        load = resolve_name("recsys.io.embedding_files:load_embeddings")
        return cast(Embeddings, load(source, reading))

    def save(self, path: str | Path) -> None:
        """Write Parquet with `item` and `vector`, and the provenance in its metadata."""
        resolve_name("recsys.io.embedding_files:save_embeddings")(self, Path(path))

    def to_frame(self) -> pl.DataFrame:
        frame = pl.DataFrame({"item": self.ids.values, "vector": self.vectors})
        return frame.with_columns(vector=pl.when(pl.Series(self.has_vector)).then("vector"))

    def __len__(self) -> int:
        return len(self.vectors)

    def __repr__(self) -> str:
        return (
            f"Embeddings({len(self):,} items, {self.dimensions} dimensions, "
            f"{np.count_nonzero(~self.has_vector):,} without a vector, {self.provenance.encoder})"
        )

    @property
    def dimensions(self) -> int:
        return int(self.vectors.shape[1])

    def rows_of(self, ids: Ids) -> Indices:
        """The row of each id's vector, or -1 where it has none."""
        rows = self.ids.locate(ids)
        rows[~self.has_vector[rows]] = -1
        return rows

    def for_items(self, ids: Ids) -> Embeddings:
        """The same space over another catalogue."""
        if self.ids.same_as(ids):
            return self
        rows = self.rows_of(ids)
        return Embeddings(self.vectors[rows] * (rows >= 0)[:, None], ids, self.provenance)

    @property
    def centre(self) -> Floats:
        """The mean of the unit vectors."""
        total = self.vectors.sum(axis=0, dtype=np.float64)
        return plain(total / max(1, np.count_nonzero(self.has_vector)), np.float32)


def as_matrix(vectors: ArrayLike) -> NDArray[Any]:
    """Users' vectors as a float matrix in the kernels' layout."""
    try:
        matrix = as_floats(vectors)
    except (TypeError, ValueError) as error:
        raise InputError(f"vectors must be equally long rows of numbers: {error}") from None
    if matrix.ndim != 2:
        raise InputError(f"vectors must have the shape (items, dimensions), not {matrix.shape}")
    check_dimensions(matrix.shape[1])
    return matrix
