"""One request gets the slate that its user gets in a batch."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest

import recsys as rs
from recsys.data.items.blend import Blend
from tests.tuned.shop import DENSITY, EVERY_RULE, ITEMS, USERS, by_user, shop

SOME = range(0, USERS, 3)


class Farthest(rs.Reranker):
    def order(self, vectors, gain, k, shown):
        return np.argsort(vectors @ shown.sum(axis=0) - gain, kind="stable")[:k]


@cache
def ruled(repeats="exclude"):
    return shop().tuned(rules=EVERY_RULE, repeats=repeats)


def in_batch(tuned, sources=False, **inputs):
    candidates = shop().candidates if sources else shop().candidates.drop("score_other")
    return by_user(tuned.rerank(candidates, shop().space, history=shop().events, **inputs))


def assert_same(tuned, batch, sources=False, more=lambda user: {}):
    alone = {user: tuned.rerank_one(**shop().request(user, sources) | more(user)) for user in SOME}
    assert alone == {user: batch[user] for user in SOME}


@pytest.mark.parametrize("repeats", ["exclude", "allow"])
@pytest.mark.parametrize("sources", [False, True])
def test_under_every_rule_stored_or_pickled(repeats, sources, tmp_path):
    tuned = ruled(repeats)
    batch = in_batch(tuned, sources)
    tuned.save(tmp_path)
    for again in (rs.Tuned.load(tmp_path), pickle.loads(pickle.dumps(tuned))):
        assert in_batch(again, sources) == batch
        assert_same(again, batch, sources)
    had = {*shop().events.select("user", "item").rows()}
    again = [item for user in SOME for item in batch[user] if (user, item) in had and item != "i5"]
    assert bool(again) == (repeats == "allow")


@pytest.mark.parametrize("learned", [False, True])
@pytest.mark.parametrize(
    "method", [DENSITY, rs.MMR(novelty=0.2), rs.XQuAD(), rs.Calibrated(), Farthest()], ids=repr
)
def test_both_pages_for_every_kind_of_method(method, learned):
    tuned = shop().tuned(method, EVERY_RULE, learned=learned)
    first = in_batch(tuned)
    assert_same(tuned, first)
    page = pl.DataFrame({"user": [*first], "item": [*first.values()]}).explode("item")
    second = in_batch(tuned, shown=page)
    assert not any({*first[user]} & {*second[user]} for user in first)
    assert_same(tuned, second, more=lambda user: {"shown": first[user]})


@pytest.mark.parametrize("repeats", ["exclude", "allow"])
def test_items_shown_lately_are_demoted_as_in_a_batch(repeats):
    tuned, now = ruled(repeats), datetime.fromtimestamp(1_700_900_000, UTC)
    first, times = in_batch(tuned), [now - timedelta(days=2), now]
    rows = [(user, item, at) for user in first for item in first[user][2:] for at in times]
    rows = rows[1::4] + rows[::2]
    shown = pl.DataFrame(rows, ["user", "item", "timestamp"], orient="row")
    later = in_batch(tuned, shown=shown)
    assert later != first

    def more(user):
        own = dict(shown.filter(user=user).group_by("item").agg("timestamp").rows())
        # An item shown just now ties with the worst, and ties go by the candidates' order.
        pool = shop().candidates.filter(user=user).sort("score", descending=True)
        times = shop().events.filter(user=user)["timestamp"]
        request = {"candidates": pool["item"], "scores": pool["score"]}
        return request | {"shown": own, "now": now, "times": times}

    assert_same(tuned, later, more=more)


def test_a_showing_that_is_still_to_come_demotes_nothing():
    request = shop().request(4)
    first = ruled().rerank_one(**request)
    shown = dict.fromkeys(first, 2_000)
    assert ruled().rerank_one(**request, shown=shown, now=1_000) == first
    assert ruled().rerank_one(**request, shown=shown, now=2_000) != first


def test_a_gain_says_once_what_it_was_learned_with_and_is_not_given(caplog):
    tuned, times = copy(ruled("allow")), shop().events.filter(user=4)["timestamp"]
    tuned.rerank_one(**shop().request(4, sources=True), times=times)
    assert "times=" not in caplog.text and "score_other" not in caplog.text
    for user in (4, 5):
        tuned.rerank_one(**shop().request(user))
    assert (caplog.text.count("times="), caplog.text.count("lack score_other")) == (1, 1)


def test_a_refit_counts_the_items_categories_again(tmp_path):
    shop().tuned(rs.MMR(diversity=0, versatility=1.5), learned=False).save(tmp_path)
    tuned, given = rs.Tuned.load(tmp_path), (shop().candidates, shop().space)
    assert in_batch(tuned.refit(*given, history=shop().events)) == in_batch(tuned)
    items = shop().items.select("item", category=pl.lit("0"))
    items[7, "category"] = "0|1|2|3|4"
    refitted = tuned.refit(*given, history=shop().events, items=items)
    request = ["i3", "i4", "i7"], [3, 2, 1], shop().space
    assert "i7" not in tuned.rerank_one(*request, k=2)
    assert "i7" in refitted.rerank_one(*request, k=2)


def test_vectors_in_a_file_serve_too_with_a_warning(tmp_path, caplog):
    shop().space.save(file := tmp_path / "items.parquet")
    request, tuned = shop().request(4), copy(ruled())
    assert tuned.rerank_one(**request | {"embeddings": file}) == tuned.rerank_one(**request)
    assert "made at start-up" in caplog.text


def test_a_requests_blocks_are_those_of_rules():
    tuned = ruled()
    blocks = {user: slate[:3] for user, slate in in_batch(tuned).items()}
    table = pl.DataFrame({"user": [*blocks], "item": [*blocks.values()]}).explode("item")
    batch = in_batch(tuned, rules=rs.Rules(blocked=table))
    assert not any({*blocks[user]} & {*batch[user]} for user in batch)
    assert_same(tuned, batch, more=lambda user: {"block": {*blocks[user]}})


def test_another_length_and_lists_with_only_an_order():
    tuned, candidates = ruled(), shop().candidates.sort("score", descending=True)
    ranked = candidates.select("user", "item", rank=pl.int_range(1, pl.len() + 1).over("user"))
    batch = by_user(tuned.rerank(ranked, shop().space, 9, history=shop().events))

    def more(user):
        return {"candidates": ranked.filter(user=user)["item"], "scores": None, "k": 9}

    assert_same(tuned, batch, more=more)


def test_stored_facets_are_added_to_the_vectors_that_are_given(tmp_path):
    kinds = rs.Embeddings(np.eye(5)[np.arange(ITEMS) % 5], shop().space.ids)
    blend = Blend({"categories": kinds}, {"categories": 0.6})
    shop().tuned(blend=blend).save(tmp_path)
    tuned, blended = rs.Tuned.load(tmp_path), blend.onto(shop().space)
    batch = in_batch(tuned)
    assert batch != in_batch(shop().tuned())
    assert_same(tuned, batch)
    assert_same(tuned, batch, more=lambda user: {"embeddings": blended})
    with pytest.raises(rs.InputError, match="none of the items"):
        tuned.rerank_one(["i3"], [1], rs.Embeddings(shop().space.vectors))


def test_retrained_vectors_in_another_order():
    tuned, old = ruled(), shop().space
    turned = old.vectors @ np.random.default_rng(0).normal(size=(8, 12)) + 0.3
    space = rs.Embeddings(turned[::-1], old.ids.values.reverse())
    plain = shop().candidates.drop("score_other")
    batch = by_user(tuned.rerank(plain, space, history=shop().events))
    assert_same(tuned, batch, more=lambda user: {"embeddings": space})


@pytest.mark.parametrize("change", [lambda s: s + 1e9, lambda s: s * 1e-50, lambda s: s * 1e20])
def test_the_units_of_scores_do_not_matter(change):
    request = shop().request(4)
    request["scores"] = np.round(request["scores"] * 1024)
    expected = ruled().rerank_one(**request)
    assert ruled().rerank_one(**request | {"scores": change(request["scores"])}) == expected


def test_a_candidate_given_twice_and_implicits_padding_are_left_out():
    request = shop().request(4)
    items, scores = request["candidates"], request["scores"].tolist()
    for more, low in ((items[:9], [9.0] * 9), (["i2000", "i2001"], [-3.4028235e38, 9.0])):
        longer = request | {"candidates": items + more, "scores": scores + low}
        assert ruled().rerank_one(**longer) == ruled().rerank_one(**request)


def test_threads_get_the_same_slates():
    tuned, requests = copy(ruled("allow")), [shop().request(user, True) for user in SOME] * 5
    with ThreadPoolExecutor(4) as pool:
        found = [*pool.map(lambda request: tuned.rerank_one(**request), requests)]
    assert found == [tuned.rerank_one(**request) for request in requests]


def test_each_kind_of_notice_is_given_once(caplog):
    tuned = copy(ruled())
    caplog.clear()
    for user in range(USERS):
        tuned.rerank_one(**shop().request(user))
    tuned.rerank_one(["new 1", "new 2"], None, shop().space)
    for words in ("has had them", "no cap holds", "No candidate has a vector"):
        assert caplog.text.count(words) == 1
    assert "miss a rule" in caplog.text
    assert len({*caplog.messages}) == len(caplog.messages) < 8


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scores": [1, np.nan]}, "item 'i9'.*finite"),
        ({"scores": [1]}, "2 candidates need as many scores"),
        ({"scores": ["a", "b"]}, "must be numbers"),
        ({"candidates": ["i8", None]}, "position 1 is empty"),
        ({"candidates": [["i8"], ["i9"]]}, "one flat list"),
        ({"block": "i8"}, r"as in \['i8'\]"),
        ({"k": 0}, "k must be"),
        ({"history": ["i3"], "times": [1, 2]}, "as many times"),
        ({"shown": {"i8": 1.7e12}}, "Unix seconds"),
        ({"sources": {"other": [1]}}, "from each source"),
        ({"candidates": [f"x{at}" for at in range(30)], "scores": None}, "no item id"),
        ({"candidates": [*range(20_001)], "scores": None}, "the limit is"),
    ],
)
def test_a_bad_request_is_refused(change, message):
    request = {"candidates": ["i8", "i9"], "scores": [2, 1], "embeddings": shop().space}
    with pytest.raises(rs.InputError, match=message):
        ruled().rerank_one(**request | change)


def test_it_shows_only_what_users_need():
    assert {name for name in dir(ruled()) if name[0] != "_"} == {
        *("load", "save", "rerank", "rerank_one", "explain", "refit"),
        *("reranker", "k", "gain", "rules"),
    }
