"""The shipped contracts: everything built in passes them, and faulty plug-ins do not."""

import itertools
from pathlib import Path

import numpy as np
import pytest

import recsys as rs
from recsys.base.plugins import load_plugin
from recsys.metrics.registry import _BUILT_IN
from recsys.rerank.methods.registry import METHODS

PLUGIN = Path(__file__).parents[1] / "configs" / "plugin.py"
RERANKERS = [
    *(method(diversity=0.5) for method in (*METHODS.values(), load_plugin(f"{PLUGIN}:Spaced"))),
    rs.SSD(window=2),
]
METRICS = [*_BUILT_IN, load_plugin(f"{PLUGIN}:neighbour_distance")]


class TestRerankers(rs.RerankerContract):
    @pytest.fixture(autouse=True, params=RERANKERS, ids=lambda found: type(found).__name__)
    def each(self, request):
        self.reranker = request.param


class TestDensityWithEveryTerm(rs.RerankerContract):
    reranker = rs.Density(match=1, history_slope=0.4, pool_slope=-0.3, novelty=0.5, exposure=0.5)
    test_no_diversity_gives_the_top_k = None  # Novelty and exposure still count.


class TestMetrics(rs.MetricContract):
    @pytest.fixture(autouse=True, params=METRICS, ids=lambda found: found.name)
    def each(self, request):
        self.metric = request.param


def test_a_reranker_that_is_not_repeatable_fails():
    class Dice(rs.Reranker):
        def order(self, vectors, gain, k):
            return rng.permutation(len(gain))[:k]

    rng, contract = np.random.default_rng(0), rs.RerankerContract()
    contract.reranker = Dice()
    with pytest.raises(AssertionError, match="two calls differ"):
        contract.test_the_same_input_gives_the_same_slates()


def test_a_metric_that_is_not_repeatable_fails():
    calls, contract = itertools.count(), rs.MetricContract()
    contract.metric = rs.metric(lambda shown: next(calls))
    with pytest.raises(AssertionError, match="two calls differ"):
        contract.test_the_same_input_gives_the_same_values()


@pytest.mark.parametrize("picks", [[0, 0], [0], [0, 9], [0, -1], [0.0, 1.0], None])
def test_a_bad_order_is_named(picks):
    class Broken(rs.Reranker):
        def order(self, vectors, gain, k):
            return picks

    with pytest.raises(rs.InputError, match=r"Broken\.order must return 2 distinct"):
        Broken().rerank(rs.ItemLists.from_arrays([[0, 1, 2]]), np.eye(3), 2)


def test_order_gets_unit_vectors_by_falling_gain_and_zeros_for_a_missing_one():
    class Spy(rs.Reranker):
        def order(self, vectors, gain, k):
            given.extend([vectors.tolist(), gain.tolist()])
            return range(k)

    given = []
    Spy().rerank(rs.ItemLists.from_arrays([[0, 1, 2]], [[2, 6, 3]]), np.diag([0, 5, 2])[:, 1:], 2)
    assert given == [[[1, 0], [0, 1], [0, 0]], [1, 0.25, 0]]


@pytest.mark.parametrize("values", [None, [1, 2, 3], "high"])
def test_bad_values_are_named(values):
    mine = rs.metric(name="mine")(lambda shown: values)
    with pytest.raises(rs.InputError, match="mine must return one number"):
        rs.evaluate({"base": rs.ItemLists.from_arrays([[0], [1]])}, metric=mine)


def test_an_unknown_need_is_named():
    with pytest.raises(rs.InputError, match=r"space.*not 'embeddings'"):
        rs.metric("embeddings")
