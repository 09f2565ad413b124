"""Turning a column into numbers, however its writer grouped and marked them."""

import polars as pl

from recsys.io.tables.cells import BadCell, Notation
from recsys.io.tables.vocabulary import NO, YES

_MISSING = ["", "na", "n/a", "#n/a", "null", "none", "\\n", "<na>", "nan", "nat"]
_WITH_POINT = r"^[-+]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?$"
_WITH_COMMA = r"^[-+]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?$"


def without_missing_marks(text: pl.Series) -> pl.Series:
    """Stripped text, with null for NA, NULL and the like."""
    text = text.str.strip_chars()
    return text.set(text.str.to_lowercase().is_in(_MISSING).fill_null(False), None)


def as_flags(text: pl.Series) -> pl.Series:
    """With "1" for words such as "yes", and "0" for "no"."""
    answers = dict.fromkeys(YES, "1") | dict.fromkeys(NO, "0")
    return text.str.strip_chars().str.to_lowercase().replace(answers)


def to_numbers(values: pl.Series, notation: Notation, decimal_commas: bool = False) -> pl.Series:
    """Floats, with null for NaN. `decimal_commas` says that 1.200 may well mean 1200 here."""
    if values.dtype in (pl.Float32, pl.Float64):
        return _without_nan(values)
    if values.dtype.is_numeric() or values.dtype == pl.Boolean:
        return values.cast(pl.Float64)
    if values.dtype != pl.String:
        raise BadCell(values, values.is_not_null(), "is not a number")

    decimal_mark = notation.decimal_mark
    point_is_decimal = decimal_mark == "point" or (decimal_mark is None and not decimal_commas)
    numbers = values.cast(pl.Float64, strict=False)
    if point_is_decimal and numbers.null_count() == values.null_count():
        return _without_nan(numbers)

    text = without_missing_marks(values).str.normalize("NFKC").str.replace("−", "-", literal=True)
    text = text.str.replace_all(r"[ '’](\d{3})", "$1")
    point, comma = text.str.contains(_WITH_POINT), text.str.contains(_WITH_COMMA)
    if (point & ~comma).any():
        decimal_mark = "point"
    elif (comma & ~point).any():
        decimal_mark = "comma"
    elif decimal_mark is None:
        open_to_both = point & text.str.contains("[.,]" if decimal_commas else ",")
        if open_to_both.any():
            problem = "may have a decimal mark or a thousands mark; set --decimal-mark"
            raise BadCell(values, open_to_both, f"{problem} to point or comma")

    notation.decimal_mark = decimal_mark
    if decimal_mark == "comma":
        plain, fits = text.str.replace_all(".", "", literal=True).str.replace(",", "."), comma
    else:
        plain, fits = text.str.replace_all(",", ""), point
    numbers = plain.zip_with(fits.fill_null(False), text).cast(pl.Float64, strict=False)
    bad = numbers.is_null() & text.is_not_null()
    if bad.any():
        mixed = comma[bad.arg_true()[0]] and not point[bad.arg_true()[0]]
        problem = "has a decimal comma, where others have a point" if mixed else "is not a number"
        raise BadCell(values, bad, f"{problem}; correct the cell, or delete the row")
    return _without_nan(numbers)


def _without_nan(numbers: pl.Series) -> pl.Series:
    return numbers.fill_nan(None) if numbers.is_nan().any() else numbers
