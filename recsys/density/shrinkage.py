"""Empirical Bayes: pulling the densities of short histories toward the population's."""

from collections.abc import Callable
from typing import Self

import numpy as np

from recsys.base.arrays import Offsets
from recsys.base.settings import Settings
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.density.statistic import Densities, densities

_LEAST_POPULATION = 10
_NOISE_SAMPLE = 512


class Population(Settings):
    """True densities vary by `between` around `mean`; n items add `within / (n − 1)` of noise."""

    mean: float
    between: float
    within: float

    @classmethod
    def fit(cls, lists: ItemLists, space: Embeddings, measured: Densities) -> Self | None:
        """None when no list has a density. Too few lists to learn from are not shrunk."""
        return cls.of(measured, lambda some: densities(lists.take(some), space, errors=True))

    @classmethod
    def of(cls, measured: Densities, with_errors: Callable[[Offsets], Densities]) -> Self | None:
        """`with_errors` measures the lists at some indices again, with their standard errors."""
        defined = measured.n >= 2
        if not defined.any():
            return None
        density, n = measured.density[defined], measured.n[defined]
        jackknifed = np.flatnonzero(measured.n >= 3)
        if len(jackknifed) < _LEAST_POPULATION:
            return cls(mean=density.mean(), between=density.var(), within=0)
        sample = jackknifed[:: -(-len(jackknifed) // _NOISE_SAMPLE)]
        noisy = with_errors(sample)
        within = float(np.mean(noisy.error**2 * (noisy.n - 1)))
        noise = within / (n - 1)
        # The floor keeps long histories apart when the noise seems to explain all the spread.
        between = max(density.var() - noise.mean(), 0.05 * density.var())
        mean = np.average(density, weights=1 / (between + noise + 1e-12))
        return cls(mean=mean, between=between, within=within)
