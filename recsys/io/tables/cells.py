"""A table as its format holds it, before columns are chosen and converted."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

SAMPLE_ROWS = 10_000
"""This many of a table's first rows decide what its columns are."""


@dataclass(frozen=True)
class Cells:
    """Columns are fetched one by one, so that those not asked for cost nothing."""

    headers: list[str]
    column: Callable[[int], pl.Series]
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Where the user finds the row with this index."""
    headerless: bool = False
    padded: bool = False
    """Whether values may have spaces or formula guards around them."""
    from_text: bool = False
    """Whether words may be spelt as editors leave them, with no-break spaces or loose accents."""
    untyped: bool = False
    """Whether the format writes the number 7.0 and the text "7.0" alike."""
    decimal_commas: bool = False
    """Whether the table shows signs of a locale in which 1.200 means 1200."""
    head: Callable[[int], pl.Series] | None = None
    """A column's first `SAMPLE_ROWS`, where they cost much less than all of it."""

    def first_rows(self, at: int) -> pl.Series:
        return (self.head or self.column)(at).alias("").head(SAMPLE_ROWS)


@dataclass
class Notation:
    """How a column writes its values. The first chunk of a file fills this in for the others."""

    decimal_mark: str | None = None
    date_order: str | None = None
    time_unit: str | None = None
    id_suffix: str | None = None
    """The zeros after the point, in ids that are whole numbers written as decimals."""


class BadCell(Exception):
    """A value that cannot be converted. The reader adds the file, line and column."""

    def __init__(self, values: pl.Series, bad: pl.Series, problem: str) -> None:
        self.row: int = next(iter(bad.arg_true()), 0)
        value = next(iter(values.slice(self.row, 1).to_list()), None)
        super().__init__(f"{repr(value)[:60]} {problem}")
