import numpy as np
import pytest

import recsys as rs
from recsys.analytics.diagnosis.remedies import centre


def test_centring_removes_the_common_direction_and_says_so():
    vectors = np.random.default_rng(0).normal(size=(200, 8)) + 2
    vectors[3] = 0
    space = rs.Embeddings(vectors, ids=[f"i{row}" for row in range(200)])
    centred = centre(space)
    assert rs.semantic_density(space.vectors) > 0.7
    assert abs(rs.semantic_density(centred.vectors)) < 0.02
    assert centred.ids is space.ids
    assert centred.has_vector.tolist() == space.has_vector.tolist()
    with pytest.raises(rs.InputError, match="centred"):
        space.provenance.require_same(centred.provenance)


def test_identical_vectors_are_not_turned_into_noise():
    assert not centre(rs.Embeddings([[1, 2, 3]] * 7)).has_vector.any()
