import numpy as np
import pytest

import recsys as rs
from recsys.data.synthetic import generate
from recsys.density.bias import Bias, out_of_sample
from recsys.density.multiple import holm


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
