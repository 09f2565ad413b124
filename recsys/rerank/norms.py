"""What is usual among users, kept so that one user can later be treated as in a batch."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from recsys.base.arrays import Doubles
from recsys.base.settings import Settings
from recsys.data.ids import Ids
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

    def z_scores(self, values: Doubles) -> Doubles:
        """Clipped to ±3; 0 where there is no value or no spread."""
        if self.deviation < 1e-9:
            return np.zeros(len(values))
        return np.nan_to_num(np.clip((values - self.mean) / self.deviation, -3, 3))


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


@dataclass(frozen=True, eq=False)
class ItemBonus:
    """The novelty and exposure terms of each item. The last value is for an item not listed."""

    ids: Ids
    values: Doubles

    def of(self, ids: Ids) -> Doubles:
        return self.values[self.ids.locate(ids)]

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame(
            {"item": self.ids.values.extend_constant(None, 1), "bonus": self.values}
        )

    @classmethod
    def from_frame(cls, frame: pl.DataFrame) -> Self:
        return cls(Ids(frame["item"][:-1]), frame["bonus"].to_numpy())
