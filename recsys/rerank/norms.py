"""What is usual among users, kept so that one user can later be treated as in a batch."""

from typing import Self

import numpy as np

from recsys.base.arrays import Doubles
from recsys.base.settings import Settings
from recsys.density.bias import Bias
from recsys.density.shrinkage import Population


class Spread(Settings):
    mean: float
    deviation: float

    @classmethod
    def of(cls, values: Doubles) -> Self:
        known = values[~np.isnan(values)]
        return (
            cls(mean=known.mean(), deviation=known.std())
            if len(known)
            else cls(mean=0, deviation=0)
        )


class Norms(Settings):
    """The densities of histories and of candidate pools, in one space."""

    population: Population | None
    pools: Spread
    bias: Bias

    def stretched(self, by: float) -> "Norms":
        """For a space in which all distances 1 − D are `by` times as long."""
        population = self.population and Population(
            mean=1 - (1 - self.population.mean) * by,
            between=self.population.between * by**2,
            within=self.population.within * by**2,
        )
        pools = Spread(mean=1 - (1 - self.pools.mean) * by, deviation=self.pools.deviation * by)
        return Norms(population=population, pools=pools, bias=self.bias)
