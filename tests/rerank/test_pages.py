"""Later pages, fatigue, repeats, and rules for single requests."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import recsys as rs
from tests.helpers import as_dict, events, pair_cosines, ranked, space_of

RNG = np.random.default_rng(0)
VECTORS = RNG.normal(0.2, 1, (90, 24))
POOLS = np.argsort(RNG.random((30, 90)), axis=1)
INPUTS = {
    "candidates": rs.ItemLists.from_arrays(POOLS[:, :60], RNG.random((30, 60))),
    "embeddings": VECTORS,
    "history": rs.ItemLists.from_arrays(POOLS[:, 80:]),
    "items": pl.DataFrame({"item": range(90), "category": np.arange(90) % 7}),
}
NOW = datetime(2024, 5, 1)


@pytest.mark.parametrize(
    "method", [rs.MMR, rs.MSD, rs.DPP, rs.SSD, rs.Cover, rs.XQuAD, rs.Calibrated]
)
def test_two_pages_are_one_slate_of_twice_the_length(method):
    reranker = method(diversity=0.6, scale="raw")
    first = reranker.rerank(**INPUTS, k=4)
    second, whole = (
        as_dict(reranker.rerank(**INPUTS, k=4, shown=first)),
        reranker.rerank(**INPUTS, k=8),
    )
    assert {user: page + second[user] for user, page in as_dict(first).items()} == as_dict(whole)


def test_no_swap_improves_densitys_second_page_with_the_first_counted():
    reranker, discount = rs.Density(diversity=0.4, match=0, scale="raw"), 1 / np.log2([2, 3, 4])
    first = reranker.rerank(**INPUTS, k=3)
    pages, scores = as_dict(first), INPUTS["candidates"].to_csr().toarray()

    def objective(user, page):
        worth = np.sort(scores[user, list(page)])[::-1] @ discount / discount.sum()
        return 0.6 * worth - 0.4 * 2 * pair_cosines(VECTORS[[*pages[user], *page]]).mean()

    for user, page in as_dict(reranker.rerank(**INPUTS, k=3, shown=first)).items():
        assert not set(page) & set(pages[user])
        others = set(POOLS[user, :60]) - {*page, *pages[user]}
        best = max(objective(user, {*page} - {out} | {new}) for out in page for new in others)
        assert best <= objective(user, page) + 2e-5


def top(pools, k=3, **inputs):
    return rs.MMR(diversity=0).rerank(pools, space_of("abcdez"), k, **inputs)


def test_an_earlier_page_counts_though_it_is_no_candidate():
    space = rs.Embeddings([[1, 0], [0, 1], [1, 0]], ids=list("abz"))
    found = rs.MMR(diversity=0.7).rerank(ranked({"u": "ab"}), space, 1, shown=events({"u": "z"}))
    assert as_dict(found) == {"u": ["b"]}


def test_a_pin_is_not_shown_again(caplog):
    found = top(ranked({"u": "abcd"}), rules=rs.Rules(pin={1: "z"}), shown=events({"u": "za"}))
    assert as_dict(found) == {"u": ["b", "c", "d"]}
    assert not caplog.text


def shown_at(days_ago):
    """User u was shown a so many days before the latest showing of all."""
    times = [NOW - timedelta(days) for days in days_ago]
    return pl.DataFrame(
        {"user": ["u"] * len(times) + ["v"], "item": "a", "timestamp": [*times, NOW]}
    )


@pytest.mark.parametrize(("days_ago", "kept"), [([0], 0), ([2], 0.5), ([4], 0.75), ([2, 4], 0.375)])
def test_fatigue_fades_by_its_half_life(days_ago, kept):
    pool = events({"u": "abc"}).with_columns(score=pl.Series([9.0, 4.0, 1.0]))
    rules = rs.Rules(shown=shown_at(days_ago), shown_half_life=2)
    table = rs.MMR(diversity=0).explain(pool, space_of("abc"), rules=rules)
    assert dict(table.select("item", "gain").rows()) == {"a": 1 + 8 * kept, "b": 4, "c": 1}
    assert table["gain"].is_sorted(descending=True)


@pytest.mark.parametrize(("taken_days_ago", "first"), [(0.5, "a"), (9, "b")])
def test_what_was_taken_after_it_was_shown_is_not_demoted(taken_days_ago, first):
    history = events({"u": "a"}).with_columns(timestamp=NOW - timedelta(taken_days_ago))
    found = top(ranked({"u": "abc"}), 1, history=history, repeats="allow", shown=shown_at([1]))
    assert as_dict(found) == {"u": [first]}


def requests(**columns):
    frame = pl.DataFrame(
        {"request": ["r1", "r2", "r3", "r4"], "user": ["u", "u", "v", None], **columns}
    )
    return frame.join(ranked({"any": "abcd"}).drop("user"), how="cross")


def by_request(slates):
    rows = slates.to_frame().group_by("request").agg(pl.col("item").str.join()).rows()
    return [items for _, items in sorted(rows)]


def test_a_rule_holds_for_its_request_or_for_all_of_its_users():
    scope = {"request": [None, "r2"], "user": ["u", "u"]}
    rules = rs.Rules(pin={1: "e"}, pinned=pl.DataFrame({**scope, "item": ["z", "d"], "rank": 1}))
    assert by_request(top(requests(), 2, rules=rules)) == ["za", "da", "ea", "ea"]
    table = pl.DataFrame({**scope, "item": ["a", "b"]})
    assert by_request(top(requests(), 2, rules=rs.Rules(blocked=table))) == ["bc", "cd", "ab", "ab"]
    assert by_request(top(requests(), 2, shown=table)) == ["bc", "cd", "ab", "ab"]


def test_a_request_tires_only_of_what_its_user_was_shown_before_it():
    asked = requests(
        timestamp=[NOW - timedelta(1), NOW + timedelta(hours=1), NOW + timedelta(90), NOW]
    )
    shown = shown_at([0]).with_columns(request=pl.lit("earlier"))
    assert by_request(top(asked, 1, shown=shown)) == ["a", "b", "a", "a"]


def test_seen_candidates_are_counted_or_kept(caplog):
    pools, history = ranked({"u": "abc", "v": "abc"}), events({"u": "ab", "v": "cz"})
    assert as_dict(top(pools, 1, history=history, repeats="allow")) == {"u": ["a"], "v": ["a"]}
    assert not caplog.text
    assert as_dict(top(pools, 1, history=history)) == {"u": ["c"], "v": ["a"]}
    assert "has had them: 3." in caplog.text


def test_when_nothing_would_come_out_it_says_why(tmp_path):
    (tmp_path / "none.csv").write_text("user,item,score\n")
    with pytest.raises(rs.InputError, match="no rows"):
        top(tmp_path / "none.csv")
    with pytest.raises(rs.InputError, match="repeats allow"):
        top(ranked({"u": "ab"}), history=events({"u": "ab"}))
    with pytest.raises(rs.InputError, match="every vector is zero"):
        rs.MMR().rerank(ranked({"u": [0, 1]}), np.zeros((2, 3)))


@pytest.mark.parametrize("size", [1e-50, 1e-300, 1e60])
def test_tiny_and_huge_scores_keep_their_order(size):
    scores = np.array([1.0, 3, 2, 4]) * size
    assert rs.diversify(np.eye(4), scores, 3, diversity=0).tolist() == [3, 1, 2]
    if size < 1:
        pool = rs.ItemLists.from_arrays([[0, 1, 2, 3]], [scores])
        assert as_dict(rs.MMR(diversity=0).rerank(pool, np.eye(4), 3)) == {0: [3, 1, 2]}
