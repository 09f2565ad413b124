"""Runs: chunks of a table, sorted by owner and stored, from which any range of owners can be read.

A row's owner is its user or, for a request with no user, the request.
"""

import uuid
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from recsys.base.arrays import Indices, Offsets, offsets_of
from recsys.batches.scratch import scan_parts
from recsys.data.ids import Ids
from recsys.data.lists import group_rows
from recsys.data.log.stats import LogStats
from recsys.data.series import on_all_cores

_OWNERS_A_GROUP, _ROWS_A_GROUP = 8_192, 16_384
_GOLDEN = 0.618034


@dataclass(frozen=True, eq=False)
class Run:
    """`owners.parquet` has each owner's id and number of rows, and `rows.arrow` the other columns.

    Items are stored as indices into the run's own ids, which `indexed` ties to the table's.
    """

    folder: Path
    rows: int
    edges: Offsets | None = None
    """(parts + 1, 2): the owner and the row at which each part starts."""

    @classmethod
    def write(
        cls, frame: pl.DataFrame, owners: pl.Series, numeric: bool, scratch: Path, known: Ids | None
    ) -> tuple[Self, tuple[LogStats, LogStats]]:
        """Also returns how many rows name each of the `known` items, and each of the others."""
        owner_ids, codes = Ids.encode(owners)
        if not (keys := sort_keys(owner_ids, numeric)).is_sorted():
            by_key = keys.arg_sort().to_numpy()
            owner_ids, codes = owner_ids.take(by_key), np.argsort(by_key).astype(np.int32)[codes]
        known, new, items = _encode(frame["item"], known)
        frame = frame.with_columns(item=pl.Series(items))
        if (codes[1:] < codes[:-1]).any():
            offsets, order = group_rows(codes, len(owner_ids))
            frame = frame[order]
        else:
            offsets = np.searchsorted(codes, np.arange(len(owner_ids) + 1, dtype=np.int32))

        # A new name at each attempt, since a worker that is taken for lost may still be writing.
        (folder := scratch / uuid.uuid4().hex).mkdir()
        pl.DataFrame({"owner": owner_ids.values, "rows": np.diff(offsets)}).write_parquet(
            folder / "owners.parquet", compression="lz4", row_group_size=_OWNERS_A_GROUP
        )
        frame.write_ipc(folder / "rows.arrow", record_batch_size=_ROWS_A_GROUP)
        pl.concat([known.values, new.values]).to_frame().write_ipc(folder / "items.arrow")
        old, fresh = np.split(np.bincount(items, minlength=len(known) + len(new)), [len(known)])
        return cls(folder, len(frame)), (LogStats(known, old, 0, 0), LogStats(new, fresh, 0, 0))

    def marks(self, numeric: bool, step: int, number: int) -> pl.Series:
        """The sort key of every `step`th row, from a start that differs with the run's `number`."""
        listed = self._owners().collect()
        marked = np.arange(int(number * _GOLDEN % 1 * step), self.rows, step)
        owners = np.searchsorted(np.cumsum(listed["rows"].to_numpy()), marked, side="right")
        return sort_keys(Ids(listed["owner"].gather(owners)), numeric)

    def indexed(self, bounds: pl.Series, numeric: bool, item_ids: Ids) -> Self:
        """Ready to be read in the parts that start at `bounds`, with items that index these ids."""
        own = Ids(pl.read_ipc((self.folder / "items.arrow").read_bytes()).to_series())
        # Raw, since np.load parses a header, which can fail in Python 3.11 among threads.
        (self.folder / "items.int32").write_bytes(item_ids.locate(own).data)
        listed = self._owners().collect()
        starts = sort_keys(Ids(listed["owner"]), numeric).search_sorted(bounds, side="left")
        owners = np.r_[0, starts.to_numpy(), len(listed)].astype(np.int64)
        return replace(self, edges=np.c_[owners, offsets_of(listed["rows"].to_numpy())[owners]])

    def piece(self, part: int) -> Self:
        """The run as if it had only this one part."""
        assert self.edges is not None
        edges = self.edges[part : part + 2]
        return replace(self, rows=int(edges[1, 1] - edges[0, 1]), edges=edges)

    def read_owners(self) -> pl.DataFrame:
        assert self.edges is not None
        first, last = self.edges[[0, -1], 0].tolist()
        return self._owners().slice(first, last - first).collect()

    def scan_rows(self) -> pl.LazyFrame:
        start = 0 if self.edges is None else int(self.edges[0, 1])
        rows = pl.scan_ipc(self.folder / "rows.arrow", glob=False, hive_partitioning=False)
        return rows.slice(start, self.rows)

    def read_rows(self, chosen: Offsets | None = None) -> pl.DataFrame:
        frame = self.scan_rows().collect()
        frame = frame if chosen is None else frame[chosen]
        items = np.fromfile(self.folder / "items.int32", np.int32).take(frame["item"].to_numpy())
        return frame.with_columns(item=pl.Series(items))

    def _owners(self) -> pl.LazyFrame:
        return scan_parts([self.folder / "owners.parquet"])


def _encode(column: pl.Series, known: Ids | None) -> tuple[Ids, Ids, Indices]:
    """The known ids, the new ones, and indices into the two. Text that is known is hashed once."""
    if known is None or not column.dtype == known.values.dtype == pl.String:
        ids, codes = Ids.encode(column)
        return ids, Ids(ids.values.clear()), codes
    found = pl.first().cast(pl.Enum(known.values), strict=False).to_physical()
    codes = on_all_cores(column, found.cast(pl.Int32).fill_null(-1)).to_numpy(writable=True)
    new, indices = Ids.encode(column.gather(unknown := np.flatnonzero(codes < 0)))
    codes[unknown] = len(known) + indices
    return known, new, codes


def sort_keys(owners: Ids, numeric: bool) -> pl.Series:
    """Keys in the order of `Ids.encode`. Ids that read the same get the same key."""
    if numeric:
        values = owners.values if owners.values.dtype.is_integer() else owners.text
        return values.cast(pl.Int128, strict=False).fill_null(0)
    return owners.text.str.len_bytes().cast(pl.String).str.zfill(4) + owners.text
