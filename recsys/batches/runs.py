"""Runs: chunks of a table, sorted by user and stored, from which any range of users can be read."""

import uuid
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recsys.base.arrays import Offsets, offsets_of
from recsys.data.events import complete_rows
from recsys.data.ids import Ids
from recsys.data.lists import group_rows
from recsys.io.loading.lists import EVENT_COLUMNS, check_filled
from recsys.io.tables.columns import Column
from recsys.io.tables.read import Table

CODED = ("item", "system")
_USERS_A_GROUP, _EXTRA_ROWS_A_GROUP = 8_192, 32_768
_GOLDEN = 0.618034

Counted = tuple[Ids, Offsets]
"""Items, and the rows that name each."""
Gaps = Counter[tuple[str, ...]]
"""How many rows lack each set of columns."""


@dataclass(frozen=True, eq=False)
class Summary:
    """What the driver learns of a chunk."""

    name: str
    headers: dict[str, str]
    numeric: bool
    """Whether the users are ordered as integers."""
    marks: pl.Series
    """The keys of evenly spaced rows."""
    ratings: NDArray[Any]
    """An even sample, with the lowest and the highest."""
    gaps: Gaps
    systems: list[str]
    """In the order in which they come."""


@dataclass(frozen=True, eq=False)
class Run:
    """`users.parquet` has each user's id and number of rows; each other column is one array.

    Extra columns of events, which may have any type and gaps, are in `extra.parquet`.
    """

    folder: Path
    columns: dict[str, np.dtype[Any]]
    rows: int
    edges: Offsets | None = None
    """(parts + 1, 2): the user and the row at which each part starts."""

    @classmethod
    def write(
        cls,
        table: Table,
        extra: Sequence[Column] | None,
        numeric: bool | None,
        scratch: Path,
        step: int,
        number: int,
    ) -> tuple[Self, Summary, Counted]:
        """Events have `extra` columns, if only none.

        Every `step`th row is marked, from a start that differs with the chunk's `number`.
        """
        frame, aside, gaps = table.frame, selected(table.frame, extra or ()), Gaps()
        if extra is None:
            check_filled(table)
            frame = frame.with_columns(pl.col("^system$").fill_null("None"))
        else:
            core = replace(table, frame=selected(frame, EVENT_COLUMNS))
            (frame, kept, _), gaps = complete_rows(core), _gaps_in(core.frame)
            aside = aside if kept is None else aside.select(pl.all().gather(kept))
        key_ids, users = Ids.encode(frame["user"])
        numeric = key_ids.values.dtype.is_integer() if numeric is None else numeric
        keys = sort_keys(key_ids, numeric)
        if not keys.is_sorted():
            by_key = keys.arg_sort().to_numpy()
            key_ids, keys = key_ids.take(by_key), keys.gather(by_key)
            users = np.argsort(by_key).astype(np.int32)[users]
        offsets, order = group_rows(users, len(key_ids))

        # A new name at each attempt, since a worker that is taken for lost may still be writing.
        (folder := scratch / uuid.uuid4().hex).mkdir()
        listed = pl.DataFrame({"user": key_ids.values, "rows": np.diff(offsets)})
        listed.write_parquet(
            folder / "users.parquet", compression="lz4", row_group_size=_USERS_A_GROUP
        )
        if aside.width:
            aside[order].write_parquet(
                folder / "extra.parquet", compression="lz4", row_group_size=_EXTRA_ROWS_A_GROUP
            )
        ids, arrays = dict[str, Ids](), dict[str, NDArray[Any]]()
        for column in frame.drop("user"):
            if column.name in CODED:
                ids[column.name], arrays[column.name] = Ids.encode(column)
                ids[column.name].values.to_frame().write_ipc(folder / f"{column.name}.ids")
            else:
                arrays[column.name] = column.to_physical().to_numpy()
            (folder / column.name).write_bytes(arrays[column.name][order].data)

        marked = np.arange(int(number * _GOLDEN % 1 * step), len(frame), step)
        ratings = arrays.get("rating", np.empty(0))
        summary = Summary(
            *(table.name, table.headers, numeric),
            keys.gather(np.searchsorted(offsets, marked, side="right") - 1),
            np.r_[ratings[::step], ratings.min(), ratings.max()] if len(ratings) else ratings,
            gaps,
            frame["system"].unique(maintain_order=True).to_list() if "system" in frame else [],
        )
        types = {name: values.dtype for name, values in arrays.items()}
        return cls(folder, types, len(frame)), summary, (ids["item"], np.bincount(arrays["item"]))

    def indexed(self, bounds: pl.Series, numeric: bool, ids: dict[str, Ids]) -> Self:
        """Ready to be read in the parts that start at `bounds`, with codes that index `ids`."""
        for name, everywhere in ids.items():
            own = Ids(pl.read_ipc((self.folder / f"{name}.ids").read_bytes()).to_series())
            np.save(self.folder / f"{name}.npy", everywhere.locate(own))
        listed = self._scan("users").collect()
        starts = sort_keys(Ids(listed["user"]), numeric).search_sorted(bounds, side="left")
        users = np.r_[0, starts.to_numpy(), len(listed)].astype(np.int64)
        return replace(self, edges=np.c_[users, offsets_of(listed["rows"].to_numpy())[users]])

    def piece(self, part: int) -> "Run":
        """The run as if it had only this one part."""
        assert self.edges is not None
        edges = self.edges[part : part + 2]
        return replace(self, rows=int(edges[1, 1] - edges[0, 1]), edges=edges)

    def read_users(self) -> pl.DataFrame:
        assert self.edges is not None
        first, last = self.edges[[0, -1], 0].tolist()
        return self._scan("users").slice(first, last - first).collect()

    def read(self, name: str) -> NDArray[Any]:
        assert self.edges is not None
        dtype, start = self.columns[name], int(self.edges[0, 1])
        values = np.fromfile(self.folder / name, dtype, self.rows, offset=start * dtype.itemsize)
        return np.load(self.folder / f"{name}.npy").take(values) if name in CODED else values

    def read_extra(self) -> pl.DataFrame:
        assert self.edges is not None
        if not (self.folder / "extra.parquet").exists():
            return pl.DataFrame()
        return self._scan("extra").slice(int(self.edges[0, 1]), self.rows).collect()

    def _scan(self, name: str) -> pl.LazyFrame:
        return scan_parts([self.folder / f"{name}.parquet"])


def selected(frame: pl.DataFrame, columns: Sequence[Column]) -> pl.DataFrame:
    """Those of the columns that the frame has."""
    names = {column.name for column in columns}
    return pl.DataFrame([column for column in frame if column.name in names])


def _gaps_in(frame: pl.DataFrame) -> Gaps:
    if not any(column.has_nulls() for column in frame):
        return Counter({(): len(frame)})
    patterns = frame.select(pl.all().is_null()).group_by(pl.all()).len().rows()
    return Counter({tuple(compress(frame.columns, empty)): rows for *empty, rows in patterns})


def sort_keys(users: Ids, numeric: bool) -> pl.Series:
    """Keys in the order of `Ids.encode`. Ids that read the same get the same key."""
    if numeric:
        values = users.values if users.values.dtype.is_integer() else users.text
        return values.cast(pl.Int128, strict=False).fill_null(0)
    return users.text.str.len_bytes().cast(pl.String).str.zfill(4) + users.text


def joined(columns: Sequence[pl.Series]) -> pl.Series:
    """Ids end to end; as text, if their types differ."""
    alike = len({column.dtype for column in columns}) == 1
    return pl.concat([column if alike else Ids(column).text for column in columns], rechunk=True)


def scan_parts(files: Iterable[Path]) -> pl.LazyFrame:
    """The Parquet files that workers wrote, end to end."""
    scans = [pl.scan_parquet(file, glob=False, hive_partitioning=False) for file in files]
    return pl.concat(scans, how="vertical_relaxed")
