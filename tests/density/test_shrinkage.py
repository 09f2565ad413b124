import numpy as np
import pytest

import recsys as rs
from recsys.density.shrinkage import Population


def test_users_who_differ_only_by_chance_are_shrunk_together():
    rng = np.random.default_rng(0)
    space = rs.Embeddings(rng.normal(0.5, 1, (2_000, 8)))
    lists = rs.ItemLists.from_arrays([rng.choice(2_000, 20, replace=False) for _ in range(500)])
    measured = rs.densities(lists, space)
    population = Population.fit(lists, space, measured)
    assert population.within / 19 == pytest.approx(measured.density.var(), rel=0.3)
    assert population.between < 0.25 * population.within / 19
