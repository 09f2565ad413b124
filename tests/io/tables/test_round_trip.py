"""Any table written in any supported form reads back the same."""

import csv
import gzip
import io
from datetime import datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from recsys.io.formats.write import write_table
from recsys.io.tables.columns import ITEM, SCORE, TIMESTAMP, USER, VECTOR
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.read import read_table

COLUMNS = [USER, ITEM, SCORE, TIMESTAMP]
SCHEMA = {"user": pl.String, "item": pl.String, "score": pl.Float64, "timestamp": pl.Datetime("us")}
quick = settings(max_examples=25, derandomize=True, deadline=None, database=None)

any_ids = st.text("07aé字 \t\n,;|:\"'=+-@{", min_size=1, max_size=5)
plain_ids = st.text("0179Aé", min_size=1, max_size=22)
times = st.datetimes(datetime(1980, 1, 1), datetime(2060, 1, 1))


def tables(ids, scores, times):
    row = st.tuples(st.none() | ids, ids, st.none() | scores, st.none() | times)
    rows = st.lists(row, min_size=1, max_size=6)
    return rows.map(lambda rows: pl.DataFrame(rows, SCHEMA, orient="row"))


plain_tables = tables(
    plain_ids,
    st.integers(-(10**6), 10**6).map(lambda cents: cents / 100),
    times.map(lambda time: time.replace(microsecond=0)),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round-trip")


@pytest.mark.parametrize("extension", ["parquet", "csv", "tsv", "jsonl"])
@quick
@given(frame=tables(any_ids, st.floats(-1e30, 1e30), times))
def test_what_we_write_reads_back(folder, extension, frame):
    write_table(frame, folder / f"table.{extension}")
    read = read_table(folder / f"table.{extension}", COLUMNS).frame
    assert_frame_equal(read, frame, check_exact=True)


@settings(quick, max_examples=150)
@given(
    frame=plain_tables,
    separator=st.sampled_from([",", ";", "\t", "|", "::"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "windows-1252"]),
    title=st.sampled_from([[], [["Sales, 2024"], []], [["Rows", "3"], ["", "", "", ""]]]),
    clock=st.sampled_from(["%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M:%S", "%d %b %Y %H:%M:%S", "%s"]),
    decimal_mark=st.sampled_from(".,"),
    zipped=st.booleans(),
)
def test_messy_text_reads_as_clean(
    folder, frame, separator, line_end, encoding, title, clock, decimal_mark, zipped
):
    cells = frame.with_columns(
        pl.col("score").cast(pl.String).str.replace(".", decimal_mark, literal=True),
        pl.col("timestamp").dt.to_string(clock),
    )
    rows = [*title, ["User ID", "ITEM_ID ", "Score", "Date"], *cells.rows(), [], [" "]]
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator.replace("::", "~"), lineterminator=line_end).writerows(
        rows
    )
    content = buffer.getvalue().replace("~", "::").encode(encoding)
    (folder / "messy").write_bytes(gzip.compress(content) if zipped else content)
    options = ReadOptions(encoding=encoding if encoding == "windows-1252" else "utf-8")
    assert_frame_equal(read_table(folder / "messy", COLUMNS, options).frame, frame)


@pytest.mark.parametrize("writer", ["write_ipc", "write_ipc_stream", "write_json", "write_excel"])
@settings(quick, max_examples=10)
@given(frame=plain_tables)
def test_other_formats_read_back(folder, writer, frame):
    with (folder / writer).open("wb") as file:
        getattr(frame, writer)(file)
    assert_frame_equal(read_table(folder / writer, COLUMNS).frame, frame)


@pytest.mark.parametrize("extension", ["parquet", "csv", "jsonl"])
def test_vectors_read_back(folder, extension):
    frame = pl.DataFrame(
        {"item": ["a", "b", "c"], "vector": [None, [-0.1, 1e-9], [3.0, 4.0]]},
        schema_overrides={"vector": pl.Array(pl.Float32, 2)},
    )
    write_table(frame, folder / f"vectors.{extension}")
    read = read_table(folder / f"vectors.{extension}", [ITEM, VECTOR]).frame
    assert_frame_equal(read, frame, check_exact=True)
