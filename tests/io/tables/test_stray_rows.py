from datetime import date, datetime, time

import polars as pl
import pytest
import xlsxwriter

from recsys.base.errors import InputError
from recsys.io.tables.columns import ITEM, RATING, TIMESTAMP, TITLE, USER
from recsys.io.tables.read import read_table

EVENTS = [USER, ITEM, RATING.optional(), TIMESTAMP.optional()]
ITEMS = [ITEM, TITLE]
EVENING = datetime(2024, 1, 31, 18, 30)


@pytest.fixture
def read(tmp_path):
    def rows(text, columns=EVENTS):
        (tmp_path / "data.csv").write_text(text, encoding="utf-8")
        return read_table(tmp_path / "data.csv", columns).frame.rows()

    return rows


@pytest.mark.parametrize(
    ("clean", "stray", "after", "columns"),
    [
        ("user,item\na,b\n", "user,item\n", "c,d\n", EVENTS),
        ("user,item,rating\na,b,1\n", "\ufeffuser,item,rating\n", "c,d,2\n", EVENTS),
        ("user,item,rating\n1,2,3\n", "Total,2,3\n", "", EVENTS),
        ("item,title,price\na,Hat,3\n", "Grand Total:,,3\n", ",,\n", ITEMS),
        ("item,title\n1,Hat\n", "TOTAL,1\n", "", ITEMS),
        ("item,title\n1,Hat\n", "```\n", "\n", ITEMS),
        ("```csv\n|item|title|\n", "|---|:---:|\n", "|1|Hat|\n", ITEMS),
    ],
)
def test_headers_and_totals_are_left_out_aloud(clean, stray, after, columns, read, caplog):
    assert read(clean + stray + after, columns) == read(clean + after, columns)
    assert caplog.text.count("line 3") == 1


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("item,title\n1,Hat\n2,Total\n", ITEMS),
        ("item,title\nhat,Hat\ntotal,Toothpaste\n", ITEMS),
        ("user,item\nann,1\ntotal,2\n", EVENTS),
        ("item,title\n1,Hat\n---,Dash\n", ITEMS),
        ("user,item\nann,1\nuser,2\n", EVENTS),
    ],
)
def test_data_that_only_resembles_them_stays(text, columns, read):
    assert len(read(text, columns)) == 2


def test_fences_around_a_table_without_a_header(read):
    assert read("```csv\n1,2,3\n4,5,3\n6,7,3\n```\n") == read("1,2,3\n4,5,3\n6,7,3\n")


def test_lines_keep_their_numbers_after_a_repeated_header(read):
    with pytest.raises(InputError, match="line 4"):
        read("user,item,rating\na,b,1\nuser,item,rating\nc,d,good\n")


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("date,time", "2024-01-31,18:30", EVENING),
        ("Order Time,Order Date", "6:30 PM,31/01/2024", EVENING),
        ("date,time", "2024-01-31,", datetime(2024, 1, 31)),
        ("date,time", "2024-01-31,95", datetime(2024, 1, 31)),
        ("timestamp,time", "2024-01-31 18:30:00,18:30", EVENING),
    ],
)
def test_a_clock_column_joins_its_dates(header, cells, expected, read):
    assert read(f"user,item,{header}\na,b,{cells}\n") == [("a", "b", expected)]


def test_typed_clocks_join_too_and_a_bad_one_is_named(read, tmp_path):
    frame = pl.DataFrame(
        {"user": "a", "item": "b", "date": date(2024, 1, 31), "time": time(18, 30)}
    )
    with xlsxwriter.Workbook(tmp_path / "log.xlsx") as book:
        frame.write_excel(book)
    for source in (frame, tmp_path / "log.xlsx"):
        assert read_table(source, EVENTS).frame["timestamp"].item() == EVENING
    with pytest.raises(InputError, match="line 3, column 'time': 'noon'"):
        read("user,item,date,time\na,b,2024-01-31,18:30\na,c,2024-01-31,noon\n")
