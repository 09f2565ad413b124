"""The plain values inside the types that warehouses wrap them in."""

import numpy as np
import polars as pl

from recsys.base.errors import InputError
from recsys.base.limits import check_dimensions


def unwrapped(values: pl.Series) -> pl.Series:
    """Spark's vectors and BigQuery's arrays as lists, and times with any offset in UTC."""
    values = values.alias("")  # polars would take a name such as ^a.*$ for a pattern.
    if isinstance(values.dtype, pl.BaseExtension):
        values = values.ext.storage()
    dtype = values.dtype
    if isinstance(dtype, pl.Datetime) and (dtype.time_zone or "").startswith(("+", "-")):
        return values.dt.convert_time_zone("UTC")
    match _fields(dtype):
        case ["list"]:
            return unwrapped(values.struct.field("list"))
        case ["indices", "size", "type", "values"]:
            return _dense(values)
        case ["type", "values"]:  # JSON leaves out the fields that dense vectors lack.
            return values.struct.field("values")
    if isinstance(dtype, pl.List) and _fields(dtype.inner) in (["element"], ["item"]):
        return values.list.eval(pl.element().struct[0])
    return values


def _fields(dtype: object) -> list[str]:
    return sorted(field.name for field in dtype.fields) if isinstance(dtype, pl.Struct) else []


def _dense(vectors: pl.Series) -> pl.Series:
    """Spark marks a sparse vector with the type 0, and stores only its entries that are not 0."""
    fields = vectors.struct.unnest()
    is_sparse = (fields["type"] == 0).fill_null(False)
    if not is_sparse.any():
        return fields["values"]
    sparse = fields.filter(is_sparse)
    check_dimensions(size := sparse["size"][0] or 0)
    counts = sparse["indices"].list.len().fill_null(0)
    places, numbers = (sparse[name].explode(keep_nulls=False) for name in ("indices", "values"))
    if (
        sparse["size"].n_unique() > 1
        or len(places) != len(numbers)
        or not places.is_between(0, size - 1).all(ignore_nulls=False)
    ):
        raise InputError(f"its sparse vectors do not all fit the size {size}")
    matrix = np.zeros((len(sparse), size), np.float32)
    matrix[np.repeat(np.arange(len(sparse)), counts), places.to_numpy()] = numbers.to_numpy()
    both = pl.concat([fields["values"].cast(pl.List(pl.Float32)), pl.Series(matrix).arr.to_list()])
    own, made = np.arange(len(fields)), len(fields) - 1 + np.cumsum(is_sparse.to_numpy())
    return both.gather(np.where(is_sparse, made, own))
