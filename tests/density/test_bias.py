import numpy as np
import pytest

import recsys as rs
from recsys.candidates.taste import fit_taste
from recsys.data.log.synthetic import generate
from recsys.density.bias import Bias, out_of_sample
from recsys.density.multiple import holm
from recsys.density.statistic import Densities
from tests.helpers import unit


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
    for estimate in (
        out_of_sample(history, space, np.arange(600)),
        bias.corrected(measured).density,
    ):
        assert abs(np.nanmean(estimate[ours]) - truth) < gap / 2


def test_too_few_users_get_no_correction():
    history = rs.ItemLists.from_arrays([[0, 1], [1, 2]])
    assert Bias.fit(history, rs.Embeddings(np.eye(3))) == Bias()


def test_holm_steps_down_and_skips_missing_tests():
    found = holm([0.01, np.nan, 0.04, 0.03, 0.005, 0.9])
    assert found == pytest.approx([0.04, np.nan, 0.09, 0.09, 0.025, 0.9], nan_ok=True)
    assert holm([0.7, 0.8]).tolist() == [1, 1]
    assert len(holm([])) == 0


def plainly(history, space):
    """The correction in dense NumPy."""

    def solved(factors):
        gram = factors.T @ factors
        return factors @ np.linalg.inv(gram / np.diag(gram).mean() + 2 * np.eye(len(gram)))

    liked, vectors = history.to_csr().sign().toarray(), space.for_items(history.item_ids).vectors
    users = liked @ solved(vectors * np.sqrt(liked.sum(axis=0))[:, None])
    pulls = solved(unit(users) * liked.sum(axis=1)[:, None] ** 0.25)
    factors = vectors * np.linalg.norm(liked.T @ pulls, axis=1)[:, None]
    usable = vectors.any(axis=1) & (liked.sum(axis=0) > 1)
    for user, own in enumerate(np.split(np.arange(len(history.items)), history.offsets[1:-1])):
        own = own[usable[history.items[own]]]
        yield rs.semantic_density(factors[history.items[own]] - pulls[user])


@pytest.mark.parametrize("dimensions", [5, 64, 150])
def test_correction_equals_dense_algebra(dimensions):
    rng, history = np.random.default_rng(0), rs.ItemLists.from_frame(generate(80, 200, 1_500)[0])
    space = rs.Embeddings(
        rng.normal(0.3, 1, (200, dimensions)) * (np.arange(200) % 17 > 0)[:, None]
    )
    expected = list(plainly(history, space))
    np.testing.assert_allclose(out_of_sample(history, space, np.arange(80)), expected, atol=3e-4)


def test_only_the_fitted_facet_of_a_blend_is_corrected():
    history = rs.ItemLists.from_frame(generate(600, 1_500, 15_000)[0])
    taste = fit_taste(history)
    text = unit(np.random.default_rng(0).normal(size=(len(taste), 8)))
    blend = rs.Embeddings(np.hstack([0.5 * taste.vectors, 0.75**0.5 * text]), taste.ids)

    def mean_shift(bias, space):
        measured = rs.densities(history, space)
        return np.nanmean(bias.corrected(measured).density - measured.density)

    whole, part = Bias.fit(history, taste), Bias.fit(history, blend, taste.dimensions)
    assert mean_shift(whole, taste) < -0.02
    assert mean_shift(part, blend) == pytest.approx(mean_shift(whole, taste) / 4, rel=0.05)
    assert part.refitted(history, blend) == part
    assert Bias().refitted(history, blend) == Bias()


def test_the_stored_line():
    measured = Densities(np.array([4, 100]), np.array([0.5, 0.5]), np.array([0.1, 0.1]))
    found = Bias(intercept=0.1, slope=0.8, short=-0.2).corrected(measured)
    assert (*found.density, *found.error) == pytest.approx((0.4, 0.48, 0.08, 0.08))
