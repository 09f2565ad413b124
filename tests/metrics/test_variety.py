import numpy as np
import polars as pl
import pytest
from scipy.stats import ttest_rel

import recsys as rs
from recsys.metrics.attention import Exposure
from recsys.metrics.paired import Comparison
from tests.helpers import events, pair_cosines, ranked, unit

VECTORS = dict(
    zip("abcde", [[1, 0, 0], [1, 0.1, 0], [1, 0.6, 0], [0, 1, 0], [0, 1, 1]], strict=True)
)
SPACE = rs.Embeddings(list(VECTORS.values()), ids=list(VECTORS))
ITEMS = pl.DataFrame(
    {
        "item": list("abcdef"),
        "genre": ["x|y", "x", "x|z", "w", None, "w"],
        "seller": ["big", "big", "small", "small", "absent", "big"],
        "margin": [1.0, 2.0, 4.0, 8.0, None, 16.0],
    }
)


def vectors(items):
    return unit([VECTORS[item] for item in items])


def test_variety_in_plain_units():
    slates = ranked({"u": "abcd", "v": "ed"})
    found = rs.evaluate({"one": slates}, embeddings=SPACE, items=ITEMS, category="genre")
    values = found.values["one"]
    assert values["categories"].tolist() == [4, 1]
    assert values["top_category_share"].tolist() == [3 / 4, 1 / 2]
    assert values["near_duplicates"].tolist() == [(pair_cosines(vectors("abcd")) > 0.9).sum(), 0]
    assert values["near_duplicates"][0] == 2


def test_variety_against_the_held_out_items():
    truth = events({"u": "cdef"})
    found = rs.evaluate({"one": ranked({"u": "abd"})}, embeddings=SPACE, truth=truth)["one"]
    best = (vectors("cde") @ vectors("abd").T).max(axis=1)
    gap = pair_cosines(vectors("abd")).mean() - pair_cosines(vectors("cde")).mean()
    assert found["interests_served"] == pytest.approx(best.mean())
    assert found["future_gap"] == pytest.approx(abs(gap))


def test_value_and_providers():
    slates, truth = ranked({"u": "acb", "v": "a"}), events({"u": "bcde", "v": "f"})
    columns = {"value": "margin", "provider": "seller"}
    found = rs.evaluate({"one": slates}, truth=truth, items=ITEMS, **columns)["one"]
    assert found["value"] == pytest.approx((4 + 2 + 0) / 2)
    assert found["providers_unshown"] == 1
    attention = np.array([2 + 1 / np.log2(4), 1 / np.log2(3), 0])
    gaps = np.abs(attention[:, None] - attention)
    assert found["provider_gini"] == pytest.approx(gaps.mean() / (2 * attention.mean()))


def test_exposure_adds_up_over_batches():
    first, second = {"u": "ab"}, {"v": "cb", "w": "b"}
    one, other, both = (
        Exposure.of(rs.ItemLists.from_frame(ranked(slates)))
        for slates in (first, second, first | second)
    )
    assert (one + other).slots.tolist() == both.slots.tolist()
    assert (one + other).attention == pytest.approx(both.attention)


def test_one_users_requests_are_one_piece_of_evidence():
    ours, base = np.random.default_rng(0).random((2, 12))
    clusters = np.repeat(np.arange(12, dtype=np.int32), 5)
    copied = Comparison.of(np.repeat(ours, 5), np.repeat(base, 5), clusters)
    once = Comparison.of(ours, base)
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))
    assert copied.p_value == pytest.approx(ttest_rel(ours, base).pvalue)
