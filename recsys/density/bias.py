"""In-sample bias: factors fitted on a history make that history look tight.

In ALS an item's factor is, up to a linear map, the sum of its users' factors. So a user's own pull
on each item can be rebuilt from the item vectors and taken out again, with no further fit.
Held-out events are no substitute: after a cut in time they differ from the history by drift and
by basket, which on real logs outweighs the bias and can reverse its sign.
"""

from functools import partial
from typing import Self

import numpy as np

from recsys.base.arrays import Doubles, Floats, Indices, Offsets, plain
from recsys.base.blocks import map_blocks
from recsys.base.jit import kernel
from recsys.base.settings import Settings
from recsys.data.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.data.vectors import dot
from recsys.density.statistic import Densities, densities, pair_mean

# Unit vectors have lost their factors' lengths, and the fit's regularisation is unknown. These
# stand in for them; they were chosen on MovieLens, Online Retail and Last.fm.
_ITEM_LENGTH_POWER, _USER_LENGTH_POWER, _RIDGE = 0.5, 0.25, 2.0
_LEAST_USERS = 30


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
    from scipy.sparse import csr_array

    ours, audience = space.for_items(history.item_ids), history.item_counts
    ones = np.ones(len(history.items), np.float32)
    liked = csr_array((ones, history.items, history.offsets), (len(history), len(ours)))
    items = ours.vectors * plain(audience**_ITEM_LENGTH_POWER, np.float32)[:, None]
    users = liked @ _solved(items)
    lengths = np.sqrt(np.einsum("ij,ij->i", users, users))
    users *= (history.lengths**_USER_LENGTH_POWER / np.maximum(lengths, 1e-30))[:, None]
    pulls = _solved(users)
    strength = np.linalg.norm(liked.T @ pulls, axis=1) * (ours.has_vector & (audience > 1))
    found = np.empty(len(history))
    entries = history.offsets, history.items, ones if weights is None else weights
    task = partial(_without_own_pull, *entries, ours.vectors, strength, pulls, found)
    map_blocks(task, len(history), 4 * len(history.items))
    return found


def _solved(factors: Floats) -> Floats:
    """F (FᵀF + λI)⁻¹, which ALS sums over a row's events to get that row's factor."""
    gram = (factors.T @ factors).astype(np.float64)
    ridge = _RIDGE * np.trace(gram) / len(gram) or 1.0
    return factors @ np.linalg.inv(gram + ridge * np.eye(len(gram))).astype(np.float32)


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
    total = np.empty(vectors.shape[1])
    for user in range(start, stop):
        for column in range(len(total)):
            total[column] = 0
        weight, squared, pulled, pull_squared = 0.0, 0.0, 0.0, dot(pulls, user, pulls, user)
        for entry in range(offsets[user], offsets[user + 1]):
            item, share = items[entry], weights[entry] * 1.0
            size = strength[item] * 1.0
            square = size * (size - 2 * dot(vectors, item, pulls, user)) + pull_squared
            if size > 0 and square > 1e-4 * pull_squared:
                scale = float(share / np.sqrt(square))
                weight, squared, pulled = weight + share, squared + share * share, pulled + scale
                for column in range(len(total)):
                    total[column] += scale * size * vectors[item, column]
        summed = 0.0
        for column in range(len(total)):
            summed += (total[column] - pulled * pulls[user, column]) ** 2
        density[user] = pair_mean(summed, weight, squared)
