import subprocess
import sys
import uuid
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from recsys.base.errors import InputError
from recsys.io.loading.events import EVENT_COLUMNS
from recsys.io.tables.columns import ITEM, RATING, TIMESTAMP, TITLE, USER, VECTOR, WEIGHT, Column
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.read import read_table

SHOP = pl.DataFrame({"user": [1], "sku": ["a"], "code": ["b"], "Qty": [2], "name": ["Hat"]})


def headers(columns, **options):
    return read_table(SHOP, columns, ReadOptions(**options)).headers


def test_a_named_column_wins_and_a_required_one_falls_back():
    assert headers([ITEM], item_column="Code") == {"item": "code"}
    assert headers([ITEM], item_column="product_number") == {"item": "sku"}


def test_typos_are_refused():
    with pytest.raises(InputError, match="--weight-column is 'price'"):
        headers([USER, WEIGHT.optional()], weight_column="price")
    with pytest.raises(InputError, match="did you mean 'code'"):
        headers([ITEM], item_column="codes")


def test_none_switches_off_only_optional_columns():
    assert headers([USER, WEIGHT.optional()], weight_column="none") == {"user": "user"}
    with pytest.raises(InputError, match="cannot be 'none'"):
        headers([USER], user_column="none")


def test_a_header_serves_one_number_but_any_number_of_texts():
    assert headers([WEIGHT.optional(), RATING], rating_column="qty") == {"rating": "Qty"}
    assert headers([TITLE, Column("Name", "text")]) == {"title": "name", "Name": "name"}


def test_a_clean_frame_is_not_copied():
    frame = pl.DataFrame({"user": [1, 2], "weight": [1.0, 2.0]})
    read = read_table(frame, [USER, WEIGHT]).frame
    assert all(
        np.shares_memory(read[name].to_numpy(), frame[name].to_numpy()) for name in read.columns
    )


def test_categories_become_text_and_empty_text_null():
    frame = pl.DataFrame({"user": [1, 2], "item": pl.Series(["007", ""], dtype=pl.Categorical)})
    read = read_table(frame, [USER, ITEM]).frame
    assert read.dtypes == [pl.Int64, pl.String]
    assert read["item"].to_list() == ["007", None]


def test_pandas():
    frame = pd.DataFrame(
        {
            "user": [17850, None],
            "time": pd.to_datetime(["2024-01-31T02:00+02:00", None]),
            "rating": pd.array([4, None], dtype="Int64"),
            "title": pd.Categorical(["Hat", None]),
            "vector": [np.array([1.0, 2.0]), None],
        },
        index=pd.Index([7, "A7"], name="item"),
    )
    read = read_table(frame, [USER, ITEM, TIMESTAMP, RATING, TITLE, VECTOR]).frame
    assert read["user"].dtype == pl.Int64
    assert read.rows() == [
        (17850, "7", datetime(2024, 1, 31), 4, "Hat", [1, 2]),
        (None, "A7", None, None, None, None),
    ]


@pytest.mark.parametrize("second", [[1.0], [1.0, None]])
def test_incomplete_vectors_are_refused(second):
    with pytest.raises(InputError, match="the frame: row 2, column 'vector'"):
        read_table(pl.DataFrame({"vector": [[1.0, 2.0], second]}), [VECTOR])


@pytest.mark.parametrize(
    ("ids", "cause"),
    [(pl.Series([2.0**24], dtype=pl.Float32), "lost digits"), (pl.Series([b"\xff"]), "raw bytes")],
)
def test_ids_without_a_faithful_text_are_refused(ids, cause):
    with pytest.raises(InputError, match=cause):
        read_table(pl.DataFrame({"item": ids}), [ITEM])


def test_zoned_times_become_utc():
    times = pl.Series([datetime(2024, 1, 31, 9)]).dt.replace_time_zone("Asia/Tokyo")
    read = read_table(pl.DataFrame({"time": times}), [TIMESTAMP]).frame
    assert read.item() == datetime(2024, 1, 31)


def test_imports_stay_light():
    script = (
        "import sys, recsys.io.tables.options; assert 'polars' not in sys.modules;"
        "import recsys.io.tables.read; assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_decimals_and_uuids_from_a_warehouse(tmp_path):
    name = uuid.UUID(int=2**127 + 5)
    numbers = pl.DataFrame({"item": [3], "date": [20240131]}).cast(pl.Decimal(38, 9))
    numbers.write_csv(tmp_path / "export.csv")
    read = read_table(numbers.with_columns(user=name.bytes), [USER, ITEM, TIMESTAMP]).frame
    assert read.rows() == [(str(name), 3, datetime(2024, 1, 31))]
    read = read_table(tmp_path / "export.csv", [ITEM, TIMESTAMP]).frame
    assert read.rows() == [("3", datetime(2024, 1, 31))]


@pytest.mark.parametrize("header", ["timestamp", "seen_at", "signup"])
def test_a_zone_that_is_only_an_offset(tmp_path, header):
    times = pl.Series([1706659200_000]).cast(pl.Datetime("ms", "Poland"))
    content = pl.DataFrame({"user": 1, "item": 2, header: times}).write_ipc(None).getvalue()
    (tmp_path / "log.arrow").write_bytes(content.replace(b"Poland", b"+05:30"))
    row = read_table(tmp_path / "log.arrow", EVENT_COLUMNS).frame.row(0)
    assert row == (1, 2, datetime(2024, 1, 31))[: 2 if header == "signup" else 3]
