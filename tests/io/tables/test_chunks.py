"""A table means the same whole and in chunks."""

from datetime import datetime
from functools import reduce
from operator import add

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recsys.base.errors import InputError
from recsys.io.loading.event_rows import event_rows
from recsys.io.loading.events import EVENT_COLUMNS
from recsys.io.loading.options import EventOptions
from recsys.io.tables.read import read_table

OPTIONS = EventOptions()
TYPES = st.sampled_from(["view", "refund", "impression", None])
ROW = st.tuples(
    st.none() | st.integers(1, 4), st.integers(1, 4), st.none() | st.integers(1, 9), TYPES
)


@given(st.lists(ROW, max_size=12), st.integers(1, 5))
def test_surveys_of_chunks_add_up_to_that_of_the_whole(rows, size):
    schema = {"user": pl.Int64, "item": pl.Int64, "rating": pl.Int64, "event_type": pl.String}
    frame = pl.DataFrame([(1, 1, None, "view"), *rows], schema, orient="row")
    whole = read_table(frame.with_row_index("timestamp"), EVENT_COLUMNS)
    chunks = frame.with_row_index("timestamp").iter_slices(size)
    parts = [event_rows(read_table(c, EVENT_COLUMNS, like=whole.reading), OPTIONS) for c in chunks]
    (kept, survey), total = event_rows(whole, OPTIONS), reduce(add, (of for _, of in parts))
    assert pl.concat(part.frame for part, _ in parts).equals(kept.frame)
    assert total.settle(OPTIONS) == survey.settle(OPTIONS)
    for counts in ("incomplete", "empty", "types", "ratings", "ids"):
        assert getattr(total, counts) == getattr(survey, counts)


def test_later_chunks_follow_the_first(tmp_path):
    def read(rows, like=None):
        (tmp_path / "data.csv").write_text(f"user\titem\tweight\tseen_on\n{rows}\n")
        return read_table(tmp_path / "data.csv", EVENT_COLUMNS, like=like)

    first = read("1.0\t1.5\t1,5\t31/01/2024").reading
    expected = ("2", "2.0", datetime(2024, 2, 1), 1.2)
    assert read("2.0\t2.0\t1,200\t01/02/2024", first).frame.rows() == [expected]
    with pytest.raises(InputError, match=r"does not end in \.0"):
        read("2\t2\t1\t01/02/2024", first)
