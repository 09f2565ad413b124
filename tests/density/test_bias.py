import numpy as np
import pytest

import recsys as rs
from recsys.data.synthetic import generate
from recsys.density.bias import Bias, out_of_sample
from recsys.density.multiple import holm
from recsys.density.statistic import Densities
from tests.helpers import space_of, unit


def test_correction_comes_close_to_factors_fitted_on_other_users():
    history = rs.ItemLists.from_frame(generate(600, 1_500, 15_000)[0])
    als, ours = rs.ALS(factors=32), np.arange(0, 600, 10)
    others = history.take(np.setdiff1d(np.arange(600), ours))
    truth = np.nanmean(rs.densities(history.take(ours), als.fit(others).embeddings).density)
    space = als.fit(history).embeddings
    measured = rs.densities(history, space)
    bias = Bias(**Bias.fit(history, space).model_dump())
    gap = np.nanmean(measured.density[ours]) - truth
    assert gap > 0.03
    for estimate in (out_of_sample(history, space), bias.corrected(measured).density):
        assert abs(np.nanmean(estimate[ours]) - truth) < gap / 2


def test_too_few_users_get_no_correction():
    history = rs.ItemLists.from_arrays([[0, 1], [1, 2]])
    assert Bias.fit(history, rs.Embeddings(np.eye(3))) == Bias()


def test_holm_steps_down_and_skips_missing_tests():
    found = holm([0.01, np.nan, 0.04, 0.03, 0.005, 0.9])
    assert found == pytest.approx([0.04, np.nan, 0.09, 0.09, 0.025, 0.9], nan_ok=True)
    assert holm([0.7, 0.8]).tolist() == [1, 1]
    assert len(holm([])) == 0


def plainly(history, space, weights):
    """The correction in dense NumPy."""

    def solved(factors):
        gram = factors.T @ factors
        return factors @ np.linalg.inv(gram / np.diag(gram).mean() + 2 * np.eye(len(gram)))

    liked, vectors = history.to_csr().sign().toarray(), space.for_items(history.item_ids).vectors
    users = liked @ solved(vectors * np.sqrt(liked.sum(axis=0))[:, None])
    pulls = solved(unit(users) * liked.sum(axis=1)[:, None] ** 0.25)
    factors = vectors * np.linalg.norm(liked.T @ pulls, axis=1)[:, None]
    usable = vectors.any(axis=1) & (liked.sum(axis=0) > 1)
    for user, own in enumerate(np.split(np.arange(len(weights)), history.offsets[1:-1])):
        own = own[usable[history.items[own]]]
        yield rs.semantic_density(factors[history.items[own]] - pulls[user], weights[own])


@pytest.mark.parametrize("dimensions", [5, 64, 150])
def test_correction_equals_dense_algebra(dimensions):
    rng, history = np.random.default_rng(0), rs.ItemLists.from_frame(generate(80, 200, 1_500)[0])
    space = rs.Embeddings(
        rng.normal(0.3, 1, (200, dimensions)) * (np.arange(200) % 17 > 0)[:, None]
    )
    weights = rng.random(len(history.items), np.float32)
    expected = list(plainly(history, space, weights))
    np.testing.assert_allclose(out_of_sample(history, space, weights), expected, atol=3e-4)


def test_no_user_moves_the_items_of_a_crowd_whatever_the_threads(monkeypatch):
    items = np.argsort(np.random.default_rng(0).random((60_000, 5)))[:, :4]
    history, space = rs.ItemLists.from_arrays(items), space_of(range(5))
    plain = rs.densities(history, space).density
    np.testing.assert_allclose(out_of_sample(history, space), plain, atol=1e-6)
    history, found = history.take(np.arange(20_000)), []
    for threads in "13":
        monkeypatch.setenv("SLATEWISE_THREADS", threads)
        found.append(out_of_sample(history, space))
    np.testing.assert_array_equal(*found)


def test_the_stored_line():
    measured = Densities(np.array([4, 100]), np.array([0.5, 0.5]), np.array([0.1, 0.1]))
    found = Bias(intercept=0.1, slope=0.8, short=-0.2).corrected(measured)
    assert (*found.density, *found.error) == pytest.approx((0.4, 0.48, 0.08, 0.08))
