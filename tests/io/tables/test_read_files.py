import bz2
import gzip
from datetime import datetime

import polars as pl
import pytest
import xlsxwriter

from recsys.base.errors import InputError
from recsys.io.tables.columns import (
    ITEM,
    RANK,
    RATING,
    RELEVANCE,
    SCORE,
    SYSTEM,
    TIMESTAMP,
    TITLE,
    USER,
    VECTOR,
    WEIGHT,
    Column,
)
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.read import read_table

EVENTS = [USER, ITEM, RATING.optional(), WEIGHT.optional(), TIMESTAMP.optional()]
ITEMS = [ITEM, TITLE]
DAY = datetime(2024, 1, 31)


@pytest.fixture
def read(tmp_path):
    def rows(content, columns=EVENTS, **options):
        path = tmp_path / "data.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, columns, ReadOptions(**options)).frame.rows()

    return rows


@pytest.mark.parametrize(
    ("text", "columns", "expected"),
    [
        ("1::007::4::1706659200\n", EVENTS, [("1", "007", 4, DAY)]),
        ("1,2,1706659200\n", EVENTS, [("1", "2", DAY)]),
        ("1::Movie::A|B\n2::Hat, Red::C\n", ITEMS, [("1", "Movie"), ("2", "Hat, Red")]),
        ("1::Hat::A|B\n", [ITEM, Column("genres", "text")], [("1", "A|B")]),
        ("q  Q0 d 1 0.5 bm\n", [USER, ITEM, RANK, SCORE, SYSTEM], [("q", "d", 1, 0.5, "bm")]),
        ("q 0 d 0\nq 0 e 2\n", [USER, ITEM, RELEVANCE], [("q", "d", 0), ("q", "e", 2)]),
        ("user_id:token\titem_id:token\trating:float\n1\t2\t3\n", EVENTS, [("1", "2", 3)]),
        ("id,user,product\n1,a,b\n", EVENTS, [("a", "b")]),
        ("Item ID\n007\n7\n", [ITEM], [("007",), ("7",)]),
        ("user,item\n", EVENTS, []),
        ("user,item,note\n,,x\n,,\n \n,b,\n", EVENTS, [(None, None), (None, "b")]),
        ('item,title\n1,5" nail\n2,6" nail\n', ITEMS, [("1", '5" nail'), ("2", '6" nail')]),
        ('id\tname\n1\t"Weird Al" Y\n', ITEMS, [("1", '"Weird Al" Y')]),
        ('item, title\n1, "a, b",\n', ITEMS, [("1", "a, b")]),
        ("item,title\n1\xa0,e\u0301\xa0x \n", ITEMS, [("1", "é x")]),
        ("item,d0,d1,year\na,1,2,1999\nb,,,2000\n", [ITEM, VECTOR], [("a", [1, 2]), ("b", None)]),
        (",0,1,2\na,1,2,3\n", [ITEM, VECTOR], [("a", [1, 2, 3])]),
        ('{"item":7,"title":["a","b"]}\n{"item":"A"}', ITEMS, [("7", "a|b"), ("A", None)]),
        ('{"item":1,"score":NaN}\n{"item":2,"score":1}', [ITEM, SCORE], [(1, None), (2, 1)]),
        ('[{"item":1,"score":NaN},{"item":2,"score":1}]', [ITEM, SCORE], [(1, None), (2, 1)]),
        ("item,score\n1,NaN\n2,1\n", [ITEM, SCORE], [("1", None), ("2", 1)]),
        ("user,item\n1.0,1.0\n-20.0,1.10\n", EVENTS, [("1", "1.0"), ("-20", "1.10")]),
        ("user,item\n1.0,007.0\n1,7.0\n", EVENTS, [("1.0", "007.0"), ("1", "7.0")]),
        ("date\n31/12/69\n31/12/70\n", [TIMESTAMP], [(datetime(y, 12, 31),) for y in (2069, 1970)]),
        ("item;weight\na;1\xa0234,5\nb;1'000\n", [WEIGHT], [(1234.5,), (1000,)]),
        ("user,item\n1\u3000,2\n", EVENTS, [("1", "2")]),
        ('{"item":"1.0"}', [ITEM], [("1.0",)]),
        ('{"item":99999999999999999999}', [ITEM], [(99999999999999999999,)]),
    ],
)
def test_layouts(read, text, columns, expected):
    assert read(text, columns) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "data.txt: the file is empty"),
        ("who,what\n1,2\n", "no 'user' column among 'who', 'what'.*--user-column"),
        ("Rows,1\nwho,what,x\n1,2,3\n1,2,3\n", "no 'user' column"),
        ("user,track_id,artist_id\n1,2,3\n", "'track_id'.*'artist_id'.*--item-column"),
        ("user,item,item\n1,2,3\n", "columns 2 and 3"),
        ("user,item\n1,2\n1,2,3\n", "line 3 has 3 fields"),
        ('user,item\n1,"2\n3,4\n', "line 2 has a quote"),
        ('T\nuser,item,rating\n"a\nb",2,3\n\n1,2,good\n', "line 6, column 'rating': 'good'"),
        ('user,item,weight\n1,2,"1,200"\n', "line 2.*'1,200'.*--decimal-mark"),
        ("user;item;weight\n1;2;1.200\n", "--decimal-mark"),
        ("user;item;weight\n1;2;1.5\n1;2;1,5\n", "line 3.*decimal comma"),
        ("user,item,date\n1,2,01/02/2024\n", "line 2, column 'date'.*--date-order"),
        ("user,item,date\n1,2,13/01/2024\n1,2,01/13/2024\n", "line 3"),
        ("user,item,date\n1,2,2024-02-30\n", "is not a date"),
        ("user,item,date\n1,2,2024-01-31\n1,2,31-01-2024 x\n", "line 3"),
        ('{"user":1e17,"item":2}', "lost digits"),
        (b"user,item\n1,caf\xe9\n", "--encoding"),
        ('{"user":1,"item":2}\n{"user":1,\n', "line 2"),
        (gzip.compress(b"user,item\n1,2\n")[:-9], "cut short"),
        ('[{"user":1,"item":2},\n{"user":}]', "line 2 breaks"),
        ("user,item,time\n1,2,1706659200000\n1,3,1706659200\n", "line 3.*looks like seconds"),
        (bz2.compress(b"user,item\n1,2\n"), "unpack"),
        (b"PAR1 cut short", "cannot be read"),
        (b"PK\x03\x04 cut short", "damaged workbook"),
    ],
)
def test_refusals_name_place_and_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("cell", "options"),
    [
        ("2024-01-31", {}),
        ("2024-01-31T02:00:00+02:00", {}),
        ("2024-01-31 00:00:00.000 UTC", {}),
        ("1/31/24 12:00 AM", {}),
        ("31/01/2024", {}),
        ("January 31, 2024", {}),
        ("31-Jan-24", {}),
        ("20240131", {}),
        ("202401310000", {}),
        ("45322", {}),
        ("45321.99999999999", {}),
        ("1706659200.0", {}),
        ("1706659200000", {}),
        ("1706659200000000000", {}),
        ("1706659200000", {"time_unit": "ms"}),
    ],
)
def test_times(read, cell, options):
    assert read(f"item\ttime\na\t{cell}\nb\tNA\n", [TIMESTAMP], **options) == [(DAY,), (None,)]


def test_a_short_year_among_iso_dates(read):
    text = "date\n2024-01-31\n31-01-24\n"
    assert read(text, [TIMESTAMP], date_order="day-first") == [(DAY,), (DAY,)]
    with pytest.raises(InputError, match="year first"):
        read(text, [TIMESTAMP])


def test_small_numbers_keep_their_order(read):
    first, second, third = read("time\n1\n2.5\n10\n", [TIMESTAMP])
    assert first < second < third


def test_options_settle_what_is_open(read):
    text = "weight\tdate\n1,200\t01/02/2024\n"
    columns = [WEIGHT, TIMESTAMP]
    european = read(text, columns, decimal_mark="comma", date_order="day-first")
    american = read(text, columns, decimal_mark="point", date_order="month-first")
    assert european == [(1.2, datetime(2024, 2, 1))]
    assert american == [(1200, datetime(2024, 1, 2))]


def test_positions_describe_the_events_and_not_the_catalogue(read):
    options = {"user_column": 2, "item_column": 3, "rating_column": "none"}
    assert read("9,a,b\n", **options) == [("a", "b")]
    assert read("1,Hat\n", ITEMS, **options) == [("1", "Hat")]
    assert read("ann,hat\n", headerless=True) == [("ann", "hat")]


def test_irregularities_after_the_head_are_noticed(read):
    start = "user,item,rating\n" + "1,2,3\n" * 50_000
    assert read(start + "007,85123A, 4 \n")[-1] == ("007", "85123A", 4)
    assert read(start + "007 ,'=A1,4\n")[-1] == ("007", "=A1", 4)
    with pytest.raises(InputError, match="line 50002"):
        read(start + "1,2,3,4\n")
    with pytest.raises(InputError, match="--encoding"):
        read(start.encode() + b"1,\xe9,3\n")


def test_a_file_name_is_not_a_pattern(tmp_path):
    (tmp_path / "r1.csv").write_text("item\nwrong\n")
    (tmp_path / "r[1].csv").write_text("item\nright\n")
    assert read_table(tmp_path / "r[1].csv", [ITEM]).frame.item() == "right"


def test_partitioned_parquet_folder(tmp_path):
    for user in ("007", "7"):
        (tmp_path / f"user={user}").mkdir()
        pl.DataFrame({"item": [1]}).write_parquet(tmp_path / f"user={user}" / "part.parquet")
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "user=7" / "_unfinished.parquet").touch()
    assert read_table(tmp_path, EVENTS).frame.rows() == [("007", 1), ("7", 1)]


@pytest.mark.parametrize("inner", ["", "day=1"])
def test_folders_above_are_no_partitions(inner, tmp_path):
    (folder := tmp_path / "rank=64" / "pool" / inner).mkdir(parents=True)
    pl.DataFrame({"item": [1]}).write_parquet(folder / "part.parquet")
    assert read_table(tmp_path / "rank=64" / "pool", [ITEM, RANK.optional()]).frame.rows() == [(1,)]


def test_workbook_sheets_ids_and_precision(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Notes").write("A1", "Read me")
        book.add_worksheet("Items").write_column("A1", ["item", "007", 7, "A7"])
        scores = book.add_worksheet("Scores")
        scores.write_row("B3", ["item", "score"])
        scores.write_row("B4", [1, 1e-12])
    assert read_table(path, [ITEM, SCORE]).frame.rows() == [("1", 1e-12)]
    items = read_table(path, [ITEM], ReadOptions(sheet="Items")).frame
    assert items["item"].to_list() == ["007", "7", "A7"]
    with pytest.raises(InputError, match="--sheet"):
        read_table(path, [ITEM])
