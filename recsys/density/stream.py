"""Densities kept up to date as vectors come and go, from (n, S) alone."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from recsys.base.arrays import Doubles, Floats, Indices, Offsets, plain
from recsys.base.errors import InputError
from recsys.base.kernels.jit import leaf_kernel
from recsys.data.ids import Ids, as_series
from recsys.data.items.embeddings import Embeddings
from recsys.data.items.provenance import Provenance
from recsys.density.gather import add_row, inner
from recsys.density.intervals import SHORT
from recsys.density.statistic import pair_means
from recsys.io.archive import read_table_stamp, write_stamped_table

_KIND = "density-state"
_SHARP_SHARE, _FALSE_ALARMS = 0.1, 0.001


@dataclass(frozen=True)
class GroupSums:
    """Unit vectors with their groups, and each group's count and sum."""

    ids: Ids
    group: Indices
    unit: Floats
    n: Offsets
    sums: Doubles

    @classmethod
    def of(cls, groups: Any, space: Embeddings) -> Self:
        names = as_series(groups)
        if len(names) != len(space) or names.has_nulls():
            raise InputError("groups must be one name for each vector")
        ids, group = Ids.encode(names.filter(space.has_vector))
        unit = space.vectors if len(group) == len(space) else space.vectors[space.has_vector]
        _sum_groups(unit, group, sums := np.zeros((len(ids), space.dimensions)))
        return cls(ids, group, unit, np.bincount(group, minlength=len(ids)), sums)


@leaf_kernel
def _sum_groups(unit: Floats, group: Indices, sums: Doubles) -> None:
    for row in range(len(group)):
        add_row(sums[group[row]], unit[row], 1.0)


@leaf_kernel
def _along_own_sum(unit: Floats, group: Indices, sums: Doubles, out: Doubles) -> None:
    for row in range(len(group)):
        out[row] = inner(unit[row], sums[group[row]])


def density_of_sums(n: Offsets, sums: Doubles) -> Doubles:
    counts, density = plain(n, np.float64), np.empty(len(n))
    pair_means(np.einsum("ij,ij->i", sums, sums), counts, counts, density)
    return density


class DensityStream:
    """Vectors come as `Embeddings`, whose provenance must be the stream's, or as plain arrays."""

    def __init__(self, provenance: Provenance | None = None) -> None:
        self.provenance = provenance
        self.ids = Ids(pl.Series(dtype=pl.String))
        self.n: Offsets = np.zeros(0, np.int64)
        self.sums: Doubles = np.zeros((0, 0))

    def add(self, groups: Any, vectors: ArrayLike | Embeddings) -> pl.DataFrame:
        """Returns, for each group touched, its density `before` and after, and whether it `fell`.

        While nothing changes, new vectors' mean cosine to the old ones (`arrivals`) is the old
        density. A sharp fall is a shortfall of over a tenth that chance gives once in 1,000.
        Unlike the running density, that shows at once however long the past is.
        """
        from scipy.special import stdtrit

        batch = self._batch(groups, vectors)
        at = self._places(batch.ids, batch.sums.shape[1])
        n, sums = self.n[at], self.sums[at]
        before, old = density_of_sums(n, sums), np.maximum(n, 1)
        cosines = np.empty(len(batch.group))
        _along_own_sum(batch.unit, batch.group, sums, cosines)
        cosines /= old[batch.group]
        arrivals = np.bincount(batch.group, cosines, len(n)) / batch.n
        squares = np.bincount(batch.group, (cosines - arrivals[batch.group]) ** 2, len(n))
        freedom = np.maximum(batch.n - 1, 1)
        # Too few arrivals cannot show their own spread, but D(1 − D) bounds it.
        noise = np.where(
            batch.n < 3,
            3 * np.sqrt(abs(before * (1 - before)) + 1 / old),
            stdtrit(freedom, 1 - _FALSE_ALARMS) * np.sqrt(squares / freedom),
        ) * np.sqrt(1 / batch.n + 1 / old)
        fell = (n >= SHORT) & (before - arrivals > np.maximum(noise, _SHARP_SHARE * abs(before)))
        self.n[at], self.sums[at] = n + batch.n, sums + batch.sums
        columns = {"before": before, "arrivals": np.where(n > 0, arrivals, np.nan), "fell": fell}
        return self._frame(at).hstack(pl.DataFrame(columns, nan_to_null=True))

    def remove(self, groups: Any, vectors: ArrayLike | Embeddings) -> None:
        """Take out vectors that were added. If that cannot be, nothing changes."""
        batch = self._batch(groups, vectors)
        at = self.ids.locate(batch.ids)
        wrong = at < 0
        if len(at) and not wrong.any():
            n, sums = self.n[at] - batch.n, self.sums[at] - batch.sums
            # n unit vectors cannot add up to more than n.
            wrong = np.linalg.norm(sums, axis=1) > n + 1e-4 + 1e-6 * self.n[at]
            if not wrong.any():
                self.n[at], self.sums[at] = n, sums * (n > 0)[:, None]
        if wrong.any():
            name = batch.ids[int(wrong.argmax())]
            raise InputError(f"the group {name!r} does not hold the vectors to be removed")

    def merge(self, other: "DensityStream") -> Self:
        """Add another stream's state to this one."""
        if other.provenance is not None and len(other.ids):
            self._admit(other.provenance, other.sums.shape[1])
            at = self._places(other.ids, other.sums.shape[1])
            self.n[at] += other.n
            self.sums[at] += other.sums
        return self

    def to_frame(self) -> pl.DataFrame:
        """`group`, `n` and `density`."""
        return self._frame(np.flatnonzero(self.n))

    def save(self, path: str | Path) -> None:
        """As Parquet, with the provenance."""
        provenance = self.provenance and self.provenance.model_dump()
        frame = pl.DataFrame({"group": self.ids.values, "n": self.n})
        frame = frame.with_columns(sum=self.sums) if len(frame) else frame
        write_stamped_table(path, _KIND, frame, provenance=provenance)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        path = Path(path).expanduser()
        try:
            stamp, frame = read_table_stamp(path, _KIND), pl.read_parquet(path.read_bytes())
        except (pl.exceptions.PolarsError, json.JSONDecodeError):
            stamp = None
        if stamp is None:
            raise InputError(f"{path} is damaged, or is not a slatewise {_KIND} file")
        stream = cls(stamp["provenance"] and Provenance(**stamp["provenance"]))
        if len(frame):
            stream.ids, stream.n = Ids(frame["group"]), plain(frame["n"], np.int64)
            stream.sums = plain(frame["sum"].to_numpy(), np.float64)
        return stream

    def _batch(self, groups: Any, vectors: ArrayLike | Embeddings) -> GroupSums:
        if not isinstance(vectors, Embeddings):
            vectors = Embeddings(vectors, provenance=self.provenance)
        batch = GroupSums.of(groups, vectors)
        self._admit(vectors.provenance, vectors.dimensions)
        return batch

    def _admit(self, provenance: Provenance, dimensions: int) -> None:
        (self.provenance or provenance).require_same(provenance)
        if len(self.ids) and dimensions != self.sums.shape[1]:
            raise InputError(f"the state has {self.sums.shape[1]} dimensions, not {dimensions}")
        self.provenance = provenance

    def _places(self, ids: Ids, dimensions: int) -> Indices:
        """The row of each group, made if it is new."""
        if not len(self.ids):
            self.ids, self.sums = ids, np.zeros((0, dimensions))
        elif ((at := self.ids.locate(ids)) >= 0).all():
            return at
        self.ids = self.ids.union(ids)
        new = len(self.ids) - len(self.n)
        self.n, self.sums = np.pad(self.n, (0, new)), np.pad(self.sums, ((0, new), (0, 0)))
        return self.ids.locate(ids)

    def _frame(self, at: Any) -> pl.DataFrame:
        density = density_of_sums(self.n[at], self.sums[at])
        columns = {"group": self.ids.values.gather(at), "n": self.n[at], "density": density}
        return pl.DataFrame(columns, nan_to_null=True)
