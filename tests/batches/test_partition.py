from contextlib import ExitStack

import numpy as np
import polars as pl
import pytest

import recsys as rs
from recsys.batches import chunks
from recsys.batches.executors import Executor
from recsys.batches.inputs import open_dataset
from recsys.batches.scratch import Scratch
from recsys.metrics.options import EvaluateOptions
from tests.helpers import as_dict, space_of


@pytest.fixture
def cut(tmp_path, monkeypatch):
    """From frames of events and truth, a dataset in parts of 400 rows."""
    monkeypatch.setattr(chunks, "SAMPLE_ROWS", 100)

    def dataset(*frames, **options):
        files = [tmp_path / f"{at}.parquet" for at in range(len(frames))]
        for frame, file in zip(frames, files, strict=True):
            frame.write_parquet(file)
        options = EvaluateOptions(part_rows=400, **options)
        return opened.enter_context(open_dataset(options, {"mine": files[0]}, *files))

    with ExitStack() as opened:
        yield dataset


def test_any_users_can_be_taken_from_the_parts(cut, log):
    data, rows = cut(log), np.array([199, 0, 77, 78])
    assert data.count > 5
    expected = as_dict(rs.ItemLists.from_frame(log).take(rows))
    assert list(as_dict(data.histories_at(rows)).items()) == list(expected.items())


def test_the_one_top_rating_sets_the_threshold(cut, log):
    rated = log.with_columns(rating=pl.when(pl.int_range(pl.len()) == 2_001).then(10).otherwise(6))
    assert cut(rated).stats.entries == 1


def test_held_out_events_need_no_least_length(cut, log):
    data = cut(log, log.unique("user"), min_history=3)
    assert sum(data.map(lambda batch: batch.truth.active_users)) == data.stats.active_users


def test_a_bad_cell_is_named_by_its_row_in_the_file(cut, log):
    weight = pl.when(pl.int_range(pl.len()) == 3_000).then(pl.lit("many")).otherwise(pl.lit("1"))
    with pytest.raises(rs.InputError, match="row 3001, column 'weight'"):
        cut(log.with_columns(weight=weight))


def test_a_user_larger_than_a_part_leaves_one_empty(log, tmp_path):
    huge = pl.concat([log, *[log.with_columns(user=pl.col("user") * 0 + 5)] * 2])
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


def test_text_items_that_only_later_chunks_have(cut):
    rows = pl.int_range(3_000)
    log = pl.select(user=rows // 10, item=pl.format("i{}", rows // 30 + rows % 10))
    found = cut(log).histories_at(np.arange(300))
    assert as_dict(found) == as_dict(rs.ItemLists.from_frame(log))


def test_an_item_that_a_spreadsheet_rounded_far_down_a_chunk(cut, monkeypatch):
    monkeypatch.setattr("recsys.io.tables.read.SAMPLE_ROWS", 10)
    log = pl.DataFrame({"user": range(2_000), "item": ["a"] * 1_999 + ["4.00638E+12"]})
    with pytest.raises(rs.InputError, match="has lost digits"):
        cut(log)
