import numpy as np
import pytest

from recsys.density.bias import Bias
from recsys.density.shrinkage import Population
from recsys.rerank.norms import Norms, Spread


def test_stretched_norms_are_those_of_the_stretched_densities():
    def norms_of(density):
        spread = {"between": density.var(), "within": 3 * density.var()}
        population = Population(mean=density.mean(), **spread)
        return Norms(population=population, pools=Spread.of(density), bias=Bias())

    density = np.array([0.1, 0.2, 0.6])
    found, expected = norms_of(density).stretched(0.5), norms_of(1 - 0.5 * (1 - density))
    for part in ("population", "pools"):
        assert dict(getattr(found, part)) == pytest.approx(dict(getattr(expected, part)))
