"""Each source against its formula in dense NumPy."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import recsys as rs
from recsys.candidates import search
from recsys.candidates.pool import Pool, pool_weights
from recsys.candidates.source import Training
from recsys.candidates.sources import ease
from recsys.candidates.sources.als import ALSSource
from recsys.candidates.sources.ease import EASE
from recsys.candidates.sources.knn import ItemKNN
from recsys.candidates.sources.own import MOST_FREQUENT
from recsys.candidates.sources.text import TextNeighbours
from recsys.candidates.sources.trending import Trending
from recsys.data.log.synthetic import generate
from recsys.data.policy import ShowPolicy
from tests.helpers import as_dict


def training_of(users, items, **more):
    log = generate(users, items, 12 * users)[0].with_columns(timestamp=pl.int_range(pl.len()) * 7)
    return Training(rs.ItemLists.from_frame(log), ShowPolicy(), **more)


def likes_of(training):
    return training.history.to_csr().sign().toarray().astype(float)


def check(source, training, expected):
    """Its top five and its scores are those of the dense matrix of scores."""
    users, scorer = training.users(training.history.key_ids), source.fit(training)
    unseen = np.where((likes_of(training) > 0) | (expected == 0), -np.inf, expected)
    top, best = scorer.top(users, 5), -np.sort(-unseen, axis=1)[:, :5]
    assert top.values == pytest.approx(best[np.isfinite(best)], rel=2e-3, abs=1e-5)
    assert top.values == pytest.approx(unseen[top.users, top.items], rel=2e-3, abs=1e-5)
    assert scorer.score(users, top) == pytest.approx(top.values, rel=2e-3, abs=1e-5)


@pytest.mark.parametrize(("users", "items"), [(120, 50), (30, 200), (400, 300)])
def test_ease_is_the_closed_form_from_either_side(users, items):
    training = training_of(users, items)
    likes = likes_of(training)
    inverse = np.linalg.inv(likes.T @ likes + 20 * np.eye(likes.shape[1]))
    weights = np.eye(len(inverse)) - inverse / inverse.diagonal()
    weights[abs(weights) < 1e-12] = 0
    check(EASE(regularization=20, popularity=0.3), training, likes @ weights / likes.sum(0) ** 0.3)


def test_ease_on_a_large_catalogue_keeps_the_popular_items_and_says_so(monkeypatch):
    monkeypatch.setattr(ease, "_MOST_ITEMS", 20)
    training = training_of(120, 50)
    top = EASE().fit(training).top(training.users(training.history.key_ids), 5)
    counts = training.history.item_counts
    assert counts[top.items].min() >= np.sort(counts)[-20]
    assert "20 most popular" in EASE().limit(training)


def test_knn_is_a_damped_walk_that_weighs_late_items_more():
    training = training_of(120, 50)
    likes, history = likes_of(training), training.history
    walks = (likes / likes.sum(0) ** 0.4).T @ (likes / likes.sum(1, keepdims=True) ** 0.7)
    np.fill_diagonal(walks, 0)
    queries = np.zeros_like(likes)
    queries[history.users, history.items] = 1 / (history.lengths[history.users] - history.positions)
    check(ItemKNN(recency=1, popularity=0.2), training, queries @ walks / likes.sum(0) ** 0.2)


def test_text_neighbours_are_nearest_to_the_sum_of_the_history():
    training = training_of(60, 50)
    ids = training.history.item_ids
    space = rs.Embeddings(np.random.default_rng(0).normal(size=(len(ids), 6)), ids)
    scores = likes_of(training) @ space.vectors @ space.vectors.T
    check(TextNeighbours(), replace(training, vectors=space), scores)


def timed(rows):
    return rs.ItemLists.from_frame(pl.DataFrame(rows, ["user", "item", "timestamp"], orient="row"))


@pytest.mark.parametrize("staggered", [False, True])
def test_a_user_who_was_cut_early_sees_no_later_trend(staggered):
    early = [(user, "old", 1_600_000_000 + user) for user in range(1, 21)]
    late = [(user, "new", 1_700_000_000 + user) for user in range(21, 31)]
    history = timed([*early, (0, "own", 1_650_000_000), *late])
    training = Training(history, ShowPolicy(), staggered=staggered)
    found = as_dict(Trending().fit(training).top(training.users(history.key_ids), 3))
    assert found[0] == (["old"] if staggered else ["new", "old"])


def test_the_most_frequent_items_break_ties_by_the_latest():
    history = timed([(0, item, 1_600_000_000 + at) for at, item in enumerate("bacbbacd")])
    training = Training(history, ShowPolicy(allow_repeats=True))
    top = MOST_FREQUENT.fit(training).top(training.users(history.key_ids), 4)
    assert as_dict(top) == {0: list("bcad")}


def test_a_pool_opens_with_the_bases_own_slate_and_has_every_sources_score():
    training = training_of(120, 80)
    users = training.users(training.history.key_ids)
    scorers = {"knn": ItemKNN().fit(training), "trending": Trending().fit(training)}
    pool = Pool(scorers, {"knn": 1, "trending": 1}, 20, 5)
    lists = pool.scored(users, pool.gathered(users))
    pooled = as_dict(lists)
    assert all(len(set(items)) == 20 for items in pooled.values())
    assert lists.head(5).values == pytest.approx(scorers["knn"].top(users, 5).values)
    for user, items in as_dict(scorers["trending"].top(users, 7)).items():
        assert set(items) <= set(pooled[user])
    assert not lists.shared_with(training.history).any()
    assert np.array_equal(lists.columns["score_trending"], scorers["trending"].score(users, lists))


def test_only_sources_that_are_not_far_behind_are_pooled():
    scores = {"text": 0.01, "als": 0.1, "knn": 0.2, "trending": 0.05}
    assert pool_weights(scores, None) == pytest.approx({"knn": 1, "als": 1 / 4, "trending": 1 / 16})
    assert list(pool_weights(scores, 2)) == ["knn", "als"]


def test_the_climb_repeats_a_move_that_gains_and_finds_the_peak():
    training, start = training_of(30, 50), ItemKNN(popularity=0)

    def score(step):
        return 1 - abs(step.popularity - 0.525)

    scores = {start: score(start)}
    for step in search._climb(start, [{"popularity": 0.15}], scores, training):
        scores[step] = score(step)
    assert [step.popularity for step in scores][:4] == [0, 0.15, 0.3, 0.45]
    assert max(scores, key=scores.get).popularity == 0.525


@pytest.mark.parametrize(("leader", "largest"), [(1.1, 128), (1.3, 64)])
def test_a_costly_model_grows_only_if_it_could_win(monkeypatch, leader, largest):
    monkeypatch.setattr(search, "_CHEAP", 0)
    scores = {ALSSource(): 1.0}
    for step in search._climb(ALSSource(), [{"factors": 2.0}], scores, training_of(30, 50), leader):
        scores[step] = 1.0
    assert max(step.factors for step in scores) == largest


@pytest.mark.parametrize(("leader", "tried"), [(1.0, 10), (1.11, 6), (2.0, 4)])
def test_a_source_is_given_up_the_sooner_the_further_it_is_behind(leader, tried):
    training, [start, *steps] = (
        training_of(30, 50),
        [Trending(half_life=n / 10) for n in range(1, 11)],
    )

    def judge(scorer):
        return 1.0

    judge.training, scores = training, {start: 1.0}
    search._search(start, start.fit(training), iter(steps), scores, judge, leader)
    assert len(scores) == tried


def test_momentum_is_above_one_for_a_rising_item():
    history = timed([(at, "old" if at < 50 else "new", 1_600_000_000 + at) for at in range(100)])
    [momentum] = Training(history, ShowPolicy()).timeline.momentum(0.03)
    found = dict(zip(history.item_ids.values, momentum, strict=True))
    assert found == pytest.approx({"new": 101 / 52, "old": 1 / 52}, abs=0.01)


def test_the_base_is_the_best_source_on_validation(finished):
    summary = finished[0].summary
    rows, base = summary["sources"]["rows"], summary["sources"]["base"]
    assert rows.keys() == {"trending", "knn", "ease", "als"}
    assert rows[base]["validation_ndcg"] == max(row["validation_ndcg"] for row in rows.values())
    assert summary["systems"]["base"] == pytest.approx(summary["systems"][base], nan_ok=True)
    assert summary["sources"]["skipped"].keys() == {"text", "own"}


def test_a_source_that_the_log_cannot_feed_is_refused(log):
    with pytest.raises(rs.InputError, match="timestamps"):
        rs.run(events=log.drop("timestamp"), source="trending")
