"""Minimums, spacing and exposure shares, against exhaustive search and linear programs."""

import pickle

import numpy as np
import polars as pl
import pytest

import recsys as rs
from evaluation.quality.rules_exact import Case, best_with_share
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.methods.registry import METHODS
from recsys.rerank.tuned.state import TunedState
from tests.helpers import as_dict, ranked, space_of


class Backwards(rs.Reranker):
    def order(self, vectors, gain, k):
        return np.arange(len(gain))[::-1][:k]


VECTOR_METHODS = [method for method in METHODS.values() if not method().columns()]


@pytest.fixture(scope="module")
def cases():
    rng = np.random.default_rng(5)
    return [(case, case.allowed()) for case in (Case.random(rng, (7, 9)) for _ in range(70))]


@pytest.mark.parametrize("method", [*VECTOR_METHODS, Backwards])
def test_rules_are_met_where_they_can_be_and_listed_where_not(method, cases):
    for case, allowed in cases:
        try:
            table = case.explained(method(diversity=0.5))
        except rs.InputError:
            assert not len(allowed), "possible rules were refused"
            continue
        slate = table["item"].to_numpy()[None]
        kept = slate.size == case.k and case.keeps_rules(slate)[0]
        assert kept == (len(allowed) > 0) == (table["unmet"][0] is None)
        for column, most in case.max_per.items():
            assert case.labels[column][slate[0]].sum(axis=0).max() <= most


@pytest.mark.parametrize(
    "reranker", [rs.MMR(diversity=0), rs.Density(diversity=0), rs.Density(diversity=0.3)]
)
def test_the_objective_is_close_to_the_best(reranker, cases):
    gaps = [
        case.objective(allowed, reranker.diversity).max()
        - case.objective(case.explained(reranker)["item"].to_numpy()[None], reranker.diversity)[0]
        for case, allowed in cases
        if len(allowed)
    ]
    assert -1e-6 < np.mean(gaps) < (1e-3 if reranker.diversity else 1e-6)


def slate(labels, k, reranker=None, **rules):
    """Items 0, 1, 2... by falling score. Many of them keep the pool from counting as small."""
    n = len(next(iter(labels.values())))
    items = pl.DataFrame({"item": range(n), **{name: list(own) for name, own in labels.items()}})
    reranker = reranker or rs.MMR(diversity=0)
    table = reranker.explain(
        ranked({"u": range(n)}), np.ones((n, 2)), k, items=items, rules=rs.Rules(**rules)
    )
    return table["item"].to_list(), table["unmet"][0]


@pytest.mark.parametrize("reranker", [rs.MMR(diversity=0.1), rs.Density(diversity=0.1)])
def test_a_minimum_takes_the_last_ranks_that_it_may(reranker):
    labels = {"size": "L" * 50 + "sss"}
    assert slate(labels, 5, reranker, at_least="size=s:2") == ([0, 1, 2, 50, 51], None)
    assert slate(labels, 5, reranker, at_least="size=s:2@3") == ([0, 50, 51, 1, 2], None)
    assert slate(labels, 5, reranker, at_least="size=s:2@3", pin={2: 52})[0] == [0, 52, 50, 1, 2]
    assert slate(labels, 5, reranker, at_least="size=s:1@2", pin={5: 52})[0] == [0, 50, 1, 2, 52]


def test_two_minimums_share_the_top_ranks_of_a_long_slate():
    labels = {"size": "L" * 50 + "ssmm"}
    found = slate(labels, 12, at_least={"size": ["s:2@5", "m:2@5"]})
    assert found == ([0, 50, 51, 52, 53, *range(1, 8)], None)


def test_spacing_moves_an_item_down_and_no_further_than_it_must():
    labels = {"brand": "aab" + "cdefgh" * 8}
    assert slate(labels, 5, apart={"brand": 2})[0] == [0, 2, 1, 3, 4]
    assert slate(labels, 5, apart={"brand": 3})[0] == [0, 2, 3, 1, 4]
    assert slate(labels, 5, apart={"brand": 2}, pin={2: 1})[0] == [2, 1, 3, 0, 4]


def test_the_diverse_choice_is_made_among_the_items_that_a_minimum_asks_for():
    vectors = np.array([[1, 0, 0]] * 40 + [[0, 1, 0], [0, 1, 0], [0, 0, 1]])
    items = pl.DataFrame({"item": range(43), "size": list("L" * 40 + "sss")})
    rules = rs.Rules(at_least="size=s:2")
    for method in (rs.MMR, rs.Density):
        found = method(diversity=0.2).rerank(
            ranked({"u": range(43)}), vectors, 4, items=items, rules=rules
        )
        assert as_dict(found)["u"][2:] == [40, 42]


def test_an_item_just_below_the_ranks_of_a_minimum_does_not_count():
    items = pl.DataFrame({"item": list("abcz"), "size": list("LLss")})
    rules = rs.Rules(at_least="size=s:1@2", pin={3: "c"})
    table = rs.MMR().explain(ranked({"u": "abc"}), space_of("abcz"), 3, items=items, rules=rules)
    assert table["unmet"][0] == "the slate cannot have at least 1 with size=s in the top 2"


def test_spacing_leaves_room_for_every_other_rank():
    assert slate({"brand": "aaa" + "bcdefg" * 9}, 5, apart={"brand": 2})[0] == [0, 3, 1, 4, 2]


def test_spacing_gives_way_to_a_minimum_and_to_a_full_slate():
    items = pl.DataFrame({"item": list("abcdez"), "brand": list("xxxxyy"), "size": list("ssLLLs")})
    inputs = {"embeddings": space_of("abcdez"), "k": 4, "items": items}
    rules = rs.Rules(apart={"brand": 2}, at_least="size=s:2@2")
    table = rs.MMR(diversity=0).explain(ranked({"u": "abcde"}), rules=rules, **inputs)
    assert table["item"].to_list() == list("abec")
    assert table["unmet"][0] == "the slate cannot have items of one brand 2 ranks apart"


def test_a_minimum_gives_way_to_a_cap_and_the_later_to_the_earlier(caplog):
    items = pl.DataFrame({"item": list("abcdyz"), "brand": list("pqxxrs"), "size": list("LLsmsm")})
    inputs = {"embeddings": space_of("abcdyz"), "k": 3, "items": items}
    for minimums, kept in ((["size=s:1", "size=m:1"], "c"), (["size=m:1", "size=s:1"], "d")):
        rules = rs.Rules(max_per={"brand": 1}, at_least=minimums)
        found = rs.MMR(diversity=0).rerank(ranked({"u": "abcd"}), rules=rules, **inputs)
        assert as_dict(found) == {"u": ["a", "b", kept]}
    assert "(at least 1 with size=s): 1. For 'u'" in caplog.text


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"at_least": "size=small:1"}, "no item has the label 'small'"),
        ({"at_least": "size=s:5"}, "only 4 such items"),
        ({"at_least": "size=s:4", "block": [0]}, "only 3 such items"),
        ({"at_least": "size=s:3@2"}, "only 2 ranks"),
        ({"at_least": "size=s:2@2", "pin": {1: 9}}, "pins take"),
        ({"at_least": "size=s:2@2", "pin": {2: 9}}, "pins take"),
        ({"at_least": "size=s:3", "max_per": {"size": 2}}, "at most 2 per size, only 2"),
        ({"at_least": "size=s:3", "max_per": {"brand": 1}}, "at most 1 per brand, only 2"),
        ({"at_least": "size=s:2@2", "apart": {"size": 2}}, "only 1 of them"),
        ({"at_least": ["size=s:3", "size=L:3"]}, "share no item"),
        ({"exposure_share": ["size=s:0.6", "size=L:0.6"]}, "share no item"),
        ({"exposure_share": "size=s:0.5", "max_per": {"size": 2}}, "only 2 of them"),
        ({"apart": {"size": 3}}, "so few"),
        ({"at_least": "size=s"}, "written as in"),
        ({"at_least": "size=s:0"}, "written as in"),
        ({"exposure_share": "size=s:20"}, "between 0 and 1"),
        ({"at_least": [f"size=s:1@{n}" for n in range(1, 40)]}, "can be 32"),
    ],
)
def test_impossible_rules_are_refused_before_the_candidates_are_read(rules, cause):
    items = pl.DataFrame(
        {"item": range(10), "size": list("ssssLLLLLL"), "brand": list("aabbcdefgh")}
    )
    with pytest.raises(rs.InputError, match=cause):
        rs.MMR().rerank("no such file.csv", np.eye(10), 5, items=items, rules=rs.Rules(**rules))


def test_rules_may_be_written_as_mappings():
    forms = ["size=a:b:2", {"size": "a:b:2"}, {"size": {"a:b": 2}}, {"size=a:b": 2}]
    assert {repr(rs.Rules(at_least=form)) for form in forms} == {"Rules(at least 2 with size=a:b)"}


def test_later_rules_add_to_stored_ones_and_win_where_they_differ():
    first = rs.Rules(at_least=["a=x:1", "a=y:1"], apart={"b": 2}, value="v", block=[1])
    both = pickle.loads(pickle.dumps(first.merged(rs.Rules(at_least="a=x:3", apart={"c": 3}))))
    assert list(both.each()) == [
        "at least 3 with a=x",
        "at least 1 with a=y",
        "items of one b 2 ranks apart",
        "items of one c 3 ranks apart",
    ]
    assert repr(rs.Rules.from_stored(*both.to_stored())) == repr(both)


def market(users, seed):
    rng = np.random.default_rng(0)
    size, vectors = rng.choice(list("smL"), 300, p=[0.15, 0.15, 0.7]), rng.normal(size=(300, 6))
    rng = np.random.default_rng(seed)
    pools = np.argsort(rng.random((users, 300)), axis=1)[:, :30]
    scores = rng.random(pools.shape) - 0.2 * (size[pools] != "L")
    inputs = {
        "candidates": rs.ItemLists.from_arrays(pools, scores),
        "embeddings": rs.Embeddings(vectors),
        "k": 5,
        "items": pl.DataFrame({"item": range(300), "size": size, "brand": np.arange(300) % 9}),
    }
    return inputs, size, pools, scores


@pytest.mark.parametrize("method", [rs.Density, rs.MMR, rs.DPP, Backwards])
def test_two_shares_are_held_beside_the_other_rules(method):
    inputs, size, _, _ = market(300, 1)
    shares = {"size": {"s": 0.3, "m": 0.25}}
    rules = rs.Rules(exposure_share=shares, apart={"brand": 2}, max_per={"brand": 2}, pin={2: 0})
    shown = size[method().rerank(**inputs, rules=rules).to_frame()["item"]]
    assert 0.3 <= np.mean(shown == "s") < 0.305
    assert np.mean(shown == "m") == pytest.approx(0.25, abs=0.005) or method is Backwards


def test_a_share_costs_what_the_linear_program_does_and_moves_no_item_up():
    inputs, size, pools, scores = market(200, 1)
    rules = rs.Rules(exposure_share="size=s:0.2")
    found = rs.MMR(diversity=0, scale="raw").rerank(**inputs, rules=rules).values.reshape(-1, 5)
    best = best_with_share(scores, size[pools] == "s", np.ones(5), 0.2)
    assert found.sum() == pytest.approx(best, rel=1e-4)
    assert (np.diff(found) <= 0).all()


def test_a_share_that_is_met_anyway_changes_nothing():
    inputs, *_ = market(50, 1)
    found = rs.MMR().rerank(**inputs, rules=rs.Rules(exposure_share="size=L:0.5"))
    assert as_dict(found) == as_dict(rs.MMR().rerank(**inputs))


def test_a_share_beyond_the_candidates_is_neared_and_warned_of(caplog):
    inputs, size, pools, _ = market(50, 1)
    found = rs.MMR().rerank(**inputs, rules=rs.Rules(exposure_share="size=s:1"))
    most = np.minimum((size[pools] == "s").sum(axis=1), 5).sum()
    assert (size[found.to_frame()["item"]] == "s").sum() == most
    assert f"allow {most / 250:.1%}" in caplog.text


def test_stored_prices_hold_for_other_users(tmp_path):
    rules = rs.Rules(exposure_share="size=s:0.2", at_least="size=m:1@3")
    batch = PreparedBatch.prepare(**market(8_000, 1)[0], rules=rules)
    rs.Tuned(TunedState.fit(rs.Density(), None, batch)).save(tmp_path)
    tuned, (inputs, size, pools, scores) = rs.Tuned.load(tmp_path), market(8_000, 2)
    found = tuned.rerank(inputs["candidates"], inputs["embeddings"])
    assert np.mean(size[found.to_frame()["item"]] == "s") == pytest.approx(0.2, abs=0.005)
    for user, expected in list(as_dict(found).items())[:30]:
        assert tuned.rerank_one(pools[user], scores[user], inputs["embeddings"]) == expected


def test_a_pool_is_told_what_to_hold():
    inputs, size, _, _ = market(1, 1)
    rules = rs.Rules(at_least="size=s:2", exposure_share="size=m:0.2", block=range(150))
    batch = PreparedBatch.prepare(**inputs, rules=rules)
    (small, six), (medium, three) = rules.wanted_in_pool(batch.catalogue, batch.space.ids, 5)
    assert (six, three) == (6, 3)
    assert (small == (size == "s") & (np.arange(300) >= 150)).all()
    assert (medium == (size == "m") & (np.arange(300) >= 150)).all()
