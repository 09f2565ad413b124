"""Giving a column the type that its kind promises."""

import re
from contextlib import suppress

import polars as pl

from recsys.data.series import on_all_cores, series_of_objects
from recsys.io.formats.formulas import unguard
from recsys.io.tables.cells import BadCell, Cells, Notation
from recsys.io.tables.columns import Column
from recsys.io.tables.numbers import as_flags, to_numbers
from recsys.io.tables.times import to_times

# Looking costs no memory, and trimming a copy of the column.
_IS_PADDED = pl.first().str.starts_with("'") | (
    pl.first().str.strip_chars().str.len_bytes() < pl.first().str.len_bytes()
)


def convert(values: pl.Series, column: Column, cells: Cells, notation: Notation) -> pl.Series:
    """`values` as the kind of `column`. Raises BadCell at the first that does not fit."""
    if isinstance(values.dtype, pl.Categorical | pl.Enum | pl.Null):
        values = values.cast(pl.String)
    if column.kind == "rank" and values.dtype in (pl.Int32, pl.UInt32, pl.Int64):
        return values
    if column.kind == "flag" and values.dtype == pl.String:
        values = as_flags(values)
    if column.kind in ("number", "flag", "rank"):
        return to_numbers(values, notation, cells.decimal_commas)
    if column.kind == "time":
        return to_times(values, notation)
    if column.kind == "vector":
        return _to_vectors(values)
    values = _to_ids(values) if column.kind == "id" else _to_text(values)
    if values.dtype != pl.String:
        return values
    if cells.padded and on_all_cores(values, _IS_PADDED.any()).item():
        values = on_all_cores(values, unguard(pl.first().str.strip_chars()))
    if cells.from_text and column.kind == "text":
        values = values.str.normalize("NFC").str.replace_all("\xa0", " ").str.strip_chars()
    empty = values == ""
    return values.set(empty.fill_null(False), None) if empty.any() else values


def undo_decimal_ids(ids: pl.Series, notation: Notation) -> pl.Series:
    """17850 for 17850.0, if every id is written so.

    pandas does it to a column with gaps, and a warehouse to a column of decimals.
    """
    if ids.dtype != pl.String or not ids.count():
        return ids
    suffix = notation.id_suffix
    if suffix is None:
        zeros = re.search(r"\.0+$", str(ids.first(ignore_nulls=True)))
        suffix = zeros[0] if zeros else ""
    if suffix:
        # Beyond 15 digits a float, which has one zero, may have changed the id.
        more = "{0,14}" if suffix == ".0" else "*"
        whole = on_all_cores(ids, pl.first().str.contains(rf"^-?(0|[1-9][0-9]{more})\{suffix}$"))
        if whole.all():
            ids = on_all_cores(ids, pl.first().str.strip_suffix(suffix))
        elif notation.id_suffix:
            raise BadCell(ids, ~whole, f"does not end in {suffix} as the ids above do; correct it")
        else:
            suffix = ""
    notation.id_suffix = suffix
    return ids


def rounded_ids(ids: pl.Series) -> pl.Series:
    """Those like 4.00638E+12, of which a spreadsheet has kept only the first digits."""
    if ids.dtype != pl.String:
        return ids.clear()
    return ids.filter(ids.str.contains(r"^[1-9]([.,][0-9]+[eE]\+?|[eE]\+)[0-9]{2}$"))


def stack_dimensions(dimensions: list[pl.Series]) -> pl.Series:
    """Vectors from a column of numbers per dimension. A row of empty cells has no vector."""
    frame = pl.DataFrame({str(at): values for at, values in enumerate(dimensions)})
    present = pl.any_horizontal(pl.all().is_not_null())
    vectors = pl.when(present).then(pl.concat_arr(pl.all().cast(pl.Float32)))
    return _to_vectors(frame.select(vectors).to_series())


def _to_ids(values: pl.Series) -> pl.Series:
    if values.dtype.is_nested():
        raise BadCell(values, values.is_not_null(), "is not one id; give each its own row")
    if values.dtype == pl.Object:
        return series_of_objects(values.to_list())
    if isinstance(values.dtype, pl.BaseExtension):
        values = values.ext.storage()
    if values.dtype == pl.Binary:
        return _from_bytes(values)
    if values.dtype.is_decimal() and (values == values.floor()).all():
        whole = values.cast(pl.Int64, strict=False)
        fits = whole.null_count() == values.null_count()
        return whole if fits else values.cast(pl.Int128).cast(pl.String)
    if values.dtype.is_float():
        # pandas makes floats of integer ids as soon as one is missing.
        values = values.fill_nan(None)
        digits = 53 if values.dtype == pl.Float64 else 24
        if (inexact := values.abs() >= 2.0**digits).any():
            raise BadCell(values, inexact, "has lost digits as a float; store ids as text")
        if (values == values.floor()).all():
            return values.cast(pl.Int64)
    return values


def _from_bytes(values: pl.Series) -> pl.Series:
    """Parquet stores a UUID as its 16 bytes."""
    with suppress(pl.exceptions.ComputeError):
        text = values.cast(pl.String)
        if not text.str.contains(r"[\x00-\x08]").any():
            return text
    if (other := values.bin.size() != 16).any():
        raise BadCell(values, other, "is raw bytes; store ids as text or integers")
    parts = r"^(.{8})(.{4})(.{4})(.{4})"
    return values.bin.encode("hex").str.replace(parts, "${1}-${2}-${3}-${4}-")


def _to_text(values: pl.Series) -> pl.Series:
    if isinstance(values.dtype, pl.Array):
        values = values.arr.to_list()
    if isinstance(values.dtype, pl.List) and not values.dtype.inner.is_nested():
        return values.cast(pl.List(pl.String)).list.join("|")
    if values.dtype.is_nested():
        raise BadCell(values, values.is_not_null(), "is not text or a list of texts")
    return values if values.dtype == pl.String else values.cast(pl.String)


def _to_vectors(values: pl.Series) -> pl.Series:
    vectors = values
    if values.dtype == pl.String:
        numbers = values.str.extract_all(r"[^\s,;|\[\](){}]+")
        vectors = numbers.list.eval(pl.element().cast(pl.Float32, strict=False))
    if isinstance(vectors.dtype, pl.List):
        lengths = vectors.list.len().replace(0, None)
        width = next(iter(lengths.drop_nulls().head(1)), 1)
        if (lengths != width).any():
            raise BadCell(
                values, lengths != width, f"does not have {width} numbers as the first has"
            )
        frame = pl.DataFrame({"vector": vectors, "length": lengths})
        vectors = frame.select(pl.when(pl.col("length") > 0).then("vector")).to_series()
        vectors = vectors.list.to_array(width)
    if not isinstance(vectors.dtype, pl.Array) or vectors.dtype.inner.is_nested():
        raise BadCell(values, values.is_not_null(), "is not a list of numbers")
    if vectors.dtype.inner != pl.Float32:
        vectors = vectors.cast(pl.Array(pl.Float32, vectors.dtype.size), strict=False)
    if vectors.arr.explode(keep_nulls=False).has_nulls():
        gaps = vectors.arr.count_matches(None) > 0
        raise BadCell(values, gaps, "has an entry that is empty or not a number")
    return vectors
