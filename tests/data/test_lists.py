import weakref

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

import recsys as rs
from tests.helpers import as_dict, events, ranked, space_of

ROWS = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 30), st.integers(-3, 3)), min_size=1)


@given(ROWS)
def test_candidates_are_sorted_stably_and_keep_each_items_best_row(rows):
    expected = {}
    for user, item, _ in sorted(rows, key=lambda row: -row[2]):
        if item not in expected.setdefault(user, []):
            expected[user].append(item)
    frame = pl.DataFrame(rows, ["user", "item", "score"], orient="row")
    assert as_dict(rs.ItemLists.from_frame(frame)) == expected


@given(ROWS, ROWS)
def test_without_is_each_users_set_difference_across_id_types(ours, theirs):
    ours, theirs = (
        pl.DataFrame(rows, ["user", "item", "other"], orient="row") for rows in (ours, theirs)
    )
    left = rs.ItemLists.from_frame(ours).without(rs.ItemLists.from_frame(theirs.cast(pl.String)))
    expected = set(ours[:, :2].rows()) - set(theirs[:, :2].rows())
    assert sorted(left.to_frame()[:, :2].rows()) == sorted(expected)


def test_implicits_padding_is_dropped():
    seen = sparse.csr_matrix(np.array([[1, 0, 1, 0, 1], [0, 1, 0, 1, 0]], np.float32))
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(2, iterations=1, random_state=0)
        model.fit(seen, show_progress=False)
    pool = as_dict(rs.ItemLists.from_arrays(*model.recommend(np.arange(2), seen, N=7)))
    assert {user: sorted(items) for user, items in pool.items()} == {0: [1, 3], 1: [0, 2, 4]}


def test_arrays_and_matrices_take_the_users_own_ids():
    names = {"users": ["u", "v"], "ids": ["a", "b", "c"]}
    expected = {"u": ["a", "c"], "v": ["b"]}
    assert as_dict(rs.ItemLists.from_arrays([[0, 2], [1, -1]], **names)) == expected
    matrix = sparse.csc_array([[1, 0, 2], [-1, 1, 0]])
    assert as_dict(rs.ItemLists.from_csr(matrix, **names)) == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"scores": [[1, 2]]}, "shape"),
        ({"scores": [[1, 2], [1]]}, "equally long"),
        ({"users": ["u"]}, "1 users"),
        ({"users": ["u", "u"]}, "twice"),
        ({"ids": ["a"]}, "positions below 1"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(arguments, cause):
    with pytest.raises(rs.InputError, match=cause):
        rs.ItemLists.from_arrays([[0, 1], [1, 0]], **arguments)


def test_ids_come_back_as_written(tmp_path):
    ids = [*map(str, range(100_000)), "007", "85123A", "1" * 20, "1" * 19 + "2"]
    (tmp_path / "events.csv").write_text("user,item\n" + "".join(f"u,{item}\n" for item in ids))
    assert as_dict(rs.ItemLists.from_frame(tmp_path / "events.csv")) == {"u": ids}


def test_integer_ids_match_their_digits_and_keep_their_type():
    history = pd.DataFrame({"userId": ["1"], "movieId": ["7"]})
    slates = rs.MMR().rerank(ranked({1: [7, 8]}), space_of(["7", "8"]), history=history)
    assert as_dict(slates) == {1: [8]}


def test_a_file_name_is_no_pattern(tmp_path):
    events({"u": "a"}).write_csv(tmp_path / "r[1].csv")
    events({"u": "b"}).write_csv(tmp_path / "r1.csv")
    assert as_dict(rs.ItemLists.from_frame(tmp_path / "r[1].csv")) == {"u": ["a"]}


def test_headerless_scores_are_candidates(tmp_path):
    (tmp_path / "pool.csv").write_text("1,a,0.11\n1,b,0.93\n1,c,-0.4\n")
    assert as_dict(rs.ItemLists.from_frame(tmp_path / "pool.csv")) == {"1": ["b", "a", "c"]}


def test_headerless_ratings_with_times_are_histories(tmp_path):
    (tmp_path / "u.data").write_text("1\ta\t5\t881250949\n1\tb\t1\t881250950\n")
    assert as_dict(rs.ItemLists.from_frame(tmp_path / "u.data")) == {"1": ["a"]}


def test_a_headerless_column_of_whole_numbers_must_be_named(tmp_path):
    file = tmp_path / "pool.csv"
    file.write_text("1,a,2\n1,b,5\n1,c,1\n")
    with pytest.raises(rs.InputError, match="score_column=3"):
        rs.ItemLists.from_frame(file)
    for column, items in {"score": "bac", "rank": "cab", "rating": "b", "weight": "abc"}.items():
        lists = rs.ItemLists.from_frame(file, **{f"{column}_column": 3})
        assert as_dict(lists) == {"1": list(items)}


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".jsonl"])
def test_embeddings_survive_a_file(suffix, tmp_path):
    rs.Embeddings([[3, 4], [0, 0]], ids=["007", "7"]).save(tmp_path / f"space{suffix}")
    loaded = rs.Embeddings.load(tmp_path / f"space{suffix}").to_frame()
    assert loaded["item"].to_list() == ["007", "7"]
    assert loaded["vector"].to_list() == [pytest.approx([0.6, 0.8]), None]


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ([[-5, 3, -1]], [-5, 3]),
        ([["a", "b", -1]], ["a", "b"]),
        ([["a", None]], ["a"]),
        ([[4, np.nan]], [4]),
    ],
)
def test_only_padding_is_dropped_from_arrays(items, expected):
    assert as_dict(rs.ItemLists.from_arrays(items)) == {0: expected}


def test_negative_positions_are_refused():
    with pytest.raises(rs.InputError, match="positions"):
        rs.ItemLists.from_arrays([[-2, 0]], ids=["a", "b"])


def test_a_matrix_gives_the_same_lists_however_it_is_stored():
    matrix = sparse.csr_matrix(([1.0, 2.0, 4.0], [2, 0, 2], [0, 3]), shape=(1, 3))
    assert rs.ItemLists.from_csr(matrix).to_frame()["item", "score"].rows() == [(0, 2), (2, 5)]
    assert matrix.indices.tolist() == [2, 0, 2]


@pytest.mark.parametrize("users", [[1, 2, 3], [3, 1, 2], [1, 2, 1]])
def test_long_runs_of_users_are_grouped_in_any_order(users):
    frame = pl.DataFrame({"user": np.repeat(users, [900, 800, 700]), "item": np.arange(2_400)})
    expected = dict(frame.group_by("user").agg("item").rows())
    assert as_dict(rs.ItemLists.from_frame(frame)) == expected


def test_ids_that_pandas_saved_as_floats_match_the_integers(tmp_path, caplog):
    pd.DataFrame({"user": [17850, None], "item": 7}).to_csv(tmp_path / "events.csv", index=False)
    slates = rs.MMR().rerank(
        ranked({17850: [7, 8]}), space_of([7, 8]), history=tmp_path / "events.csv"
    )
    assert as_dict(slates) == {17850: [8]}
    assert "every id in 'user' ends in .0" in caplog.text


def test_the_same_users_lists_are_shared_only_while_they_are_in_use():
    lists = rs.ItemLists.from_arrays([[1, 2], [3, 4], [5, 6]])
    some, others = lists.key_ids.take([2, 0]), lists.key_ids.take([1])
    first = lists.for_keys(some)
    assert lists.for_keys(some) is first
    assert lists.for_keys(others).to_frame()["item"].to_list() == [3, 4]
    watched = weakref.ref(first)
    del first
    assert watched() is None
