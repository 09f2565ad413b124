"""In-sample bias: factors fitted on a history make that history look tight.

Held-out events do not measure it: after a cut in time they differ from the history by drift and
by basket, which on real logs outweighs the bias and can reverse its sign.
"""

from dataclasses import replace
from typing import Self

import numpy as np

from recsys.base.arrays import Doubles, Floats, Offsets, evenly
from recsys.base.settings import Settings
from recsys.data.ids import Ids
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.density.statistic import Densities, densities

_LEAST_USERS, _SAMPLED_NUMBERS, _BLOCK = 30, 8_000_000, 20_000
# Unit vectors have lost their factors' lengths, and the fit's regularisation is unknown. These
# stand in for them; they were chosen on MovieLens, Online Retail and Last.fm.
_ITEM_LENGTH_POWER, _USER_LENGTH_POWER, _RIDGE = 0.5, 0.25, 2.0


class Bias(Settings):
    """Out of sample, a history's density is about `intercept + slope · D + short / √n`.

    A line can be stored, and needs nothing but the one history that it is applied to.
    docs/breadth.md says how close it comes. The default corrects nothing.
    """

    intercept: float = 0.0
    slope: float = 1.0
    short: float = 0.0
    columns: int | None = None
    """How many of the space's leading columns are fitted factors. By default, all."""

    @classmethod
    def fit(cls, history: ItemLists, space: Embeddings, columns: int | None = None) -> Self:
        """The factors, raw or without popularity, must have been fitted on all of `history`."""
        leading = space.for_items(history.item_ids).vectors[:, :columns]
        factors, liked = Embeddings(leading, history.item_ids), history.item_counts
        several = np.flatnonzero(history.lengths > 1)
        affordable = len(several) * _SAMPLED_NUMBERS // (1 + liked.sum() * factors.dimensions)
        users = several[evenly(len(several), max(affordable, 10 * _LEAST_USERS))]
        if len(users) < _LEAST_USERS:
            return cls()
        some = history.take(users)
        # A blend's cosine is the weighted mean of its facets', and only this one is biased.
        share = np.average(np.einsum("ij,ij->i", leading, leading), weights=liked)
        change = share * (out_of_sample(history, factors, users) - densities(some, factors).density)
        if np.count_nonzero(known := ~np.isnan(change)) < _LEAST_USERS:
            return cls()
        measured = densities(some, space)
        density, n = measured.density[known], measured.n[known]
        terms = np.column_stack([np.ones(len(n)), density, n**-0.5])
        # The cut-off drops a term that hardly varies, as n does when all lists are equally long.
        line = np.linalg.lstsq(terms, change[known], rcond=1e-2)[0]
        return cls(intercept=line[0], slope=1 + line[1], short=line[2], columns=columns)

    def refitted(self, history: ItemLists, space: Embeddings) -> "Bias":
        """For a space that was made in the same way from a newer log."""
        return self if self == Bias() else Bias.fit(history, space, self.columns)

    def corrected(self, measured: Densities) -> Densities:
        """The map is linear, so it serves for shrunken densities too."""
        shift = self.intercept + self.short / np.sqrt(np.maximum(measured.n, 2))
        density = np.clip(shift + self.slope * measured.density, -1, 1)
        return Densities(measured.n, density, abs(self.slope) * measured.error)


def out_of_sample(history: ItemLists, space: Embeddings, users: Offsets) -> Doubles:
    """These users' densities, about as factors fitted without each of them would show it.

    In ALS an item's factor is, up to a linear map, the sum of its users' factors, and the reverse.
    So a user's part in each item can be rebuilt from the item vectors, and taken out.
    """
    vectors, counts = space.for_items(history.item_ids).vectors, history.item_counts
    items = vectors * (counts**_ITEM_LENGTH_POWER).astype(np.float32)[:, None]
    items = items @ _ridge_inverse(items)
    liked = replace(history, values=None).to_csr()

    def user_factors(rows: Offsets | slice) -> Floats:
        lengths = (history.lengths[rows] ** _USER_LENGTH_POWER).astype(np.float32)
        return Embeddings(liked[rows] @ items).vectors * lengths[:, None]

    to_items = _ridge_inverse(user_factors(evenly(len(history), _BLOCK)))
    blocks = (slice(start, start + _BLOCK) for start in range(0, len(history), _BLOCK))
    sums = sum(liked[rows].T @ user_factors(rows) for rows in blocks)
    factors = vectors * np.linalg.norm(sums @ to_items, axis=1)[:, None]
    some = history.take(users)
    some = some.where((vectors.any(axis=1) & (counts > 1))[some.items])
    if not len(some.items):
        return np.full(len(users), np.nan)
    moved = Embeddings(factors[some.items] - (user_factors(users) @ to_items)[some.users])
    entries = np.arange(len(moved), dtype=np.int32)
    own = ItemLists(some.offsets, entries, None, Ids.count(len(users)), moved.ids)
    return densities(own, moved).density


def _ridge_inverse(factors: Floats) -> Floats:
    """A multiple of (FᵀF + λI)⁻¹, which ALS applies to a row's sum."""
    gram = (factors.T @ factors).astype(np.float64)
    ridge = _RIDGE * np.eye(len(gram))
    return np.linalg.inv(gram / (np.diag(gram).mean() or 1.0) + ridge).astype(np.float32)
