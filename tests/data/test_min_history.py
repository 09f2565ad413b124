import polars as pl
import pytest

import recsys as rs
from recsys.io.loading.events import load_events, load_histories
from recsys.io.loading.options import EventOptions

LOG = pl.DataFrame({"user": list("aaabbb"), "item": list("xyzxxy"), "rating": [5, 5, 1, 5, 5, 1]})


def test_short_histories_are_counted_and_stay_seen():
    events, _ = load_events([LOG], EventOptions(min_history=2))
    lists = events.lists()
    counts = events.counts(lists)
    assert lists.to_frame().select("user", "item").rows() == [("a", "x"), ("a", "y")]
    assert lists.disliked.to_frame().filter(user="b")["item"].to_list() == ["x", "y"]
    assert (counts.short_users, counts.short_pairs, counts.disliked, counts.pairs) == (1, 1, 2, 5)


def test_held_out_events_need_no_length_but_follow_their_user():
    held_out = pl.DataFrame({"user": ["a", "b"], "item": ["w", "w"]})
    _, truth = load_histories([LOG, held_out], EventOptions(min_history=2))
    assert truth.to_frame()["user"].to_list() == ["a"]


def test_a_length_that_nobody_has_is_refused():
    with pytest.raises(rs.InputError, match="the most is 2"):
        rs.run(events=LOG, min_history=3)


def test_test_events_do_not_decide_who_is_tuned_on(log, quick):
    late = pl.col("timestamp").rank("ordinal").over("user") > 0.7 * pl.len().over("user")
    train, test = log.filter(~late), log.filter(late)
    runs = [
        rs.run(events=train, test=part, min_history=least, **quick)
        for part, least in ((test, 10), (test.gather_every(3), 10), (test, 1))
    ]
    whole, thinned, unfiltered = (run.tuning.to_frame() for run in runs)
    assert whole.equals(thinned)
    assert not whole.equals(unfiltered)
    assert runs[0].test.reference.own_history.lengths.min() >= 10
    assert len(runs[0].recommendations) == log["user"].n_unique()
