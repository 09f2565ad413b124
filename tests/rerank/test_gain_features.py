"""The gain's features against their definitions in NumPy."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recsys as rs
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.gain import cooccurrence, layout
from recsys.rerank.gain.carrying import carry_over, carry_to_all
from recsys.rerank.gain.features import Features
from recsys.rerank.gain.item_stats import ItemStats
from recsys.rerank.gain.scores import describe_scores
from recsys.rerank.gain.timing import request_times
from recsys.rerank.gain.training import cross_fit
from tests.helpers import unit
from tests.tuned.shop import shop

SPACE = rs.Embeddings(unit(np.random.default_rng(0).normal(size=(40, 5))))
LOGS = np.log(np.arange(1, 99), dtype=np.float32)


def lists_of(rows, columns=("user", "item", "timestamp")):
    return rs.ItemLists.from_frame(pl.DataFrame(rows, columns, orient="row"))


def described(batch, times=None):
    stats = ItemStats.fit(batch.history, {})
    features = Features(Features.ids_of(batch, stats), batch.space, stats, layout.Reach())
    found = np.hstack(features.each_block(batch, lambda _, block: block, times))
    return dict(zip(features.names, found, strict=True))


@given(
    st.lists(
        st.tuples(st.integers(-4, 4), st.none() | st.integers(-4, 4)), min_size=1, max_size=30
    ),
    st.integers(1, 12),
    st.booleans(),
)
def test_scores_and_ranks_of_every_source(rows, head, in_order):
    scores = np.array(sorted(rows, key=lambda row: -row[0]) if in_order else rows, np.float32).T
    names = [*layout.NAMES, *layout.source_names("other")]
    out = np.empty((len(names), 2 * len(rows)), np.float32)
    offsets = np.arange(3) * len(rows)
    describe_scores(offsets, np.ascontiguousarray(np.hstack([-scores, scores])), head, LOGS, out)
    found = dict(zip(names, out[:, len(rows) :], strict=True))

    own, other = scores[0], np.nan_to_num(scores[1], nan=-np.inf)
    ranks = {"score": np.argsort(np.argsort(-own, kind="stable")) + 1}
    if np.isfinite(other).any():
        ranks["other"] = (other[:, None] < other).sum(axis=1) + 1
    else:
        assert np.isnan([found["other_z"], found["other_log_rank"]]).all()
    for (name, rank), values in zip(ranks.items(), (own, other), strict=False):
        known = np.sort(values[np.isfinite(values)])
        top = known[-head:]
        z = (values.clip(known[0]) - top.mean()) / (top.std() or np.inf)
        np.testing.assert_allclose(found[f"{name}_z"], z, atol=1e-4)
        log_rank = found["log_rank" if name == "score" else "other_log_rank"]
        np.testing.assert_allclose(log_rank, np.log(rank), atol=1e-5)
    fused = sum(1 / (10 + rank) for rank in ranks.values()) / 2
    np.testing.assert_allclose(found["fused"], np.log(fused), atol=1e-5)
    top = np.sort(own)[-head:]
    share = (own - top[0]).clip(0) / (np.ptp(top) or np.inf)
    np.testing.assert_allclose(found["score_share"], np.log(share + 0.03), atol=1e-5)


def test_how_often_and_how_lately_an_item_was_had():
    rows = [("u", 0, 1), ("u", 1, 2), ("u", 2, 2), ("u", 0, 3), ("u", 0, 4), ("u", 3, 5)]
    events = pl.DataFrame(rows, ["user", "item", "timestamp"], orient="row")
    pool = pl.DataFrame({"user": "u", "item": [0, 1, 3, 9], "score": [4, 3, 2, 1]})
    found = rs.density_features(pool, SPACE, history=events, repeats="allow")
    assert found["had"].to_list() == [1, 1, 1, 0]
    np.testing.assert_allclose(found["had_often"].exp(), [3, 1, 1, np.nan], rtol=1e-5)
    np.testing.assert_allclose(found["had_lately"].exp(), [2, 3, 1, np.nan], rtol=1e-5)
    np.testing.assert_allclose(found["history_repeats"].exp(), 6 / 4, rtol=1e-5)


@pytest.fixture(scope="module")
def staggered():
    """3,000 events, one a second, and a list for each of their users."""
    rng = np.random.default_rng(0)
    items = np.argsort(rng.random((300, 40)), axis=1)[:, :10].ravel()
    events = pl.DataFrame({"user": np.arange(3_000) // 10, "item": items})
    events = events.with_columns(timestamp=1_700_000_000 + pl.int_range(3_000))
    pool = rs.ItemLists.from_arrays(np.tile(np.arange(40), (300, 1)))
    return events, pool


def test_trends_follow_their_formula(staggered):
    events, pool = staggered
    found = rs.density_features(pool, SPACE, history=events, repeats="allow").filter(user=0)
    items = events["item"].to_numpy()
    counts = np.bincount(items)
    np.testing.assert_allclose(found["popularity"], np.log((counts + 1) / 300), atol=1e-5)
    for name, scale in (("trend_fast", 0.02), ("trend_slow", 0.1)):
        weights = np.exp(np.arange(3_000) / 3_000 / scale)
        recent = np.bincount(items, weights / weights.mean())
        wanted = np.log((recent + 1 / scale) / (counts + 1 / scale))
        np.testing.assert_allclose(found[name], wanted, atol=0.03)


@pytest.mark.parametrize("user", [0, 88, 89, 200])
def test_a_list_sees_no_trend_from_its_own_time_on(staggered, user):
    events, pool = staggered
    changed = events.with_columns(item=(pl.col("item") + 7 * (pl.col("user") > user)) % 40)
    features = []
    for log in (events, changed):
        batch = PreparedBatch.prepare(pool, SPACE, 5, log)
        # Each user's held-out event comes at the very time of the next user's first.
        truth = lists_of([(at, 0, 1_700_000_010 + 10 * at) for at in range(300)])
        own = slice(*batch.candidates.offsets[user : user + 2])
        features += [
            {name: values[own] for name, values in described(batch, times).items()}
            for times in (request_times(batch, truth), None)
        ]
    then, at_end, changed_then, changed_at_end = features
    for name in ("popularity", "trend_fast", "trend_slow", "history_popularity", "history_trend"):
        np.testing.assert_allclose(then[name], changed_then[name], atol=1e-5, err_msg=name)
        assert not np.allclose(at_end[name], changed_at_end[name], atol=1e-5)
    assert then["popularity"].std() > 0 or user == 0


def test_a_list_after_the_logs_end_sees_all_of_it(staggered):
    history = rs.ItemLists.from_frame(staggered[0])
    stats = ItemStats.fit(history, {})
    tables, moments = stats.as_of(history, history.times.max() + np.arange(2))
    assert moments[0] < moments[1]
    np.testing.assert_allclose(tables[moments[1]], stats.tables[0], atol=1e-5)


def test_both_stages_of_a_run_take_trends_from_before_each_list():
    batch = PreparedBatch.prepare(shop().candidates, shop().space, 6, shop().events)
    last = shop().events.group_by("user").agg(pl.col("timestamp").max() + 1)
    soon, late = (
        batch.policy.hits(rs.ItemLists.from_frame(shop().truth.join(at, on="user")), batch.history)
        for at in (last, last.with_columns(timestamp=1_800_000_000))
    )
    gain = cross_fit(batch, soon, {})[0]
    assert gain.model.means != cross_fit(batch, late, {})[0].model.means
    at_end = gain.apply(batch).learned
    np.testing.assert_array_equal(carry_over(gain, batch, late, {})[1].learned, at_end)
    assert not np.allclose(carry_over(gain, batch, soon, {})[1].learned, at_end)


def test_co_occurrence_leaves_out_what_a_user_did_after_a_request():
    times = shop().events.group_by("user").agg(pl.col("timestamp").median().cast(int))
    asked = shop().candidates.join(times, on="user").with_columns(request_id=pl.col("user"))
    plain = PreparedBatch.prepare(shop().candidates, shop().space, 6, shop().events)
    truth = plain.policy.hits(rs.ItemLists.from_frame(shop().truth), plain.history)
    gain = cross_fit(plain, truth, {})[0]
    batch = PreparedBatch.prepare(asked, shop().space, 6, shop().events)
    aware = gain.refit(batch.history).apply(batch, request_times(batch, truth))
    assert not np.allclose(carry_over(gain, batch, truth, {})[1].learned, aware.learned)


def test_users_who_like_other_items_do_not_move_a_carried_gain():
    """They halve each item's share of the users, which would look like a fall in popularity."""
    events, pools = shop().events.drop("timestamp"), shop().candidates
    batch = PreparedBatch.prepare(pools, shop().space, 6, events)
    truth = batch.policy.hits(rs.ItemLists.from_frame(shop().truth), batch.history)
    gain = cross_fit(batch, truth, {})[0]
    more = events.with_columns(pl.col("user") + 1_000, pl.col("item") + " too")
    later = PreparedBatch.prepare(pools, shop().space, 6, pl.concat([events, more]))
    newcomers = pl.concat([pools, pools.with_columns(pl.col("user") + 1_000)])
    everyone = PreparedBatch.prepare(newcomers, shop().space, 6, pl.concat([events, more]))
    before = gain.apply(batch).learned
    assert not np.allclose(gain.refit(later.history).apply(later).learned, before, rtol=0.01)
    for carried in (carry_over(gain, later, truth, {})[1], carry_to_all(gain, everyone, {})):
        np.testing.assert_allclose(carried.learned[: len(before)], before, rtol=0.01)


def test_some_of_an_items_many_users_stand_for_all():
    others = np.random.default_rng(0).choice([1, 2, 3], 6_000, p=[0.6, 0.3, 0.1])
    history = rs.ItemLists.from_arrays(np.column_stack([0 * others, others]))
    found, counts = cooccurrence.CoOccurrence.fit(history), np.bincount(others)[1:]
    assert found.items[0, :3].tolist() == [1, 2, 3]
    wanted = counts / np.sqrt(6_001 * (counts + 1))
    np.testing.assert_allclose(found.strengths[0, :3], wanted, rtol=0.15)


def test_with_no_events_only_features_that_are_known_are_learned_from():
    gain = rs.LearnedGain.fit(shop().candidates, shop().space, truth=shop().truth, repeats="allow")
    assert {"pool", "pool_density", "score_other_z"} <= {*gain.model.names}
    assert not any(name.startswith(("had", "history", "together")) for name in gain.model.names)


def test_a_further_score_is_learned_from_and_may_be_left_out():
    inputs = {"history": shop().events, "truth": shop().truth}
    both = shop().candidates
    one = both.drop("score_other")
    with_it, without = (rs.LearnedGain.fit(pool, shop().space, **inputs) for pool in (both, one))
    systems = {
        name: rs.MMR(diversity=0).rerank(pool, shop().space, history=shop().events, gain=gain)
        for name, pool, gain in (
            ("both", both, with_it),
            ("left out", one, with_it),
            ("one", one, without),
        )
    }
    found = rs.evaluate(systems, **inputs, repeats="exclude")
    assert found["both"]["ndcg"] > 1.02 * found["one"]["ndcg"]
    assert found["left out"]["ndcg"] == pytest.approx(found["one"]["ndcg"], rel=0.02)
