import numpy as np
import pytest
from scipy import stats

from recsys.metrics.paired import Comparison, Ratio


def test_against_a_constant_the_interval_is_students():
    values = np.random.default_rng(0).normal(3, 1, 12)
    found, wanted = Comparison.of(values, np.ones(12)), stats.ttest_1samp(values - 1, 0)
    assert (found.low, found.high) == pytest.approx(wanted.confidence_interval(0.95))


def test_a_ratios_error_is_the_bootstraps():
    rng = np.random.default_rng(0)
    base = rng.exponential(1, 400)
    values = 1.5 * base + rng.normal(0, 0.2, 400)
    drawn = rng.integers(400, size=(2_000, 400))
    resampled = values[drawn].mean(axis=1) / base[drawn].mean(axis=1)
    assert Ratio.of(values, base).error == pytest.approx(resampled.std(), rel=0.1)
