"""Runs: chunks of a table, sorted by owner and stored, from which any range of owners can be read.

A row's owner is its user or, for a request with no user, the request.
"""

import uuid
from dataclasses import dataclass
from itertools import pairwise, starmap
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

_OWNERS, _ROWS = "owners.arrows", "rows.arrows"
_GOLDEN = 0.618034


@dataclass(frozen=True, eq=False)
class Run:
    """`owners.parquet` has each owner's id and number of rows, and `rows.arrow` the other columns.

    Items are stored as indices into the run's own ids, which `split` ties to the table's.
    """

    folder: Path
    rows: int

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

        folder = _new_folder(scratch)
        pl.DataFrame({"owner": owner_ids.values, "rows": np.diff(offsets)}).write_parquet(
            folder / "owners.parquet", compression="lz4"
        )
        frame.write_ipc(folder / "rows.arrow")
        pl.concat([known.values, new.values]).to_frame().write_ipc(folder / "items.arrow")
        old, fresh = np.split(np.bincount(items, minlength=len(known) + len(new)), [len(known)])
        return cls(folder, len(frame)), (LogStats(known, old, 0, 0), LogStats(new, fresh, 0, 0))

    def marks(self, numeric: bool, step: int, number: int) -> pl.Series:
        """The sort key of every `step`th row, from a start that differs with the run's `number`."""
        listed = self._owners()
        marked = np.arange(int(number * _GOLDEN % 1 * step), self.rows, step)
        owners = np.searchsorted(np.cumsum(listed["rows"].to_numpy()), marked, side="right")
        return sort_keys(Ids(listed["owner"].gather(owners)), numeric)

    def split(self, bounds: pl.Series, numeric: bool, item_ids: Ids) -> "SplitRun":
        """A copy in the parts that start at `bounds`, with items that index these ids."""
        own = Ids(pl.read_ipc((self.folder / "items.arrow").read_bytes()).to_series())
        owners, rows = self._owners(), self.scan_rows().collect()
        rows = rows.with_columns(item=pl.Series(item_ids.locate(own).take(rows["item"].to_numpy())))
        starts = sort_keys(Ids(owners["owner"]), numeric).search_sorted(bounds, side="left")
        owner_edges = np.r_[0, starts.to_numpy(), len(owners)].astype(np.int64)
        row_edges = offsets_of(owners["rows"].to_numpy())[owner_edges]
        folder = _new_folder(self.folder.parent)
        owner_bytes = _write_pieces(owners, owner_edges, folder / _OWNERS)
        row_bytes = _write_pieces(rows, row_edges, folder / _ROWS)
        return SplitRun(folder, row_edges, owner_bytes, row_bytes)

    def scan_rows(self) -> pl.LazyFrame:
        return pl.scan_ipc(self.folder / "rows.arrow", glob=False, hive_partitioning=False)

    def _owners(self) -> pl.DataFrame:
        return scan_parts([self.folder / "owners.parquet"]).collect()


@dataclass(frozen=True, eq=False)
class SplitRun:
    """A run with an Arrow stream for each part, end to end, in one file of owners and one of rows.

    Every part reads a piece of every run, and a query for a slice would take a millisecond each.
    """

    folder: Path
    row_edges: Offsets
    """Where each part starts, and the last one stops. The next two say it in bytes."""
    owner_bytes: Offsets
    row_bytes: Offsets

    @property
    def rows(self) -> int:
        return int(self.row_edges[-1] - self.row_edges[0])

    def piece(self, part: int) -> "SplitRun":
        """The run as if it had only this one part."""
        at = slice(part, part + 2)
        return SplitRun(self.folder, self.row_edges[at], self.owner_bytes[at], self.row_bytes[at])

    def read_owners(self) -> pl.DataFrame:
        return _read_pieces(self.folder / _OWNERS, self.owner_bytes)

    def read_rows(self) -> pl.DataFrame:
        return _read_pieces(self.folder / _ROWS, self.row_bytes)


def _new_folder(scratch: Path) -> Path:
    """A new name at each attempt, since a worker that is taken for lost may still be writing."""
    (folder := scratch / uuid.uuid4().hex).mkdir()
    return folder


def _write_pieces(frame: pl.DataFrame, edges: Offsets, path: Path) -> Offsets:
    with path.open("wb") as file:
        slices = starmap(slice, pairwise(edges.tolist()))
        pieces = (frame[rows].write_ipc_stream(None) for rows in slices)
        return offsets_of([file.write(piece.getbuffer()) for piece in pieces])


def _read_pieces(path: Path, edges: Offsets) -> pl.DataFrame:
    with path.open("rb") as file:
        file.seek(edges[0])
        pieces = [pl.read_ipc_stream(file.read(size)) for size in np.diff(edges)]
    return pl.concat(pieces, rechunk=True)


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
