import numpy as np
import pytest

import recsys as rs


def test_neighbours_are_those_of_brute_force():
    vectors = np.random.default_rng(0).normal(size=(30, 4))
    vectors[[3, 8]] = 0
    space = rs.Embeddings(vectors)
    order = np.argsort(-space.vectors @ space.vectors[5])
    expected = [row for row in order if row not in (3, 5, 8)]
    assert rs.neighbours(space, item=5, k=100)["item"].to_list() == expected
    assert rs.neighbours(space, item="5", k=20)["item"].to_list() == expected[:20]


def test_an_items_twin_is_kept_and_itself_left_out():
    space = rs.Embeddings([[1, 0], [1, 0], [0, 1]], ids=["007", "7", "x"])
    assert rs.neighbours(space, item="007", k=1).rows() == [(1, "7", 1.0)]
    assert rs.neighbours(space, item="7", k=1).rows() == [(1, "007", 1.0)]


def test_mistakes_are_named():
    texts = ["red hat", "blue cap", ""]
    encoder = rs.SIF().fit(texts)
    for batch, message in [
        ({}, "either"),
        ({"item": 9}, "no item 9"),
        ({"item": 2}, "no vector"),
        ({"query": "hat"}, "needs the encoder"),
        ({"query": "sock", "encoder": encoder}, "no word"),
        ({"query": "hat", "encoder": rs.SIF().fit(["a hat", "b"])}, "different spaces"),
    ]:
        with pytest.raises(rs.InputError, match=message):
            rs.neighbours(encoder.embed(texts), **batch)
