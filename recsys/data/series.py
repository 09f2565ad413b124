"""Making and changing polars series."""

from typing import Any

import numpy as np
import polars as pl

_MANY = 100_000


def on_all_cores(values: pl.Series, change: pl.Expr) -> pl.Series:
    """A series' own methods use one core. A lazy query uses all, but takes a while to start."""
    frame = values.to_frame()
    found = frame.lazy().select(change).collect() if len(values) >= _MANY else frame.select(change)
    return found.to_series()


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
    return pl.Series(list(map(as_text, cells)), dtype=pl.String)


def as_text(cell: Any) -> str | None:
    """Mixed or foreign objects, such as 7 or 7.0 beside "A7", or UUIDs, have a faithful text."""
    if isinstance(cell, float):
        return None if np.isnan(cell) else str(cell).removesuffix(".0")
    if isinstance(cell, bytes):
        return cell.decode()
    return None if cell is None else str(cell)
