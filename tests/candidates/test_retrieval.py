import numpy as np
import polars as pl
import pytest
from scipy import sparse

import recsys as rs
from evaluation.speed.workloads import recommend
from recsys.candidates.products import best_products
from recsys.data.ids import Ids
from recsys.data.policy import ShowPolicy
from tests.helpers import as_dict, events


@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize(("users", "items", "n"), [(3, 5, 7), (40, 513, 1), (600, 1_300, 37)])
def test_retrieval_equals_brute_force(users, items, n, threads, monkeypatch):
    monkeypatch.setenv("SLATEWISE_THREADS", threads)
    rng = np.random.default_rng(0)
    queries = rng.normal(size=(users, 7)).astype(np.float32)
    # Lengths vary widely, so that whole tiles are pruned.
    vectors = (rng.normal(size=(items, 7)) * rng.lognormal(size=(items, 1))).astype(np.float32)
    vectors[0] = 0
    seen = rng.choice([0, 1, -1], (users, items), p=[0.7, 0.2, 0.1])
    history = rs.ItemLists.from_csr(sparse.csr_matrix(seen))
    found = best_products(queries, vectors, ShowPolicy().hidden(history, history), n)
    scores = np.where((seen == 0) & vectors.any(axis=1), queries @ vectors.T, -np.inf)
    expected = -np.sort(-scores, axis=1)[:, :n]
    assert found.lengths.tolist() == np.isfinite(expected).sum(axis=1).tolist()
    for values in (found.values, scores[found.users, found.items]):
        np.testing.assert_allclose(values, expected[np.isfinite(expected)], rtol=1e-5, atol=1e-5)
    assert len(found.distinct().items) == len(found.items)


def test_candidates_are_unseen_and_liked_by_someone():
    frame = events({"u": "ab", "v": "abc", "w": "ad"})
    history = rs.ItemLists.from_frame(frame.with_columns(weight=pl.Series([1] * 6 + [-1])))
    users = Ids.of(["w", "new", "v", "u"], "user")
    found = recommend(rs.ALS(factors=2).fit(history), history, users, 5)
    found = found.reordered(found.order_by(found.items))
    assert as_dict(found) == {"w": ["b", "c"], "new": ["a", "b", "c"], "u": ["c"]}


def test_users_of_whom_als_knows_too_little_get_popular_items():
    history = rs.ItemLists.from_frame(events({"u": "ab", "v": "abc", "w": "a", "loner": "z"}))
    factors = rs.ALS(factors=2).fit(history)
    found = recommend(factors, history, Ids.of(["loner", "new"], "user"), 2)
    assert as_dict(found) == {"loner": ["a", "b"], "new": ["a", "b"]}


def test_als_finds_two_tastes():
    tastes = {user: set("abcd" if user < 20 else "wxyz") for user in range(40)}
    missing = {user: sorted(items)[user % 4] for user, items in tastes.items()}
    frame = events({user: sorted(items - {missing[user]}) for user, items in tastes.items()})
    history = rs.ItemLists.from_frame(frame)
    factors = rs.ALS(factors=2, regularization=0.1).fit(history)
    found = as_dict(recommend(factors, history, history.key_ids, 1))
    assert found == {user: [item] for user, item in missing.items()}


def test_an_item_that_nobody_likes_has_no_vector():
    frame = events({"u": "ab", "v": "ac"}).with_columns(rating=pl.Series([5, 5, 5, 1]))
    space = rs.ALS(factors=2).fit(rs.ItemLists.from_frame(frame)).embeddings
    assert space.has_vector.tolist() == [True, True, False]


def test_confidence_grows_with_the_log_of_the_weight_in_any_unit():
    for unit in (1, 1_000):
        history = rs.ItemLists.from_arrays([[0, 1, 2]], unit * np.array([[1, 1, 3]]))
        assert rs.ALS(alpha=8).confidence(history).tolist() == [9, 9, 17]
