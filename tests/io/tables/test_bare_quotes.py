import polars as pl
import pytest

from recsys.io.tables.columns import ITEM, TITLE
from recsys.io.tables.read import read_table


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "rows",
    [
        [("1", '"Weird Al', "x"), ("2", "Plain", "x"), ("3", 'Mix 12"', "x"), ("4", "Last", "x")],
        [("1", '"Weird Al', "x"), ("2", "Plain", 'x"'), ("3", "Last", "x")],
        [("1", '"Weird Al', 'x"'), ("2", "Last", "x")],
    ],
)
def test_bare_quotes_in_a_tsv_join_nothing(rows, end, encoding, tmp_path):
    lines = ["\t".join(row) + end for row in [("item", "title", "note"), *rows]]
    (tmp_path / "items.tsv").write_bytes("".join(lines).encode(encoding))
    found = read_table(tmp_path / "items.tsv", [ITEM, TITLE]).frame
    assert found.rows() == [row[:2] for row in rows]


@pytest.mark.parametrize("title", ["two\nlines", "a\ttab", "a\ttab\nand\ta line", 'Mix 12"'])
def test_a_quoted_tsv_keeps_its_tabs_and_line_ends(title, tmp_path):
    frame = pl.DataFrame({"item": ["1", "2"], "title": [title, "Last"]})
    frame.write_csv(tmp_path / "items.tsv", separator="\t")
    assert read_table(tmp_path / "items.tsv", [ITEM, TITLE]).frame.equals(frame)
