"""In-sample bias: factors fitted on a history make that history look tight.

In ALS an item's factor is, up to a linear map, the sum of its users' factors. So a user's own pull
on each item can be rebuilt from the item vectors and taken out again, with no further fit.
Held-out events are no substitute: after a cut in time they differ from the history by drift and
by basket, which on real logs outweighs the bias and can reverse its sign.
"""

from functools import partial
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from recsys.base.arrays import Doubles, Floats, Indices, Offsets, aligned_rows
from recsys.base.blocks import map_blocks
from recsys.base.jit import kernel, leaf_kernel
from recsys.base.settings import Settings
from recsys.data.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.data.vectors import dot
from recsys.density.statistic import Densities, densities, pair_mean

# Unit vectors have lost their factors' lengths, and the fit's regularisation is unknown. These
# stand in for them; they were chosen on MovieLens, Online Retail and Last.fm.
_ITEM_LENGTH_POWER, _USER_LENGTH_POWER, _RIDGE = 0.5, 0.25, 2.0
_LEAST_USERS = 30
_CACHED_ROWS, _MOST_GRAM_ROWS = 2_048, 100_000


class Bias(Settings):
    """Out of sample, a history's density is about `intercept + slope · D + short / √n`.

    Against factors fitted on other users (`python -m evaluation.bias`, five real data sets), it
    finds two thirds to all of the mean bias, and cuts a user's absolute error by 40% to 60%.
    `out_of_sample` is closer for single users, but needs the whole log. docs/breadth.md has the
    figures. The default corrects nothing.
    """

    intercept: float = 0.0
    slope: float = 1.0
    short: float = 0.0

    @classmethod
    def fit(cls, history: ItemLists, space: Embeddings) -> Self:
        """`space` must be ALS factors that were fitted on all of `history`, and on no more."""
        measured, unbiased = densities(history, space), out_of_sample(history, space)
        known = ~np.isnan(measured.density + unbiased)
        if np.count_nonzero(known) < _LEAST_USERS:
            return cls()
        density, n = measured.density[known], measured.n[known]
        terms = np.column_stack([np.ones(len(n)), density, n**-0.5])
        # The cut-off drops a term that hardly varies, as n does when all lists are equally long.
        change = np.linalg.lstsq(terms, unbiased[known] - density, rcond=1e-2)[0]
        return cls(intercept=change[0], slope=1 + change[1], short=change[2])

    def corrected(self, measured: Densities) -> Densities:
        """The map is linear, so it serves for shrunken densities too."""
        shift = self.intercept + self.short / np.sqrt(np.maximum(measured.n, 2))
        density = np.clip(shift + self.slope * measured.density, -1, 1)
        return Densities(measured.n, density, abs(self.slope) * measured.error)


def out_of_sample(history: ItemLists, space: Embeddings, weights: Floats | None = None) -> Doubles:
    """Each history's density, about as factors fitted without its user would show it.

    An item with no other user would have no vector, and is left out.
    """
    ours, audience = space.for_items(history.item_ids), history.item_counts
    items, pulls = aligned_rows(*ours.vectors.shape), aligned_rows(len(history), ours.dimensions)
    np.multiply(ours.vectors, (audience**_ITEM_LENGTH_POWER)[:, None], out=items)
    entries, work = (history.offsets, history.items), 4 * len(history.items)
    _solve(items)
    map_blocks(partial(_user_factors, *entries, items, pulls), len(history), work)
    _solve(pulls)
    _item_factors(*entries, pulls, items)
    strength = np.linalg.norm(items, axis=1) * (ours.has_vector & (audience > 1))
    shares, found = np.empty(0, np.float32) if weights is None else weights, np.empty(len(history))
    task = partial(_without_own_pull, *entries, shares, ours.vectors, strength, pulls, found)
    map_blocks(task, len(history), work)
    return found


def _solve(factors: Floats) -> None:
    """F becomes a multiple of F (FᵀF + λI)⁻¹, which ALS sums over a row's events for its factor."""

    def apply(start: int, stop: int) -> None:
        for at in range(start, stop, _CACHED_ROWS):
            block = factors[at : min(at + _CACHED_ROWS, stop)]
            block[:] = block @ inverse

    # BLAS's own threads would go on spinning, and take the cores from the next kernel.
    with threadpool_limits(1, "blas"):
        some = np.ascontiguousarray(factors[:: 1 + len(factors) // _MOST_GRAM_ROWS])
        gram = (some.T @ some).astype(np.float64)
        gram /= np.trace(gram) / len(gram) or 1.0
        inverse = np.linalg.inv(gram + _RIDGE * np.eye(len(gram))).astype(np.float32)
        map_blocks(apply, len(factors), len(factors))


@leaf_kernel
def _user_factors(
    offsets: Offsets, items: Indices, solved: Floats, users: Floats, start: int, stop: int
) -> None:
    for user in range(start, stop):
        for column in range(users.shape[1]):
            users[user, column] = 0
        for entry in range(offsets[user], offsets[user + 1]):
            item = items[entry]
            for column in range(users.shape[1]):
                users[user, column] += solved[item, column]
        length = (offsets[user + 1] - offsets[user]) ** _USER_LENGTH_POWER
        scale = np.float32(length / max(np.sqrt(dot(users, user, users, user)), 1e-20))
        for column in range(users.shape[1]):
            users[user, column] *= scale


@leaf_kernel
def _item_factors(offsets: Offsets, items: Indices, pulls: Floats, factors: Floats) -> None:
    for item in range(len(factors)):
        for column in range(factors.shape[1]):
            factors[item, column] = 0
    for user in range(len(pulls)):
        for entry in range(offsets[user], offsets[user + 1]):
            item = items[entry]
            for column in range(factors.shape[1]):
                factors[item, column] += pulls[user, column]


@kernel
def _without_own_pull(
    offsets: Offsets,
    items: Indices,
    weights: Floats,
    vectors: Floats,
    strength: Floats,
    pulls: Floats,
    density: Doubles,
    start: int,
    stop: int,
) -> None:
    """The density of the directions of strength · vector − pull."""
    total = np.empty(vectors.shape[1], np.float32)
    for user in range(start, stop):
        for column in range(len(total)):
            total[column] = 0
        weight, squared, pulled, pull_squared = 0.0, 0.0, 0.0, dot(pulls, user, pulls, user)
        for entry in range(offsets[user], offsets[user + 1]):
            item, share = items[entry], weights[entry] * 1.0 if len(weights) else 1.0
            size = strength[item] * 1.0
            square = size * (size - 2 * dot(vectors, item, pulls, user)) + pull_squared
            if size > 0 and square > 1e-4 * pull_squared:
                scale = float(share / np.sqrt(square))
                weight, squared, pulled = weight + share, squared + share * share, pulled + scale
                part = np.float32(scale * size)
                for column in range(len(total)):
                    total[column] += part * vectors[item, column]
        summed = 0.0
        for column in range(len(total)):
            summed += (total[column] - pulled * pulls[user, column]) ** 2
        density[user] = pair_mean(summed, weight, squared)
