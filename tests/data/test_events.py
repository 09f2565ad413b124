import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recsys as rs
from recsys.io.loading.events import load_events
from recsys.io.loading.options import EventOptions
from tests.helpers import as_dict, events, ranked

EVENT = st.tuples(*(st.integers(*ends) for ends in [(0, 3), (0, 5), (0, 9), (-2, 3), (1, 5)]))


@given(st.lists(EVENT, min_size=1))
def test_merging_adds_weights_and_takes_the_latest_rating(rows):
    merged = {}
    for user, item, _, weight, rating in sorted(rows, key=lambda row: (row[0], row[2])):
        merged[user, item] = (merged.get((user, item), (0,))[0] + weight, rating)
    liked = [(*pair, total) for pair, (total, rating) in merged.items() if total > 0 and rating > 2]
    frame = pl.DataFrame(rows, ["user", "item", "timestamp", "weight", "rating"], orient="row")
    lists = rs.ItemLists.from_frame(frame, min_rating=3, time_unit="s")
    assert lists.to_frame("weight").select("user", "item", "weight").rows() == liked
    disliked = 0 if lists.disliked is None else len(lists.disliked.items)
    assert disliked == len(merged) - len(liked)


def test_returns_and_guests_are_no_interest_and_are_reported(tmp_path, caplog):
    file = tmp_path / "sales.csv"
    file.write_text("CustomerID,StockCode,Quantity\n1,a,2\n1,a,-2\n1,b,1\n,c,5\n1,d,-1\n")
    assert as_dict(rs.ItemLists.from_frame(file)) == {"1": ["b"]}
    for report in ("5 rows", "1 dropped for no user", "1 repeats merged", "2 with a total weight"):
        assert report in caplog.text


def test_dates_that_go_both_ways_name_the_option():
    frame = events({"u": "ab"}).with_columns(date=pl.Series(["01/02/2024", "02/01/2024"]))
    with pytest.raises(rs.InputError, match="date-order"):
        rs.ItemLists.from_frame(frame)
    assert as_dict(rs.ItemLists.from_frame(frame, date_order="day-first")) == {"u": ["b", "a"]}


def test_counts_are_not_taken_for_ratings():
    frame = events({"u": "abc"}).with_columns(rating=pl.Series([1, 3, 900]))
    with pytest.raises(rs.InputError, match="--weight-column"):
        rs.ItemLists.from_frame(frame)


def test_a_named_column_may_be_missing_from_held_out_tables_only():
    history, truth = events({"u": "z"}).with_columns(spins=3), events({"u": "a"})
    slates = {"mine": ranked({"u": "a"})}
    found = rs.evaluate(slates, history=history, truth=truth, weight_column="spins")
    assert found["mine"]["recall"] == 1
    stacked, _ = load_events([history, truth], EventOptions(weight_column="spins"))
    assert stacked.lists().values.tolist() == [3, 1]
    for inputs in ({"history": history}, {}):
        with pytest.raises(rs.InputError, match="no such column"):
            rs.evaluate(slates, truth=truth, weight_column="hours", **inputs)


def test_ratings_count_when_only_the_held_out_table_has_them():
    test = events({"u": "ab"}).with_columns(rating=pl.Series([1, 5]))
    stacked, _ = load_events([events({"u": "z"}), test], EventOptions())
    assert as_dict(stacked.lists()) == {"u": ["z", "b"]}


@pytest.mark.parametrize(("held_out", "items"), [("8", [7, 8]), ("008", ["7", "008"])])
def test_the_events_id_type_is_kept_if_it_holds_the_held_out_ids(held_out, items):
    stacked, _ = load_events([events({1: [7]}), events({"1": [held_out]})], EventOptions())
    assert as_dict(stacked.lists()) == {1: items}


def test_a_held_out_table_that_is_empty_or_does_not_join_is_refused(log):
    with pytest.raises(rs.InputError, match="no complete events"):
        load_events([log, log.clear()], EventOptions())
    for column in ("user", "item"):
        renamed = log.with_columns(pl.format("x{}", column).alias(column))
        with pytest.raises(rs.InputError, match=f"share no {column} id"):
            load_events([log, renamed], EventOptions())


@pytest.mark.parametrize("ratings", [[1, 3.4, 3.5, 5], [50, 69, 70, 100]])
def test_likes_start_at_seven_tenths_of_the_scale(ratings):
    frame = events({"u": "abcd"}).with_columns(rating=pl.Series(ratings, dtype=pl.Float64))
    assert as_dict(rs.ItemLists.from_frame(frame)) == {"u": ["c", "d"]}


def test_a_weight_that_would_overflow_is_refused():
    with pytest.raises(rs.InputError, match=r"3e\+38 for item 'a'.*larger unit"):
        rs.ItemLists.from_frame(events({"u": "aa"}).with_columns(weight=3e38))
