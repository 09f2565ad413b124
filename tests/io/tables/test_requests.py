"""Tables whose lists are keyed by request, and the further columns that entries carry."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest

import recsys as rs
from recsys.io.loading.events import load_events, load_histories
from recsys.io.loading.options import EventOptions
from recsys.io.loading.ranked import load_candidates
from recsys.io.loading.shown import load_shown
from tests.helpers import events

OPTIONS = EventOptions()
POOL = pl.DataFrame(
    {"key": ["r2", "r1", "r1", "r3"], "customer_id": ["u", None, "u", None], "item": list("abcd")}
)


def day(*numbers):
    return pl.Series([datetime(2024, 1, number) for number in numbers])


def keyed(lists):
    return [
        (lists.key_ids[row], lists.item_ids[item])
        for row, item in zip(lists.users, lists.items, strict=True)
    ]


def requests(**columns):
    return load_candidates(POOL.rename({"key": "request_id"}).with_columns(**columns), OPTIONS)


@pytest.mark.parametrize(
    "header", ["request", "request_id", "impression_id", "query_id", "session_id"]
)
def test_a_request_column_keys_the_lists(header):
    lists = load_candidates(POOL.rename({"key": header}), OPTIONS)
    assert keyed(lists) == [("r1", "b"), ("r1", "c"), ("r2", "a"), ("r3", "d")]
    assert lists.requests.user_column().to_list() == ["u", "u", None]


def test_the_flag_names_the_column_or_switches_it_off():
    assert len(load_candidates(POOL, EventOptions(request_column="key"))) == 3
    frame = POOL.rename({"key": "request_id"}).drop_nulls()
    assert len(load_candidates(frame, EventOptions(request_column="none"))) == 1


@pytest.mark.parametrize(("header", "has_requests"), [("request_id", True), ("query_id", False)])
def test_lists_with_no_user(header, has_requests):
    frame = POOL.drop("customer_id").rename({"key": header})
    lists = load_candidates(frame, OPTIONS)
    assert (lists.requests is not None) == has_requests
    assert keyed(load_histories([None, frame], OPTIONS, lists)[1]) == keyed(lists)


def test_truth_is_keyed_as_the_lists_are():
    truth = POOL.rename({"key": "session_id"}).drop_nulls()
    assert keyed(load_histories([None, truth], OPTIONS)[1]) == [("u", "a"), ("u", "c")]
    assert keyed(load_histories([None, truth], OPTIONS, requests())[1]) == [
        ("r1", "c"),
        ("r2", "a"),
    ]


def test_a_request_gets_its_users_later_truth_and_earlier_history():
    lists = requests(timestamp=day(9, 4, 4, 1))
    log = events({"u": "xxyx"}).with_columns(timestamp=day(1, 2, 5, 7))
    history, truth = load_histories([log, log], OPTIONS, lists)
    assert keyed(truth) == [("r1", "x"), ("r1", "y")]
    own = history.for_lists(lists)
    assert keyed(own) == [("r1", "x"), ("r2", "x"), ("r2", "y")]
    assert own.columns["count"].tolist() == [2, 3, 1]
    assert own.columns["last_time"].tolist() == day(2, 7, 5).to_physical().to_list()


def test_a_time_that_goes_with_the_items_is_not_the_requests():
    assert requests(created_at=day(1, 2, 3, 4)).requests.times is None
    assert requests(requested_at=day(1, 2, 2, 4)).requests.times is not None


def test_short_histories_take_their_users_requests_with_them():
    truth = POOL.rename({"key": "request_id"})
    history = events({"u": "x", "v": "xy"})
    (_, kept) = load_histories([history, truth], EventOptions(min_history=2), requests())
    assert keyed(kept) == [("r3", "d")]


def test_other_models_scores_follow_their_entries():
    lists = requests(
        score=pl.Series([1, 2, 3, 4]), score_als=pl.Series([5, None, 7, 8]), score_by=pl.lit("v2")
    )
    assert list(lists.columns) == ["score_als"]
    assert np.array_equal(lists.columns["score_als"], [7, np.nan, 5, 8], equal_nan=True)


def test_a_return_is_not_a_repeat():
    log = events({"u": "aaab"}).with_columns(
        quantity=pl.Series([2, 2, -1, 1]), date=day(1, 2, 3, 4)
    )
    lists = load_events([log], OPTIONS)[0].lists()
    assert lists.columns["count"].tolist() == [2, 1]
    assert lists.columns["last_time"].tolist() == day(2, 4).to_physical().to_list()


def test_what_was_shown():
    frame = events({"u": "ab"}).with_columns(shown_at=day(1, 2))
    assert load_shown(frame).columns == ["user", "item", "timestamp"]
    assert load_shown(frame.rename({"user": "session_id"})).columns[0] == "request"
    with pytest.raises(rs.InputError, match="to whom"):
        load_shown(POOL)
