"""Scores that float32 cannot hold as they are."""

import numpy as np
import polars as pl
import pytest

import recsys as rs
from recsys.io.loading.events import load_history
from recsys.io.loading.options import EventOptions
from tests.helpers import as_dict

RNG = np.random.default_rng(0)
ITEMS = np.tile(np.arange(30), (6, 1))
SCORES = RNG.permuted(ITEMS, axis=1) / 8
SPACE = rs.Embeddings(RNG.normal(size=(30, 4)))
OFFSETS = np.array([[1e9], [0], [-1e12], [1.7e9], [3e5], [0]])


def from_frame(items, scores):
    users = np.repeat(np.arange(len(items)), items.shape[1])
    columns = {"user": users, "item": items.ravel(), "score": scores.ravel()}
    return rs.ItemLists.from_frame(pl.DataFrame(columns))


@pytest.mark.parametrize("make", [rs.ItemLists.from_arrays, from_frame])
@pytest.mark.parametrize("diversity", [0, 0.5])
def test_a_large_offset_changes_no_slate_and_comes_back(make, diversity):
    method, given = rs.MMR(diversity=diversity), SCORES + OFFSETS
    slates = method.rerank(make(ITEMS, given), SPACE)
    assert as_dict(slates) == as_dict(method.rerank(make(ITEMS, SCORES), SPACE))
    rows = slates.take(np.array([3, 1, 2])).to_frame()
    assert np.array_equal(rows["score"], given[rows["user"], rows["item"]].astype(np.float32))


def test_weights_are_taken_as_given():
    history = rs.ItemLists.from_arrays([[0, 1]], [[100, 101]])
    assert load_history(history, EventOptions()).values.tolist() == [100, 101]


def test_pinned_items_and_matrices_keep_the_offset():
    pool = rs.ItemLists.from_arrays([[0, 1]], [[1e9, 1e9 + 1]], ids=range(30))
    assert pool.to_csr().data.tolist() == [1e9, 1e9]
    slates = rs.MMR().rerank(pool, SPACE, k=3, rules=rs.Rules(pin={1: "7"}))
    assert slates.to_frame()["item", "score"].rows() == [(7, 1e9), (1, 1e9), (0, 1e9)]


@pytest.mark.parametrize("make", [rs.ItemLists.from_arrays, from_frame])
def test_close_scores_keep_their_order_beside_a_distant_one(make):
    pool = make(np.array([[0, 1, 2, 3]]), np.array([[1e9 + 1, 0, 1e9 + 2, 1e9]]))
    assert as_dict(rs.MMR(diversity=0).rerank(pool, SPACE)) == {0: [2, 0, 3, 1]}


def test_arrays_keep_their_order_because_they_may_be_slates():
    assert as_dict(rs.ItemLists.from_arrays([[0, 1]], [[1e9, 1e9 + 1]])) == {0: [0, 1]}


@pytest.mark.parametrize("score", [1e300, -np.inf, np.nan])
def test_a_score_that_does_not_fit_is_named(score):
    with pytest.raises(rs.InputError, match=r"user 1 .* item 3; scores must be finite"):
        from_frame(np.array([[0, 1], [2, 3]]), np.array([[1, 2], [1, score]]))
