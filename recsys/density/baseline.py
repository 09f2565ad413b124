"""The density that lists would have if their items were drawn by popularity alone."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recsys.base.arrays import Doubles, Floats, Indices, Offsets, plain
from recsys.base.kernels.blocks import map_blocks
from recsys.base.kernels.jit import kernel
from recsys.data.lists import ItemLists
from recsys.density.gather import UNWEIGHTED

_TOP_BAND, _POOLS_AT_ONCE = 16, 256


def popularity_bands(counts: Offsets) -> Indices:
    """0 for the 16 most popular items, 1 for the next 32, and so on. Ties share a band."""
    ahead = len(counts) - np.searchsorted(np.sort(counts), counts, side="right")
    return plain(np.log2(1 + ahead / _TOP_BAND), np.int32)


@dataclass(frozen=True, eq=False)
class Baseline:
    """Each item is swapped for one of the same band of popularity, from its list's pool.

    A pool is the lists that may trade items, such as those of one month. The expectation follows
    from the mean cosine between bands, so nothing is sampled.
    """

    between: Doubles
    """(pools, bands, bands)"""

    @classmethod
    def fit(cls, vectors: Floats, counts: pl.DataFrame, pools: int = 1) -> Self:
        """`counts` has a line for each `pool` and `row` of the vectors: its `band` and `count`."""
        from scipy.sparse import csr_array

        pool, row, band = (counts[name].to_numpy() for name in ("pool", "row", "band"))
        count, bands = plain(counts["count"], np.float64), int(band.max(initial=0)) + 1
        cell, cells = pool.astype(np.int64) * bands + band, pools * bands
        mass, own = (np.bincount(cell, count**power, cells).reshape(-1, bands) for power in (1, 2))
        drawn = csr_array((count.astype(np.float32), (cell, row)), (cells, len(vectors)))
        between = np.empty((pools, bands, bands))
        for start in range(0, pools, _POOLS_AT_ONCE):
            some = slice(start, start + _POOLS_AT_ONCE)
            flat = (drawn[some.start * bands : some.stop * bands] @ vectors).astype(np.float64)
            sums = flat.reshape(-1, bands, vectors.shape[1])
            # No item is paired with itself.
            itself = own[some, None] * np.eye(bands)
            pairs = np.maximum(mass[some, None] * mass[some, :, None] - itself, 1)
            between[some] = (np.einsum("pbd,pcd->pbc", sums, sums) - itself) / pairs
        return cls(between)

    def expected(
        self, lists: ItemLists, bands: Indices, pools: Indices, weights: Floats | None = None
    ) -> Doubles:
        """`bands` has one for each of the items, or -1, and `pools` one for each list."""
        found, shares = np.empty(len(lists)), UNWEIGHTED if weights is None else weights
        task = partial(_expect, lists.offsets, lists.items, shares, bands, pools, self.between)
        map_blocks(partial(task, found), len(lists), len(lists.items))
        return found


def among_strangers(
    expected: Doubles, density: Doubles, n: Offsets, pools: NDArray[Any]
) -> Doubles:
    """The expectation without the pairs that come from one list; NaN for a pool of one list.

    Such pairs are a share q of a pool's, and lift its expectation by q times the lists' excess.
    """
    excess = density - expected
    unknown, own = np.isnan(excess), n * (n - 1.0)
    excess[unknown] = 0
    entries, within = np.bincount(pools, n), np.bincount(pools, own)
    across = entries * (entries - 1) - within
    lift = np.bincount(pools, own * excess) / np.where(across > 0, across, np.nan)
    return np.asarray(expected - lift[pools])


@kernel
def _expect(
    offsets: Offsets,
    items: Indices,
    weights: Floats,
    bands: Indices,
    pools: Indices,
    between: Doubles,
    expected: Doubles,
    start: int,
    stop: int,
) -> None:
    # The first place is for items without a vector.
    mass, own = np.zeros(1 + between.shape[1]), np.zeros(1 + between.shape[1])
    for group in range(start, stop):
        for entry in range(offsets[group], offsets[group + 1]):
            place = np.uint32(1 + bands[np.uint32(items[np.uint64(entry)])])
            share = np.float64(weights[np.uint64(entry)]) if len(weights) else 1.0
            mass[place] += share
            own[place] += share * share
        pool, total, weight, squared = np.uint32(pools[group]), 0.0, 0.0, 0.0
        for band in range(between.shape[1]):
            ours = mass[1 + band]
            across = ours * between[pool, band, band]
            for other in range(band):
                across += 2 * mass[1 + other] * between[pool, band, other]
            total += ours * across - own[1 + band] * between[pool, band, band]
            weight, squared = weight + ours, squared + own[1 + band]
        for at in range(len(mass)):
            mass[at] = own[at] = 0
        pairs = weight * weight - squared
        expected[group] = total / pairs if pairs > 1e-12 * squared else np.nan
