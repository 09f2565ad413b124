import numpy as np
import polars as pl
import pytest
from scipy import sparse

import recsys as rs
from tests.helpers import as_dict, events, ranked, space_of

RNG = np.random.default_rng(0)
VECTORS, SCORES = RNG.normal(size=(40, 11)), RNG.random(40)


@pytest.fixture(params=["Density", "MMR", "MSD", "DPP", "SSD", "Cover"])
def name(request):
    return request.param


@pytest.fixture
def method(name):
    return getattr(rs, name)


def test_no_diversity_is_the_top_k_and_ties_go_to_the_earlier(name):
    scores = SCORES.round(1)
    expected = np.argsort(-scores, kind="stable")[:15]
    assert rs.diversify(VECTORS, scores, 15, name, 0).tolist() == expected.tolist()


def test_one_list_gets_the_slate_of_the_batch(name, method):
    pool = rs.ItemLists.from_arrays([np.arange(40)], [SCORES])
    batch = as_dict(method(diversity=0.6).rerank(pool, VECTORS, 7))[0]
    assert rs.diversify(VECTORS, SCORES, 7, name, 0.6).tolist() == batch


@pytest.mark.parametrize("scores", [SCORES * 100, SCORES + 5, SCORES - 3])
def test_score_units_do_not_matter(name, scores):
    expected = rs.diversify(VECTORS, SCORES, 10, name, 0.5)
    assert rs.diversify(VECTORS, scores, 10, name, 0.5).tolist() == expected.tolist()


def test_equal_scores_give_a_full_slate_whatever_the_ids(method):
    found = []
    for ids in (list("abcdefgh"), list("zyxwvuts")):
        pool = events({"u": ids}).with_columns(score=1.0)
        slates = method(diversity=0.4).rerank(pool, space_of(ids), 4)
        assert slates.to_frame()["score"].to_list() == [1] * 4
        ndcg = rs.evaluate({"mine": slates}, truth=events({"u": ids[:3]}), k=4)["mine"]["ndcg"]
        found.append(([ids.index(item) for item in as_dict(slates)["u"]], ndcg))
    assert found[0] == found[1]


def test_there_is_no_jump_at_zero(name):
    for diversity in (0, 1e-6):
        slate = rs.diversify([[1, 0], [1, 0], [0, 1]], [1, 0.99, 0], 2, name, diversity)
        assert slate.tolist() == [0, 1]


@pytest.mark.parametrize("diversity", [0.3, 0.9, 1])
def test_the_worst_item_stays_out_when_it_has_no_vector(name, diversity):
    vectors = [[1, 0], [1, 0.1], [1, 0.2], [1, 0.3], [0, 0]]
    assert 4 not in rs.diversify(vectors, [5, 4, 3, 2, 1], 3, name, diversity)


def test_the_best_item_is_shown_when_it_has_no_vector(name):
    vectors = [[0, 0], [1, 0], [1, 0.1], [0, 1]]
    assert rs.diversify(vectors, [9, 3, 2, 1], 2, name, 0.3)[0] == 0


def test_slates_are_full_with_twins_missing_vectors_and_more_picks_than_dimensions(name):
    vectors = np.tile([[1, 0], [0, 0], [1, 1], [0, 0]], (5, 1))
    assert len(set(rs.diversify(vectors, SCORES[:20], 15, name, 0.7))) == 15
    assert sorted(rs.diversify(vectors, SCORES[:20], 30, name, 0.7)) == list(range(20))


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_matrix, sparse.coo_array])
def test_seen_items_do_not_come_back(method, layout):
    pool = rs.ItemLists.from_arrays([[0, 1, 2], [0, 1, 2]], [[3, 2, 1], [3, 2, 1]])
    history = layout(np.array([[1, 0, 0], [1, 0, 0]]))
    slates = method(diversity=0).rerank(pool, VECTORS, 2, history=history)
    assert as_dict(slates) == {0: [1, 2], 1: [1, 2]}


def test_disliked_items_do_not_come_back():
    history = events({"u": "ab"}).with_columns(rating=pl.Series([1, 5]))
    slates = rs.MMR(diversity=0).rerank(ranked({"u": "abcd"}), space_of("abcd"), history=history)
    assert as_dict(slates) == {"u": ["c", "d"]}


def test_short_and_empty_lists_are_not_padded(method):
    pool, history = ranked({"u": "abcde", "v": "a"}), events({"u": "ace", "v": "a"})
    slates = method().rerank(pool, space_of("abcde"), 7, history=history)
    assert as_dict(slates) == {"u": ["b", "d"]}


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_score_that_is_not_finite_names_its_user_and_item(bad):
    pool = events({"ann": "ab"}).with_columns(score=pl.Series([1, bad], strict=False))
    with pytest.raises(rs.InputError, match=r"'ann'.*'b'"):
        rs.MMR().rerank(pool, space_of("ab"))
    with pytest.raises(rs.InputError, match="candidate 1"):
        rs.diversify(np.eye(2), [1, bad])


def test_ids_that_do_not_join_are_shown_from_both_sides():
    with pytest.raises(rs.InputError, match=r"'a'.*'x'"):
        rs.MMR().rerank(ranked({"u": "abc"}), space_of("xyz"))


def test_a_poor_join_reports_its_share(caplog):
    rs.MMR().rerank(ranked({"u": "abcd"}), space_of("axyz"))
    assert "25.0%" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"k": 0}, "k must"),
        ({"k": 10**9}, "k must"),
        ({"diversity": 1.5}, "diversity"),
        ({"diversity": float("nan")}, "diversity"),
        ({"method": "best"}, "unknown method"),
        ({"method": rs.XQuAD()}, "XQuAD.*rerank"),
        ({"method": 3}, "neither"),
        ({"scael": "raw"}, "did you mean 'scale'"),
        ({"scores": SCORES[:5]}, "as many scores"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, cause):
    with pytest.raises(rs.InputError, match=cause):
        rs.diversify(**{"vectors": VECTORS, "scores": SCORES} | arguments)


def test_the_thread_count_changes_no_slate(method, monkeypatch):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(900, 7))
    items = rng.permuted(np.tile(np.arange(900), (701, 1)), axis=1)
    pool = rs.ItemLists.from_arrays(items[:, :70], rng.random((701, 70)))
    history = rs.ItemLists.from_arrays(items[:, 60:90])
    found = []
    for threads in "123":
        monkeypatch.setenv("SLATEWISE_THREADS", threads)
        found.append(method(diversity=0.5).rerank(pool, vectors, history=history).to_frame())
    assert found[0].equals(found[1])
    assert found[0].equals(found[2])


def test_a_large_offset_in_the_scores_does_not_hide_their_order():
    assert rs.diversify(VECTORS[:5], 1e9 + np.arange(5), 3, diversity=0).tolist() == [4, 3, 2]


def test_diversify_takes_a_reranker_or_its_class():
    expected = rs.diversify(VECTORS, SCORES, 10, "ssd", 0.8, window=2).tolist()
    assert rs.diversify(VECTORS, SCORES, 10, rs.SSD(diversity=0.8, window=2)).tolist() == expected
    assert rs.diversify(VECTORS, SCORES, 10, rs.SSD(window=2), 0.8).tolist() == expected
    assert rs.diversify(VECTORS, SCORES, 10, rs.SSD, 0.8, window=2).tolist() == expected
