"""Taking a user's own pull out of ALS's item vectors.

In ALS an item's factor is, up to a linear map, the sum of its users' factors, and the reverse. So
a user's pull on each item can be rebuilt from the item vectors and taken out, with no further fit.
"""

from dataclasses import dataclass
from functools import reduce
from operator import iadd
from typing import Self

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from recsys.base.arrays import Doubles, Floats, Indices, Offsets, aligned_rows
from recsys.base.blocks import map_blocks, thread_count
from recsys.base.jit import inner_kernel, leaf_kernel
from recsys.base.lanes import (
    LANES,
    add_rounded,
    added_up,
    coming,
    load,
    prefetch,
    spread,
    store,
    times_plus,
)
from recsys.data.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.density.gather import UNWEIGHTED
from recsys.density.statistic import pair_mean

# Unit vectors have lost their factors' lengths, and the fit's regularisation is unknown. These
# stand in for them; they were chosen on MovieLens, Online Retail and Last.fm.
_ITEM_LENGTH_POWER, _USER_LENGTH_POWER, _RIDGE = 0.5, 0.25, 2.0
_TYPICAL_USERS = 20_000
# Factors are added as whole numbers, so that threads and parts merge exactly. With more users than
# a crowd an item's sum may overflow, but one user's pull on it is then nothing.
_UNITS, _CROWD, _IMMOVABLE = 1 << 11, 1 << 15, 1e9
_MOST_SUMS = 4

Sums = NDArray[np.int32]


def typical_users(users: int) -> Offsets:
    """Enough of them to show the directions that all users' factors take."""
    return np.arange(0, users, 1 + users // _TYPICAL_USERS)


@dataclass(frozen=True, eq=False)
class Pulls:
    """The items of a log, on the principal axes of its users' factors, where ALS's map is a scale.

    Add up `sums` over all the users, make `strengths` of that, and then ask for `removed`.
    """

    audience: Offsets
    """Of the items that have a vector; 0 for the others."""
    vectors: Floats
    solved: Floats
    """What each item adds to its users' factors."""
    scale: Floats
    """From a user's factor to their pull."""

    @classmethod
    def of(cls, space: Embeddings, log: ItemLists, typical: ItemLists) -> Self:
        """Of the `log`, only the items and their counts are needed."""
        ours = space.for_items(log.item_ids)
        audience, vectors = log.item_counts * ours.has_vector, ours.vectors
        lengths = (audience**_ITEM_LENGTH_POWER).astype(np.float32)[:, None]
        # BLAS's own threads would go on spinning, and take the cores from the next kernel.
        with threadpool_limits(1, "blas"):
            scale, axes = _ridge_inverse(items := vectors * lengths)
            solved = _in_lanes(items, inverse := axes * scale @ axes.T)
            users = aligned_rows(len(typical), solved.shape[1])
            _list_factors(typical.offsets, typical.items, solved, users)
            scale, axes = _ridge_inverse(users[:, : len(axes)])
            solved, scale = _in_lanes(items, inverse @ axes), np.resize(scale, solved.shape[1])
            return cls(audience, _in_lanes(vectors, axes), solved, scale)

    def sums(self, lists: ItemLists) -> Sums:
        """Of these users' factors, for each item."""
        lots = min(thread_count(), _MOST_SUMS)

        def add(*ends: int) -> Sums:
            sums = aligned_rows(*self.solved.shape).view(np.int32)
            sums[:], factor = 0, aligned_rows(1, len(self.scale))[0]
            users = (len(lists) * lot // lots for lot in ends)
            _add_factors(lists.offsets, lists.items, self.solved, factor, sums, *users)
            return sums

        return reduce(iadd, map_blocks(add, lots, len(lists.items)))

    def strengths(self, sums: Sums) -> Floats:
        """The length of each item's factor. One that has no other user would have none."""
        factors = np.multiply(sums, self.scale / _UNITS, dtype=np.float32)
        lengths = np.sqrt(np.einsum("ij,ij->i", factors, factors))
        return np.where(self.audience > _CROWD, _IMMOVABLE, lengths * (self.audience > 1))

    def removed(self, lists: ItemLists, strengths: Floats, weights: Floats | None) -> Doubles:
        """The density of the directions of strength · vector − pull; strength 0 is left out."""
        found, shares = np.empty(len(lists)), UNWEIGHTED if weights is None else weights
        tables, longest = (self.solved, self.scale, self.vectors, strengths), lists.longest

        def measure(start: int, stop: int) -> None:
            along, sizes, parts = np.empty((3, longest), np.float32)
            room = aligned_rows(1, len(self.scale))[0], along, sizes, parts
            _without_pull(lists.offsets, lists.items, shares, *tables, *room, found, start, stop)

        map_blocks(measure, len(lists), 4 * len(lists.items))
        return found


def _ridge_inverse(factors: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues and axes of a multiple of (FᵀF + λI)⁻¹, which ALS applies to a row's sum."""
    variances, axes = np.linalg.eigh((factors.T @ factors).astype(np.float64))
    scale = 1 / (variances / (variances.mean() or 1.0) + _RIDGE)
    return scale.astype(np.float32), axes.astype(np.float32)


def _in_lanes(rows: Floats, matrix: Floats) -> Floats:
    """Their product, with columns of zeros up to a whole number of lanes."""
    wide = np.pad(matrix, ((0, 0), (0, -len(matrix) % LANES)))
    return np.matmul(rows, wide, out=aligned_rows(len(rows), wide.shape[1]))


@inner_kernel
def _factor(items: Indices, start: int, stop: int, solved: Floats, factor: Floats) -> float:
    """A user's factor is what this leaves in `factor`, times what it returns."""
    width, squares = len(factor), spread(0.0)
    for first in range(0, width, LANES):
        total = spread(0.0)
        for entry in range(start, stop):
            prefetch(solved, coming(items, entry) * width + first)
            row = load(solved, items[np.uint64(entry)] * width + first)
            total = times_plus(spread(1.0), row, total)
        store(factor, first, total)
        squares = times_plus(total, total, squares)
    return float((stop - start) ** _USER_LENGTH_POWER / max(np.sqrt(added_up(squares)), 1e-20))


@leaf_kernel
def _list_factors(offsets: Offsets, items: Indices, solved: Floats, users: Floats) -> None:
    for user in range(len(users)):
        stretch = _factor(items, offsets[user], offsets[user + 1], solved, users[user])
        for column in range(users.shape[1]):
            users[user, column] *= stretch


@leaf_kernel
def _add_factors(
    offsets: Offsets,
    items: Indices,
    solved: Floats,
    factor: Floats,
    sums: Sums,
    start: int,
    stop: int,
) -> None:
    width = len(factor)
    for user in range(start, stop):
        stretch = spread(_UNITS * _factor(items, offsets[user], offsets[user + 1], solved, factor))
        for first in range(0, width, LANES):
            part = times_plus(stretch, load(factor, first), spread(0.0))
            for entry in range(offsets[user], offsets[user + 1]):
                prefetch(sums, coming(items, entry) * width + first)
                add_rounded(sums, items[np.uint64(entry)] * width + first, part)


@leaf_kernel
def _without_pull(
    offsets: Offsets,
    items: Indices,
    weights: Floats,
    solved: Floats,
    scale: Floats,
    vectors: Floats,
    strengths: Floats,
    pull: Floats,
    along: Floats,
    sizes: Floats,
    shares: Floats,
    density: Doubles,
    start: int,
    stop: int,
) -> None:
    """For each user: their pull, its product with each item, and the sum of the moved items."""
    width, zero = len(pull), spread(0.0)
    for user in range(start, stop):
        begin, n = offsets[user], offsets[user + 1] - offsets[user]
        stretch, squares = spread(_factor(items, begin, begin + n, solved, pull)), zero
        for first in range(0, width, LANES):
            part = times_plus(
                stretch, times_plus(load(scale, first), load(pull, first), zero), zero
            )
            store(pull, first, part)
            squares = times_plus(part, part, squares)
            for at in range(n):
                entry = np.uint64(begin + at)
                prefetch(vectors, coming(items, begin + at) * width + first)
                product = times_plus(part, load(vectors, items[entry] * width + first), zero)
                along[at] = added_up(product) + (along[at] if first else np.float32(0))
                sizes[at] = strengths[np.uint32(items[entry])]
                shares[at] = weights[entry] if len(weights) else np.float32(1)
        weight, squared, pulled, pull_squared = 0.0, 0.0, 0.0, added_up(squares)
        for at in range(n):
            square = sizes[at] * (sizes[at] - 2.0 * along[at]) + pull_squared
            share = shares[at] * 1.0 if (sizes[at] > 0) & (square > 1e-4 * pull_squared) else 0.0
            unit = share / np.sqrt(max(square, 1e-30))
            weight, squared, pulled = weight + share, squared + share * share, pulled + unit
            shares[at] = unit * sizes[at]
        squares = zero
        for first in range(0, width, LANES):
            total = times_plus(spread(-pulled), load(pull, first), zero)
            for at in range(n):
                row = load(vectors, items[np.uint64(begin + at)] * width + first)
                total = times_plus(spread(shares[at]), row, total)
            squares = times_plus(total, total, squares)
        density[user] = pair_mean(added_up(squares) * 1.0, weight, squared)
