"""Novelty, exposure and value, for every method, and what a user's own re-ranker is given."""

from typing import ClassVar

import numpy as np
import polars as pl
import pytest

import recsys as rs
from recsys.density.bias import Bias
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.methods.registry import METHODS
from tests.helpers import as_dict, events, ranked, space_of

RNG = np.random.default_rng(0)
POOLS = np.argsort(RNG.random((200, 120)) * np.arange(10, 130), axis=1)
SCORES = -np.sort(-RNG.random((200, 40)))
MARGINS = RNG.lognormal(size=120)
INPUTS = {
    "candidates": rs.ItemLists.from_arrays(POOLS[:, 1:80:2], SCORES),
    "embeddings": rs.Embeddings(RNG.normal(0.3, 1, (120, 6))),
    "k": 5,
    "history": rs.ItemLists.from_arrays(POOLS[:, 0:20:2]),
    "items": pl.DataFrame({"item": range(120), "category": np.arange(120) % 7, "margin": MARGINS}),
}
LIKED = np.bincount(POOLS[:, 0:20:2].ravel(), minlength=120)


class TopK(rs.Reranker):
    def order(self, vectors, gain, k):
        assert (np.diff(gain) <= 0).all()
        return range(k)


EVERY = [*METHODS.values(), TopK]


def shown(reranker, **more):
    return reranker.rerank(**INPUTS | more).to_frame()["item"].to_numpy().reshape(-1, 5)


@pytest.mark.parametrize("method", EVERY)
@pytest.mark.parametrize("term", ["novelty", "value"])
def test_without_diversity_a_term_gives_the_top_k_of_the_formula(method, term):
    items = POOLS[:, 1:80:2]
    gain = (SCORES - SCORES[:, -1:]) / np.ptp(SCORES, axis=1, keepdims=True)
    terms = {
        "novelty": np.log2(200 / np.maximum(LIKED, 1))[items] / np.log2(200),
        "value": gain * MARGINS[items] / np.median(MARGINS),
    }
    best = np.argsort(-gain - 0.7 * terms[term], axis=1)[:, :5]
    scale = {} if method is TopK else {"scale": "range"}
    found = shown(
        method(diversity=0, **{"value": 0, term: 0.7}, **scale), rules=rs.Rules(value="margin")
    )
    expected = np.take_along_axis(items, best if method is TopK else np.sort(best), axis=1)
    # Density weighs gain by rank, so its sets differ a little.
    assert (found == expected).mean() >= (0.7 if method is rs.Density else 1)


@pytest.mark.parametrize("method", EVERY)
def test_exposure_evens_out_what_is_shown(method):
    plain, priced = (np.bincount(shown(method(exposure=weight)).ravel()).std() for weight in (0, 1))
    assert priced < 0.9 * plain


def test_a_column_of_values_is_used_by_default_whatever_its_units():
    rules, cents = rs.Rules(value="margin"), INPUTS["items"].with_columns(pl.col("margin") * 128)
    found = shown(rs.MMR(), rules=rules)
    assert MARGINS[found].mean() > 1.2 * MARGINS[shown(rs.MMR())].mean()
    assert (found == shown(rs.MMR(), rules=rules, items=cents)).all()
    with pytest.raises(rs.InputError, match="--value"):
        shown(rs.MMR(value=1))


def test_a_field_of_your_own_keeps_its_meaning():
    class Mine(TopK):
        novelty: float = 5

    assert (shown(Mine()) == shown(TopK())).all()


def test_a_reranker_of_your_own_sees_ids_items_and_earlier_pages():
    class Spy(rs.Reranker):
        seen: ClassVar = []

        def columns(self):
            return ["brand", "price"]

        def order(self, vectors, gain, k, ids, items, shown):
            self.seen.extend([ids.tolist(), items["brand"].tolist(), shown.shape])
            return np.argsort(items["price"])[:k]

    items = pl.DataFrame({"item": list("cbad"), "brand": list("zyxw"), "price": [9, 30, 100, 1]})
    found = Spy().rerank(
        ranked({"u": "abc"}), space_of("abcd"), 2, items=items, shown=events({"u": "d"})
    )
    assert as_dict(found) == {"u": ["c", "b"]}
    assert Spy.seen == [list("abc"), list("xyz"), (1, 5)]


@pytest.mark.parametrize("target", ["plain", "shrunk", "corrected"])
def test_densitys_targets_and_weights_are_the_statistics_own(target):
    history = INPUTS["history"]
    history = history.where(history.positions < history.users % 11)
    batch = PreparedBatch.prepare(**INPUTS | {"history": history})
    batch = PreparedBatch(
        batch.candidates, batch.space, 5, history, bias=Bias(intercept=-0.1, slope=0.9, short=0.2)
    )
    method = rs.Density(target=target, history_slope=0.3, pool_slope=-0.2)
    diversity, params = method.personaliser(batch)(method.profiles(batch))
    measured, usual = batch.history_densities, batch.population
    trust = usual.between / (usual.between + usual.within / np.maximum(measured.n - 1, 1))
    posterior = usual.mean + trust * np.nan_to_num(measured.density - usual.mean)
    shrunk = type(measured)(measured.n, posterior, measured.error)
    expected = {
        "plain": np.where(measured.n < 2, usual.mean, measured.density),
        "shrunk": shrunk.density,
        "corrected": batch.bias.corrected(shrunk).density,
    }
    assert params[:, 0] == pytest.approx(expected[target], abs=1e-6)
    pools = batch.pool_density
    z = [(shrunk.density - usual.mean) / usual.between**0.5, (pools - pools.mean()) / pools.std()]
    odds = 0.3 / 0.7 * np.exp([0.3, -0.2] @ np.clip(z, -3, 3))
    assert diversity == pytest.approx(odds / (1 + odds))
