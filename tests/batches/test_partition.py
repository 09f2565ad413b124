from contextlib import closing

import numpy as np
import polars as pl
import pytest

import recsys as rs
from recsys.batches.executors import Executor
from recsys.batches.partition import Partition, Scratch
from recsys.batches.sampling import histories_at
from recsys.io.loading.lists import EVENT_COLUMNS
from recsys.io.loading.options import EventOptions
from tests.helpers import as_dict, space_of


@pytest.fixture
def cut(tmp_path):
    """From frames of events, their tables in parts of 400 rows."""

    def tables(*frames, **options):
        partition = Partition(workers, tmp_path, 400, EventOptions(**options))
        for at, frame in enumerate(frames):
            frame.write_parquet(tmp_path / f"{at}.parquet")
            partition.add(tmp_path / f"{at}.parquet", EVENT_COLUMNS, events=True)
        return partition, *partition.finish()

    with closing(Executor()) as workers:
        yield tables


def test_any_users_can_be_taken_from_the_parts(cut, log):
    partition, events = cut(log)
    rows = np.array([199, 0, 77, 78])
    assert partition.count > 5
    expected = as_dict(rs.ItemLists.from_frame(log).take(rows))
    assert list(as_dict(histories_at(partition, events, rows)).items()) == list(expected.items())


def test_the_one_top_rating_sets_the_threshold(cut, log):
    rated = log.with_columns(rating=pl.when(pl.int_range(pl.len()) == 2_001).then(10).otherwise(8))
    assert cut(rated)[1].min_rating == 7


def test_held_out_events_need_no_least_length(cut, log):
    truth = log.unique("user")
    assert cut(log, truth, min_history=3)[2].tally.active_users == len(truth)


def test_a_bad_cell_is_named_by_its_row_in_the_file(cut, log):
    weight = pl.when(pl.int_range(pl.len()) == 3_000).then(pl.lit("many")).otherwise(pl.lit("1"))
    with pytest.raises(rs.InputError, match="row 3001, column 'weight'"):
        cut(log.with_columns(weight=weight))


def test_a_user_larger_than_a_part_leaves_one_empty(log, tmp_path):
    huge = pl.concat([log, *[log.with_columns(user=pl.col("user") * 0)] * 2])
    huge.write_parquet(file := tmp_path / "log.parquet")
    whole, parts = (
        rs.interest_breadth(file, space_of(range(150)), part_rows=rows) for rows in (10**6, 900)
    )
    assert whole.equals(parts)


def test_a_folder_that_the_workers_cannot_see_is_refused(tmp_path):
    class Elsewhere(Executor):
        def map(self, task, parts):
            return (task(part / "absent") for part in parts)

    with pytest.raises(rs.InputError, match="give --scratch"):
        Scratch(tmp_path, Elsewhere())
