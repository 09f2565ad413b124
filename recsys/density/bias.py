"""In-sample bias: factors fitted on a history make that history look tight.

Held-out events do not measure it: after a cut in time they differ from the history by drift and
by basket, which on real logs outweighs the bias and can reverse its sign.
"""

from typing import Self

import numpy as np

from recsys.base.arrays import Doubles, Floats
from recsys.base.settings import Settings
from recsys.data.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.density.pulls import Pulls, typical_users
from recsys.density.statistic import Densities, densities

_LEAST_USERS = 30


class Bias(Settings):
    """Out of sample, a history's density is about `intercept + slope · D + short / √n`.

    Against factors fitted on other users (`evaluation.quality.bias`, five real data sets), it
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
    """Each history's density, about as factors fitted without its user would show it."""
    pulls = Pulls.of(space, history, history.take(typical_users(len(history))))
    return pulls.removed(history, pulls.strengths(pulls.sums(history)), weights)
