"""The learned gain, exposure prices, and the stored re-ranker that holds them."""

from copy import copy
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import recsys as rs
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.gain.training import cross_fit
from recsys.rerank.tuned.reranker import state_of
from recsys.rerank.tuned.state import TunedState
from tests.helpers import as_dict, pair_cosines, unit

USERS, ITEMS = 600, 300
TOP_K = rs.MMR(diversity=0)


@pytest.fixture(scope="module")
def world():
    """Users like what is near their history, and the scores know little of that."""
    rng = np.random.default_rng(0)
    vectors = unit(rng.normal(0.2, 1, (ITEMS, 8)))
    liking = unit(rng.normal(size=(USERS, 8))) @ vectors.T
    liked = rng.permuted(np.argsort(-liking, axis=1)[:, :16], axis=1)
    seen, truth = liked[:, :10], liked[:, 10:]
    scores = liking + rng.normal(size=liking.shape) + np.linspace(1, 0, ITEMS)
    np.put_along_axis(scores, seen, -9, axis=1)
    items = np.argsort(-scores, axis=1)[:, :40]
    lists = rs.ItemLists.from_arrays
    pool = lists(items, np.take_along_axis(scores, items, axis=1))
    return pool, rs.Embeddings(vectors), lists(seen), lists(truth)


@pytest.fixture(scope="module")
def gain(world):
    pool, space, history, truth = world
    return rs.LearnedGain.fit(pool.take(np.arange(300)), space, history=history, truth=truth)


def test_it_beats_the_scores_on_other_users(world, gain):
    pool, space, history, truth = world
    rest = pool.take(np.arange(300, USERS))
    systems = {
        name: TOP_K.rerank(rest, space, history=history, gain=used)
        for name, used in {"base": None, "gain": gain}.items()
    }
    found = rs.evaluate(systems, truth=truth.take(np.arange(300, USERS)))
    assert found["gain"]["ndcg"] > 1.5 * found["base"]["ndcg"]


def test_predictions_follow_the_formula(gain):
    model, rng = gain.model, np.random.default_rng(0)
    features = {
        name: rng.normal(mean, 2 * deviation, 700).astype(np.float32)
        for name, mean, deviation in zip(model.names, model.means, model.deviations, strict=True)
    }
    features["centroid"][::3] = np.nan
    table = np.array([*features.values()])
    z = np.nan_to_num((table.T - model.means) / model.deviations).clip(-4, 4)
    first, *by_context, squares = np.array(model.weights)
    second = (z**2 - 1) @ squares + (z[:, model.context] * (z @ np.transpose(by_context))).sum(1)
    wanted = 2 * expit(model.intercept + z @ first + 0.3 * second)
    np.testing.assert_allclose(model.predictor(model.names, 2)(table), wanted, rtol=1e-3)


def test_thin_data_leaves_the_scores(world):
    pool, space, history, truth = world
    thin = rs.LearnedGain.fit(pool.take(np.arange(20)), space, history=history, truth=truth)
    assert "too few" in thin.note
    found = rs.MMR().rerank(pool, space, history=history, gain=thin)
    assert as_dict(found) == as_dict(rs.MMR().rerank(pool, space, history=history))


def test_scores_that_cannot_be_beaten_stay(world):
    pool, space, history, _ = world
    found = rs.LearnedGain.fit(pool, space, history=history, truth=pool.head(3))
    assert found.model is None and "not clearly better" in found.note


def test_gains_add_up_to_the_ndcg_on_offer_though_few_misses_are_drawn(world, monkeypatch):
    pool, space, history, truth = world
    monkeypatch.setattr("recsys.rerank.gain.training._MOST_MISSES", 3_000)
    gain, batch = cross_fit(PreparedBatch.prepare(pool, space, 10, history), truth, {})
    on_offer = pool.shared_with(truth).sum() / (1 / np.log2(np.arange(6) + 2)).sum()
    assert batch.learned.sum() / gain.scale == pytest.approx(on_offer, rel=0.15)


def test_a_gain_stands_for_more_hits_where_a_user_has_more(world):
    pool, space, history, truth = world
    history, truth = (
        lists.where((lists.users % 2 == 0) | (lists.positions < 2)) for lists in (history, truth)
    )
    gain = rs.LearnedGain.fit(pool, space, history=history, truth=truth)
    light, heavy = gain.chance_per_gain(np.array([2, 10]))
    ideal = np.cumsum(1 / np.log2(np.arange(6) + 2))
    assert heavy / light == pytest.approx(ideal[5] / ideal[1], rel=1e-3)


def test_neither_the_units_nor_the_order_of_scores_matter(world, gain):
    pool, space, history, _ = world
    expected = as_dict(TOP_K.rerank(pool, space, history=history, gain=gain))
    backwards = pool.reordered(pool.order_by(pool.values))
    for changed in (replace(pool, values=pool.values * 64 - 8), backwards):
        assert as_dict(TOP_K.rerank(changed, space, history=history, gain=gain)) == expected


def test_a_users_own_truth_does_not_move_their_cross_fitted_gains(world):
    pool, space, history, truth = world
    batch = PreparedBatch.prepare(pool, space, 10, history)
    # The first fold's users now like their worst candidates.
    fold = np.arange(USERS) % 4 == 0
    items = np.where(
        fold[:, None], pool.items.reshape(USERS, -1)[:, -6:], truth.items.reshape(USERS, -1)
    )
    found = []
    for held_out in (truth, rs.ItemLists.from_arrays(items)):
        learned, weighed = cross_fit(batch, held_out, {})
        by_item = weighed.candidates.order_by(weighed.candidates.items)
        found.append(weighed.learned[by_item].reshape(USERS, -1) / learned.scale)
    moved = np.abs(found[0] - found[1]).mean(axis=1)
    assert moved[fold].mean() < 0.05 * moved[~fold].mean()


def test_features_equal_their_definitions(world):
    pool, space, history, _ = world
    table = rs.density_features(pool, space, history=history)
    seen, pools, vectors = as_dict(history), as_dict(pool), space.vectors.astype(float)
    liked = history.to_csr().toarray()
    weight = 10**-0.5
    sizes = weight * (liked.sum(axis=0) + 1)
    together = weight * liked.T @ liked / np.sqrt(np.outer(sizes, sizes))
    np.fill_diagonal(together, 0)
    hundredth = np.sort(together, axis=1)[:, [-100]]
    for user in (0, 7, USERS - 1):
        own, past = vectors[pools[user]], vectors[seen[user]]
        cosines, found = own @ past.T, table.filter(user=user)
        centroid, scores = own @ unit([past.sum(axis=0)])[0], found["score"].to_numpy()
        expected = {
            "score_z": (scores - scores.mean()) / scores.std(),
            "log_rank": np.log(np.arange(1, 41)),
            "centroid": centroid,
            "centroid_z": (centroid - centroid.mean()) / centroid.std(),
            "recent": own @ unit([0.85 ** np.arange(10)[::-1] @ past])[0],
            "last": cosines[:, -1],
            "nearest": cosines.max(axis=1),
            "nearest_3": np.sort(cosines)[:, -3:].mean(axis=1),
            "close_share": (cosines.clip(0) ** 4).mean(axis=1) ** 0.25,
            "pool": own @ unit([own.sum(axis=0)])[0],
            "popularity": np.log((liked.sum(axis=0)[pools[user]] + 1) / USERS),
            "history_length": np.log(10),
            "history_density": pair_cosines(past).mean(),
            "pool_density": pair_cosines(own).mean(),
        }
        for name, values in expected.items():
            np.testing.assert_allclose(found[name], values, atol=1e-4, err_msg=name)
        # Only an item's 100 closest count, and there may be ties for the last place.
        least, most = (
            (together * (together > hundredth + tie))[np.ix_(seen[user], pools[user])].sum(axis=0)
            for tie in (1e-6, -1e-6)
        )
        assert (
            (found["together"] ** 2)
            .is_between(pl.Series(least - 1e-5), pl.Series(most + 1e-5))
            .all()
        )


def test_exposure_prices_spread_the_showings(world):
    pool, space, _, _ = world
    head = pool.where(pool.items < 150)
    systems = {str(price): rs.Density(exposure=price).rerank(head, space, 1) for price in (0, 1)}
    found = rs.evaluate(systems, embeddings=space, k=1)
    assert found["1"]["coverage"] > found["0"]["coverage"]
    assert found["1"]["gini"] < found["0"]["gini"]


@pytest.fixture(scope="module")
def tuned(world, gain):
    pool, space, history, _ = world
    method = rs.Density(match=0.8, history_slope=0.3, pool_slope=0.3, novelty=0.3, exposure=0.3)
    batch = PreparedBatch.prepare(pool, space, 6, history, rules=rs.Rules(pin={2: 5}, block=[1, 2]))
    return rs.Tuned(TunedState.fit(method, gain, gain.apply(batch)))


@pytest.mark.parametrize("retrained", [False, True])
def test_stored_or_not_one_user_gets_the_slate_of_the_batch(world, tuned, retrained, tmp_path):
    pool, space, history, _ = world
    if retrained:
        turned = space.vectors @ np.random.default_rng(0).normal(size=(8, 12)) + 0.3
        space = rs.Embeddings(turned[::-1], ids=[str(item) for item in range(ITEMS)][::-1])
    tuned.save(tmp_path)
    stored = rs.Tuned.load(tmp_path)
    batch = as_dict(tuned.rerank(pool, space, history=history))
    assert as_dict(stored.rerank(pool, space, history=history)) == batch
    frame, seen = pool.to_frame(), as_dict(history)
    for user in range(0, USERS, 10):
        own = frame.filter(user=user).reverse()
        assert stored.rerank_one(own["item"], own["score"], space, seen[user]) == batch[user]


def test_a_new_user_and_unknown_or_no_items_are_served(world, tuned):
    space = world[1]
    assert set(tuned.rerank_one([9, 1, 9_999], [3, 2, 1], space)) == {9, 5, 9_999}
    assert tuned.rerank_one([], [], space) == [5]
    with pytest.raises(rs.InputError, match="finite"):
        tuned.rerank_one([8, 9], [1, np.nan], space)


def test_a_request_of_only_new_items_is_served_but_misnamed_ones_are_refused(world, tuned, caplog):
    tuned, space, new = copy(tuned), world[1], [f"new {at}" for at in range(30)]
    for liked, count in (([], 5), ([1, 2], 30)):
        assert len(set(tuned.rerank_one(new[:count], None, space, liked, k=3)) & set(new)) >= 2
    assert caplog.text.count("No candidate has a vector") == 1
    with pytest.raises(rs.InputError, match="no item id of the candidates"):
        tuned.rerank_one(new, None, space, ["liked"])


def test_a_spaces_scale_is_the_breadth_of_the_items_on_offer(world, tuned):
    state, space = state_of(tuned), world[1]
    vectors = space.vectors[space.rows_of(state.landmarks)]
    assert state.landmark_breadth == pytest.approx(1 - pair_cosines(vectors).mean(), abs=1e-5)


def test_a_space_of_another_recipe_is_refused(world, tuned):
    pool, space, history, _ = world
    other = rs.Embeddings(space.vectors, provenance=rs.Provenance(encoder="sif"))
    with pytest.raises(rs.InputError, match="different spaces"):
        rs.Tuned(replace(state_of(tuned), provenance=rs.Provenance(encoder="als"))).rerank(
            pool, other, history=history
        )


def test_later_rules_add_to_the_stored_ones(world, tuned):
    pool, space, history, _ = world
    table = tuned.explain(pool, space, history=history, rules=rs.Rules(block=[3]))
    assert not table["item"].is_in([1, 2, 3]).any()
    assert (table.filter(pl.col("rank") == 2)["item"] == 5).all()
