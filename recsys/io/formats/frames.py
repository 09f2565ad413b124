"""Taking the cells of a polars or pandas frame, without importing pandas or pyarrow."""

from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from recsys.base.errors import InputError
from recsys.data.series import series_of_objects
from recsys.io.formats.wrappers import unwrapped
from recsys.io.tables.cells import SAMPLE_ROWS, Cells


def read_frame(frame: Any) -> Cells:
    """The cells of a frame. A named pandas index counts as a column.

    A SciPy matrix is a table of `user` and `item`, which are its row and column, and `weight`.
    """
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        return Cells(frame.columns, lambda at: unwrapped(frame.to_series(at)))
    if hasattr(type(frame), "tocoo"):
        matrix = frame.tocoo()
        return read_frame(
            pl.DataFrame({"user": matrix.row, "item": matrix.col, "weight": matrix.data})
        )
    if not (hasattr(frame, "iloc") and hasattr(frame, "columns")):
        raise InputError(f"expected a path or a polars or pandas frame, not {type(frame).__name__}")
    if levels := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(levels)
    return Cells(
        [str(name) for name in frame.columns],
        lambda at: unwrapped(_from_pandas(frame.iloc[:, at])),
        head=lambda at: unwrapped(_from_pandas(frame.iloc[:SAMPLE_ROWS, at])),
    )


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
