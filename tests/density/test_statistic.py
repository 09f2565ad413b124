import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recsys as rs
from tests.helpers import pair_cosines


@given(st.integers(2, 40), st.integers(1, 70), st.integers(0, 999))
def test_density_is_the_mean_over_pairs(n, dimensions, seed):
    rng = np.random.default_rng(seed)
    vectors, weights = rng.normal(size=(n, dimensions)) + 0.3, rng.random(n) + 0.1
    cosines, pair_weights = pair_cosines(vectors), np.outer(weights, weights)[np.triu_indices(n, 1)]
    assert rs.semantic_density(vectors) == pytest.approx(cosines.mean(), abs=1e-12)
    weighted = np.average(cosines, weights=pair_weights)
    assert rs.semantic_density(vectors, weights) == pytest.approx(weighted, abs=1e-6)


def test_known_values():
    assert rs.semantic_density([[3, 4], [6, 8]]) == pytest.approx(1)
    assert rs.semantic_density(np.eye(10)) == 0
    assert np.isnan(rs.semantic_density([[3, 4]]))
    assert np.isnan(rs.semantic_density([[3, 4], [0, 0]]))


def test_lists_skip_missing_vectors_and_give_the_jackknifes_error():
    vectors = np.random.default_rng(0).normal(size=(9, 5)) + 0.5
    vectors[8] = 0
    lists = rs.ItemLists.from_arrays([list(range(9)), [0, 8, *[-1] * 7], [-1] * 9])
    found = rs.densities(lists, rs.Embeddings(vectors), errors=True)
    left_out = [pair_cosines(np.delete(vectors[:8], row, 0)).mean() for row in range(8)]
    assert found.n.tolist() == [8, 1, 0]
    assert found.density[0] == pytest.approx(pair_cosines(vectors[:8]).mean(), abs=1e-6)
    assert found.error[0] == pytest.approx(np.sqrt(7 * np.var(left_out)), abs=1e-6)
    assert np.isnan(found.density[1:]).all()
