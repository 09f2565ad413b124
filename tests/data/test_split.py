import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recsys as rs
from recsys.data.log.split import TEST, VALIDATION, adopt_split, split_events
from recsys.data.log.synthetic import generate
from recsys.io.loading.events import load_events
from recsys.io.loading.options import EventOptions
from tests.helpers import as_dict

PROTOCOLS = ["auto", "global-time", "user-time", "random", "leave-last-out"]
EVENT = st.tuples(st.integers(0, 4), st.integers(0, 9), st.integers(0, 9))


def cut(frame, protocol="auto", seed=0):
    """The split, and the frame with each row's part."""
    split = split_events(load_events([frame], EventOptions(time_unit="s"))[0], protocol, seed)
    return split, frame.with_columns(part=split.parts[np.argsort(split.events.source_rows)])


@given(st.lists(EVENT, min_size=1), st.sampled_from(PROTOCOLS))
def test_parts_add_up_follow_time_and_hold_out_only_new_items(rows, protocol):
    split, frame = cut(pl.DataFrame(rows, ["user", "item", "timestamp"], orient="row"), protocol)
    assert sum(split.sizes().values()) == len(rows)
    together = "item" if split.protocol == "random" else "timestamp"
    assert frame.n_unique(["user", together, "part"]) == frame.n_unique(["user", together])
    if split.protocol != "random":
        by_user = frame.sort("timestamp").group_by("user").agg("part")
        assert all(np.diff(parts).min(initial=0) == 0 for parts in by_user["part"])
    for part in (VALIDATION, TEST):
        before = set(frame.filter(pl.col("part") < part)[:, :2].rows())
        during = set(frame.filter(part=part)[:, :2].rows())
        history, truth = (set(lists.to_frame()[:, :2].rows()) for lists in split.stage(part))
        assert (history, truth) == (before, during - before)


@pytest.mark.parametrize("protocol", ["global-time", "user-time", "random"])
def test_shares_are_64_16_20_for_any_row_order_and_id_type(log, protocol):
    split, frame = cut(log, protocol)
    assert np.bincount(split.parts) / len(log) == pytest.approx([0.64, 0.16, 0.2], abs=0.03)
    other = cut(log.reverse().cast({"user": pl.String, "item": pl.String}), protocol)[1]
    assert other["part"].reverse().equals(frame["part"])


def test_a_global_cut_has_no_event_after_a_later_parts(log):
    assert cut(log, "global-time")[1].sort("timestamp")["part"].is_sorted()


def test_leave_last_out_keeps_something_to_train_on():
    frame = pl.DataFrame({"user": list("uuuuvvw"), "item": range(7), "timestamp": range(7)})
    assert cut(frame, "leave-last-out")[1]["part"].to_list() == [0, 0, 1, 2, 0, 2, 0]


def test_auto_takes_the_strictest_protocol_that_the_data_allows(log):
    assert cut(generate()[0])[0].protocol == "global-time"
    assert cut(log)[0].protocol == "user-time"
    assert cut(log.drop("timestamp"))[0].protocol == "random"
    assert cut(log.with_columns(timestamp=5))[0].protocol == "random"
    with pytest.raises(rs.InputError, match="needs timestamps"):
        cut(log.drop("timestamp"), "global-time")


def test_the_seed_decides_a_random_split(log):
    first, again, other = (cut(log, "random", seed)[1] for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_later_repeats_add_no_weight_to_an_earlier_part():
    frame = pl.DataFrame({"user": "u", "item": list("aaba"), "timestamp": range(4)})
    history, truth = cut(frame, "leave-last-out")[0].stage(VALIDATION)
    assert history.values.tolist() == [2]
    assert as_dict(truth) == {"u": ["b"]}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_given_test_events_do_not_move_the_validation_cut(log, protocol):
    found = []
    for test in (log.head(5), pl.concat([log.head(5), log.head(1) * 0 - 1])):
        stacked, tables = load_events([log, test], EventOptions())
        split = adopt_split(stacked, (tables * TEST).astype(np.int8), protocol, 0)
        found.append([as_dict(lists) for lists in split.stage(VALIDATION)])
    assert found[0] == found[1]


def test_every_user_keeps_an_event_to_learn_from():
    frame = pl.DataFrame({"user": range(50), "item": 1})
    assert not split_events(load_events([frame], EventOptions())[0], "random").parts.any()
