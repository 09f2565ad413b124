import numpy as np
import polars as pl
import pytest
from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

import recsys as rs
from recsys.data.log.synthetic import generate


@pytest.fixture(scope="module")
def history():
    return rs.ItemLists.from_frame(generate(users=1_300, items=300, events=20_000)[0])


def confidences(als, history):
    dense = np.ones((len(history), len(history.item_ids)))
    dense[history.users, history.items] = als.confidence(history)
    return dense


def loss(als, history, users, items):
    confidence = confidences(als, history)
    errors = confidence * ((confidence > 1) - users.astype(float) @ items.T) ** 2
    return errors.sum() + als.regularization * ((users**2).sum() + (items**2).sum())


@pytest.mark.parametrize(("factors", "regularization"), [(1, 1), (7, 0.1), (70, 10), (130, 30)])
def test_the_loss_is_no_higher_than_with_implicits_own_solver(history, factors, regularization):
    als = rs.ALS(factors=factors, regularization=regularization)
    ours, confidence = als.fit(history), history.to_csr()
    confidence.data = als.confidence(history)
    with threadpool_limits(1, "blas"):
        peer = AlternatingLeastSquares(
            factors, regularization, iterations=als.iterations, num_threads=1, random_state=0
        )
        peer.fit(confidence, show_progress=False)
    theirs = loss(als, history, peer.user_factors, peer.item_factors)
    assert loss(als, history, ours.users, ours.items) < 1.001 * theirs


def test_the_factors_solve_the_normal_equations(history):
    als = rs.ALS(factors=5, regularization=3, iterations=60)
    fitted, confidence = als.fit(history), confidences(als, history)
    for ours, others, rows in [
        (fitted.users, fitted.items, confidence),
        (fitted.items, fitted.users, confidence.T),
    ]:
        for found, row in zip(ours[:30], rows, strict=False):
            system = (others.T * row) @ others + 3 * np.eye(5)
            exact = np.linalg.solve(system, others.T @ (row * (row > 1)))
            np.testing.assert_allclose(found, exact, atol=0.01)


def test_no_bit_depends_on_the_threads(history, monkeypatch):
    found = []
    for threads in "13":
        monkeypatch.setenv("SLATEWISE_THREADS", threads)
        found.append(rs.ALS(factors=72, iterations=3).fit(history).items)
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("earlier_factors", [12, 16, 40])
def test_a_warm_start_goes_on_from_other_items_and_factors(history, earlier_factors):
    fewer = rs.ItemLists.from_frame(
        history.to_frame().filter(pl.col("item") > 20).select("user", "item")
    )
    start = rs.ALS(factors=earlier_factors, regularization=10).fit(fewer)
    als = rs.ALS(factors=16, regularization=10, iterations=2)
    warm, cold = als.fit(history, start=start), als.fit(history)
    assert loss(als, history, warm.users, warm.items) < loss(als, history, cold.users, cold.items)


@pytest.mark.parametrize("regularization", [1e-6, 1e6])
def test_more_factors_than_items_stay_finite_at_any_regularization(regularization):
    tiny = rs.ItemLists.from_arrays([[0, 1], [1, 2], [0, 2]])
    fitted = rs.ALS(factors=32, regularization=regularization, iterations=40).fit(tiny)
    assert np.isfinite(fitted.items).all()
