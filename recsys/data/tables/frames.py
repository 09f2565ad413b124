"""Taking the cells of a polars or pandas frame, without importing pandas or pyarrow."""

from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from recsys.base.errors import InputError
from recsys.data.tables.cells import Cells


def read_frame(frame: Any) -> Cells:
    """The cells of a frame. A named pandas index counts as a column.

    A SciPy matrix is a table of `user` and `item`, which are its row and column, and `weight`.
    """
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        return Cells(frame.columns, frame.to_series)
    if hasattr(type(frame), "tocoo"):
        matrix = frame.tocoo()
        return read_frame(
            pl.DataFrame({"user": matrix.row, "item": matrix.col, "weight": matrix.data})
        )
    if not (hasattr(frame, "iloc") and hasattr(frame, "columns")):
        raise InputError(f"expected a path or a polars or pandas frame, not {type(frame).__name__}")
    if levels := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(levels)
    return Cells([str(name) for name in frame.columns], lambda at: _from_pandas(frame.iloc[:, at]))


def _from_pandas(column: Any) -> pl.Series:
    if getattr(column.dtype, "tz", None) is not None:
        column = column.dt.tz_convert(None)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufM":
        values = column.to_numpy()
        if values.dtype.kind == "M":
            values = values.astype("datetime64[us]")
        return pl.Series(values, nan_to_null=True)
    # Converting each distinct value once is several times faster. Lists cannot be hashed.
    with suppress(TypeError, NotImplementedError):
        codes, distinct = column.factorize()
        return series_of_objects([None, *distinct.tolist()]).gather(codes + 1)
    cells = zip(column.tolist(), column.isna().tolist(), strict=True)
    return series_of_objects([None if missing else cell for cell, missing in cells])


def series_of_objects(cells: list[Any]) -> pl.Series:
    """In their own type if they share one that polars knows, and otherwise as text."""
    types = set(map(type, cells))
    if any(issubclass(kind, np.ndarray | np.generic) for kind in types):
        cells = [cell.tolist() if hasattr(cell, "tolist") else cell for cell in cells]
        types = set(map(type, cells))
    if len(types - {type(None)}) <= 1 or types <= {int, float, type(None)}:
        series = pl.Series(cells, strict=False)
        if series.dtype != pl.Object and (
            not series.has_nulls() or series.null_count() == cells.count(None)
        ):
            return series
    return pl.Series(list(map(_as_text, cells)), dtype=pl.String)


def _as_text(cell: Any) -> str | None:
    """Mixed or foreign objects, such as 7 or 7.0 beside "A7", or UUIDs, have a faithful text."""
    if isinstance(cell, float):
        return None if np.isnan(cell) else str(cell).removesuffix(".0")
    return None if cell is None else str(cell)
