"""Users' own ids, kept apart from the indices that kernels work on."""

from functools import cached_property
from typing import Any, Self, cast
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from recsys.base.arrays import Indices, Offsets, plain
from recsys.base.errors import InputError
from recsys.data.series import on_all_cores, series_of_objects

# Up to this many ids, a cached dict answers sooner than a join that hashes the whole catalogue.
_FEW = 2_000


class Ids:
    """Distinct ids; an id's index is its position.

    Ids are opaque and keep their type. Two ids are the same when they read the same as text, so
    the integer 7 matches "7", and "007" matches neither.

    A forked server inherits polars' thread pool without its threads, and any query then waits for
    ever. So only `encode` runs one, and `locate` unless one side is `serial`.
    """

    def __init__(self, values: pl.Series, serial: bool = False) -> None:
        self.values, self.serial = values, serial

    @classmethod
    def count(cls, size: int) -> Self:
        """Row numbers as ids."""
        return cls(pl.Series(np.arange(size)))

    @classmethod
    def of(cls, values: Any, what: str) -> "Ids":
        """Ids given by the user, in their order, checked to be present and distinct."""
        if isinstance(values, Ids):
            return values
        series = as_series(values)
        if series.has_nulls():
            raise InputError(f"{series.null_count():,} {what} ids are empty")
        if len(series.unique(maintain_order=True)) < len(series):
            raise InputError(
                f"the {what} id {series.filter(series.is_duplicated())[0]!r} appears twice"
            )
        return cls(series)

    @classmethod
    def in_order(cls, values: Any) -> tuple[Self, Indices]:
        """Like `encode`, for one request: the ids are serial, and numbered as they come."""
        series = as_series(values)
        if series.has_nulls():
            raise InputError(f"{series.null_count():,} ids are empty")
        numbers: dict[Any, int] = {}
        indices = [numbers.setdefault(id_, len(numbers)) for id_ in series.to_list()]
        return cls(series.unique(maintain_order=True), serial=True), np.array(indices, np.int32)

    @classmethod
    def encode(cls, column: pl.Series) -> tuple[Self, Indices]:
        """The distinct ids of a column without nulls, and each row's index among them.

        Text sorts by length first, so that digits get the same indices as the integers they spell
        and results do not depend on the file's format or row order.
        """
        if _are_dense(column):
            return cls._encode_dense(column)
        if (runs := runs_of(column)) is not None:
            ids, indices = cls.encode(runs[0])
            return ids, np.repeat(indices, runs[1])
        distinct = on_all_cores(column, pl.first().unique()).sort()
        if column.dtype != pl.String:
            return cls(distinct), _positions(column, distinct)
        distinct = distinct.gather(np.argsort(distinct.str.len_bytes(), kind="stable"))
        codes = on_all_cores(column, pl.first().cast(pl.Enum(distinct)).to_physical())
        return cls(distinct), plain(codes, np.int32)

    @classmethod
    def _encode_dense(cls, column: pl.Series) -> tuple[Self, Indices]:
        numbers = column.to_numpy()
        used = np.zeros(int(numbers.max()) + 1, np.bool_)
        used[numbers] = True
        index = np.cumsum(used, dtype=np.int32) - 1
        return cls(pl.Series(np.flatnonzero(used)).cast(column.dtype)), index[numbers]

    def __len__(self) -> int:
        return len(self.values)

    def __getstate__(self) -> dict[str, Any]:
        return {"values": self.values, "serial": self.serial}

    def __getitem__(self, index: int) -> Any:
        return self.values[int(index)]

    def take(self, indices: Any) -> "Ids":
        return Ids(self.values.gather(indices), self.serial)

    def same_as(self, other: "Ids") -> bool:
        return self is other or (
            len(self) == len(other) and self.values.equals(other.values, check_dtypes=True)
        )

    def locate(self, wanted: "Ids") -> Indices:
        """The index here of each wanted id, or -1."""
        if self.same_as(wanted):
            return np.arange(len(self), dtype=np.int32)
        if len(wanted) <= _FEW:
            return self._look_up(wanted)
        if (known := self._located.get(wanted)) is None:
            if self.serial or wanted.serial:
                known = self._look_up(wanted)
            elif self.values.dtype == wanted.values.dtype:
                known = _positions(wanted.values, self.values)
            else:
                known = _positions(wanted.text, self.text)
            self._located[wanted] = known
        return known.copy()

    def _look_up(self, wanted: "Ids") -> Indices:
        index = self.index
        return np.array([index.get(key, -1) for key in wanted.text.to_list()], np.int32)

    def union(self, other: "Ids") -> "Ids":
        """These ids at their own indices, then the other's new ones."""
        new = other.take(np.flatnonzero(self.locate(other) < 0))
        if not len(new):
            return self
        retyped = Ids(new.values.cast(self.values.dtype, strict=False))
        fits = self.values.dtype == new.values.dtype or retyped.text.equals(new.text)
        parts = [self.values, retyped.values] if fits else [self.text, new.text]
        return Ids(pl.concat(parts), self.serial or other.serial)

    @cached_property
    def text(self) -> pl.Series:
        text = self.values.cast(pl.String)
        if not self.values.dtype.is_float():
            return text
        # pandas turns integer ids into floats as soon as one is missing.
        return pl.Series(text.name, [id_ and id_.removesuffix(".0") for id_ in text], pl.String)

    @cached_property
    def _located(self) -> "WeakKeyDictionary[Ids, Indices]":
        """Every part, trial and metric asks for the same items again."""
        return WeakKeyDictionary()

    @cached_property
    def index(self) -> dict[str, int]:
        """Each id's position, by its text."""
        return {key: index for index, key in enumerate(self.text.to_list())}


def as_series(values: Any) -> pl.Series:
    """A polars series from a list, an array, or a pandas series or index. NaN is null."""
    if not isinstance(values, pl.Series):
        typed = hasattr(values, "dtype") and np.asarray(values).dtype != object
        values = pl.Series(np.asarray(values)) if typed else series_of_objects(list(values))
    if isinstance(values.dtype, pl.Categorical | pl.Enum):
        values = values.cast(pl.String)
    elif values.dtype.is_float():
        values = pl.Series(values.to_numpy(), nan_to_null=True)
    elif values.dtype.is_nested():
        raise InputError(f"ids must be one flat list, not a list of {values.dtype}")
    return values.alias("")  # type: ignore[no-any-return]


def runs_of(column: pl.Series) -> tuple[pl.Series, Offsets] | None:
    """The value and length of each run of equal rows, if the column starts with long runs."""
    if len(column) <= _FEW or len(column[:_FEW].rle()) >= _FEW // 4:
        return None
    runs = column.rle().struct
    return runs["value"].alias(column.name), plain(runs["len"], np.int64)


def _are_dense(ids: pl.Series) -> bool:
    """Whether a table with a place for every number will do, which is faster than hashing."""
    in_numpy = ids.dtype.is_integer() and ids.dtype not in (pl.Int128, pl.UInt128)
    if not in_numpy or ids.is_empty() or ids.has_nulls():
        return False
    return cast(int, ids.min()) >= 0 and cast(int, ids.max()) < 8 * len(ids)


def _positions(wanted: pl.Series, among: pl.Series) -> Indices:
    if _are_dense(wanted) and _are_dense(among):
        asked, known = wanted.to_numpy(), among.to_numpy()
        places = np.full(max(int(asked.max()), int(known.max())) + 1, -1, np.int32)
        places[known] = np.arange(len(known), dtype=np.int32)
        return plain(places[asked], np.int32)
    table = among.to_frame("id").lazy().with_row_index("position")
    found = wanted.to_frame("id").lazy().join(table, on="id", how="left", maintain_order="left")
    positions = found.select(pl.col("position").cast(pl.Int32).fill_null(-1)).collect()
    return plain(positions.to_series(), np.int32)
