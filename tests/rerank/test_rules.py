from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recsys as rs
from recsys.rerank.methods.registry import METHODS
from tests.helpers import as_dict, events, pair_cosines, ranked, space_of


class Backwards(rs.Reranker):
    def order(self, vectors, gain, k):
        return np.arange(len(gain))[::-1][:k]


@pytest.mark.parametrize("method", [*METHODS.values(), Backwards])
@settings(max_examples=20)
@given(
    seed=st.integers(0, 10**6),
    k=st.integers(1, 8),
    cap=st.integers(1, 3),
    diversity=st.sampled_from([0, 0.3, 0.9]),
    pins=st.dictionaries(st.integers(1, 8), st.integers(0, 29), max_size=3),
    blocked=st.sets(st.integers(0, 29), max_size=6),
)
def test_a_rule_is_kept_or_reported(method, seed, k, cap, diversity, pins, blocked):
    rng = np.random.default_rng(seed)
    labels = [rng.choice(list("abcde"), rng.integers(3), replace=False).tolist() for _ in range(30)]
    labels[0] = ["a", "b"]
    items = pl.DataFrame({"item": range(30), "category": ["|".join(own) for own in labels]})
    vectors = rng.normal(size=(30, 4)) * (rng.random((30, 1)) < 0.9)
    pools = {user: rng.choice(30, rng.integers(1, 25), replace=False).tolist() for user in range(8)}
    rules = rs.Rules(max_per={"category": cap}, pin=pins, block=blocked)
    history = events({user: [30, 31] for user in pools})
    table = method(diversity=diversity).explain(
        ranked(pools), vectors, k, history=history, items=items, rules=rules
    )
    for user, slate in as_dict(table).items():
        allowed = {*pools[user], *pins.values()} - blocked
        counts = Counter(label for item in slate for label in labels[item])
        assert len(set(slate) & allowed) == len(slate) <= k
        assert max(counts.values(), default=0) <= cap
        unmet = table.filter(user=user)["unmet"][0] or ""
        for rank, item in pins.items():
            assert (slate[rank - 1 : rank] == [item]) != (f"{item} is not at rank {rank}" in unmet)
        assert (len(slate) < min(k, len(allowed))) == ("short" in unmet)
        if len(slate) < k:
            assert all(
                any(counts[label] == cap for label in labels[item]) for item in allowed - set(slate)
            )


@pytest.mark.parametrize("diversity", [0.3, 0.8])
def test_no_swap_within_the_rules_improves_density(diversity):
    rng, k = np.random.default_rng(0), 5
    vectors, labels = rng.normal(0.3, 1, (30, 6)), [{at % 6, 6 + at % 5} for at in range(30)]
    items = pl.DataFrame({"item": range(30), "tags": ["|".join(map(str, own)) for own in labels]})
    scores, discount = rng.random((40, 30)), 1 / np.log2(np.arange(k) + 2)
    pool = rs.ItemLists.from_arrays(np.tile(np.arange(30), (40, 1)), scores)
    rules = rs.Rules(max_per={"tags": 2}, pin={2: 0})
    found = rs.Density(diversity=diversity).rerank(pool, vectors, k, items=items, rules=rules)

    def objective(free, gain):
        chosen = [0, *free]
        if max(Counter(label for item in chosen for label in labels[item]).values()) > 2:
            return -np.inf
        worth = np.sort(gain[list(free)])[::-1] @ np.delete(discount, 1) / discount.sum()
        return (1 - diversity) * worth - diversity * pair_cosines(vectors[chosen]).mean()

    for user, slate in as_dict(found).items():
        free, gain = set(slate) - {0}, scores[user] / np.ptp(scores[user])
        swaps = (free - {out} | {new} for out in free for new in set(range(1, 30)) - free)
        assert max(objective(swap, gain) for swap in swaps) <= objective(free, gain) + 2e-5


def slates(rules, pools=None, k=2, **inputs):
    pools = ranked(pools or {"u": "abcde"})
    return as_dict(rs.MMR(diversity=0).rerank(pools, space_of("abcdez"), k, rules=rules, **inputs))


def test_a_blocked_item_does_not_shorten_the_slate():
    assert slates(rs.Rules(block="b")) == {"u": ["a", "c"]}


def test_a_users_own_rules_outrank_the_general_ones():
    pinned = pl.DataFrame({"user": ["v"], "item": ["d"], "rank": [1]})
    rules = rs.Rules(pin={1: "z"}, pinned=pinned, blocked=events({"u": "a"}))
    assert slates(rules, {"u": "abcd", "v": "abcd"}) == {"u": ["z", "b"], "v": ["d", "a"]}


def test_a_pin_that_is_outranked_is_neither_shown_nor_missed(caplog):
    rules = rs.Rules(pin={1: "z"}, pinned=pl.DataFrame({"user": ["u"], "item": ["b"], "rank": [1]}))
    assert slates(rules, {"u": "ab"}, k=3) == {"u": ["b", "a"]}
    assert not caplog.text


def test_other_users_pins_change_nothing():
    rules = rs.Rules(pinned=pl.DataFrame({"user": ["v", "w"], "item": ["d", "z"], "rank": [1, 2]}))
    assert slates(rules) == {"u": ["a", "b"]}
    assert slates(rules, {"w": "abc"}) == {"w": ["a", "z"]}


def test_a_late_pin_takes_its_place_under_a_cap_first():
    items = pl.DataFrame({"item": list("abcde"), "brand": list("xyzyx")})
    rules = rs.Rules(max_per={"brand": 1}, pin={3: "e"})
    assert slates(rules, k=3, items=items) == {"u": ["b", "c", "e"]}


def test_an_unmet_rule_is_warned_of(caplog):
    assert slates(rs.Rules(pin={1: "b"}, block="b")) == {"u": ["a", "c"]}
    assert "b is not at rank 1" in caplog.text


def test_mistyped_ids_are_warned_of(caplog):
    slates(rs.Rules(pin={1: "z"}, block=["a", "gone"]), {"u": "abc", "v": "abc"})
    assert not caplog.text
    slates(rs.Rules(pin={1: "Z"}, block="A"), {"u": "abc", "v": "abc"})
    assert "['Z']" in caplog.text
    assert "['A']" in caplog.text


def test_blocking_everything_is_refused():
    with pytest.raises(rs.InputError, match="lists are empty: each candidate is blocked"):
        slates(rs.Rules(block=list("abcde")))


def test_explanations_equal_brute_force():
    rng = np.random.default_rng(0)
    vectors = rng.normal(0.3, 1, (50, 6))
    pools = {user: rng.choice(50, 20, replace=False).tolist() for user in range(10)}
    seen = {user: items[1:7:2] for user, items in pools.items()}
    table = rs.Density(diversity=0.7).explain(ranked(pools), vectors, 5, history=events(seen))
    shown = as_dict(table)
    for row in table.rows(named=True):
        user, item = row["user"], row["item"]
        density = pair_cosines(vectors[shown[user]]).mean()
        rest = pair_cosines(vectors[[other for other in shown[user] if other != item]]).mean()
        unseen = [other for other in pools[user] if other not in seen[user]]
        assert row["original_rank"] == unseen.index(item) + 1
        assert row["gain"] == row["score"]
        assert [row["slate_density"], row["density_change"], row["history_density"]] == (
            pytest.approx(
                [density, density - rest, pair_cosines(vectors[seen[user]]).mean()], abs=1e-5
            )
        )
