"""Files as Spark, Hive, BigQuery and pandas write them."""

import json

import numpy as np
import polars as pl
import pytest
from arro3.core import Array, DataType, Table
from arro3.io import write_ipc, write_parquet

import recsys as rs
from recsys.cli.main import main
from recsys.io.formats import lines
from recsys.io.tables.columns import ITEM, TIMESTAMP, TITLE, USER, WEIGHT, Column
from recsys.io.tables.read import read_table

EVENTS = pl.DataFrame({"user": [1, 2], "item": ["a", "b"]})
PART = "part-00000-fff1787a-bbb6-4c1c-91c1-ad8a5d0f4d63.snappy.parquet"
LOGS = {
    "Delta Lake": "_delta_log/00000000000000000000.json",
    "Iceberg": "metadata/00001-0c9f.metadata.json",
    "Hudi": ".hoodie/hoodie.properties",
}


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    content.write_parquet(path) if isinstance(content, pl.DataFrame) else path.write_text(content)
    return path


def rows(source, *columns):
    return read_table(source, (USER, ITEM, *columns)).frame.rows()


@pytest.mark.parametrize("kind", LOGS)
@pytest.mark.parametrize("named", ["", "table", "table/data/day=1", f"table/data/day=1/{PART}"])
def test_tables_that_keep_deleted_rows_are_refused(kind, named, tmp_path):
    put(tmp_path / "table/data/day=1" / PART, EVENTS)
    put(tmp_path / "table" / LOGS[kind], "{}")
    with pytest.raises(rs.InputError, match=f"{kind} table.*Export the current rows"):
        rows(tmp_path / named)
    assert rows(put(tmp_path / "export" / PART, EVENTS[1]).parent) == [(2, "b")]


def test_every_part_is_read_whatever_its_name_and_columns(tmp_path, caplog):
    put(tmp_path / "log/000000_0", EVENTS.cast({"user": pl.Int32}))
    put(tmp_path / "log/a.parquet", EVENTS.select("item", "user", weight=2))
    put(tmp_path / "log/day=2/b.parq", EVENTS.with_columns(weight=0.5))
    put(tmp_path / "elsewhere/c.parquet", EVENTS.with_columns(weight=3))
    (tmp_path / "log/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "log/latest").symlink_to(tmp_path / "log/day=2")
    (tmp_path / "log/round").symlink_to(tmp_path / "log")
    put(tmp_path / "log/_temporary/d.parquet", EVENTS)
    put(tmp_path / "log/_SUCCESS", "")
    put(tmp_path / "log/README.md", "notes")
    expected = [(*row, weight) for weight in (None, 2, 0.5, 3) for row in EVENTS.rows()]
    assert rows(tmp_path / "log", WEIGHT.optional()) == expected
    assert "left out, such as README.md" in caplog.text


def test_a_folder_is_read_anew_when_a_part_changes(tmp_path):
    assert len(rows(put(tmp_path / "a.parquet", EVENTS).parent)) == 2
    put(tmp_path / "a.parquet", EVENTS.with_columns(weight=2).head(1))
    assert rows(tmp_path, WEIGHT) == [(1, "a", 2)]


@pytest.mark.parametrize("name", ["000001_0", "part-00001.csv"])
def test_a_part_that_is_not_parquet_is_not_passed_over(name, tmp_path):
    put(tmp_path / "000000_0", EVENTS)
    put(tmp_path / name, "user,item\n3,c\n")
    with pytest.raises(rs.InputError, match=f"its part {name}"):
        rows(tmp_path)


@pytest.mark.parametrize("write", [write_parquet, write_ipc])
def test_a_zone_with_half_an_hour(write, tmp_path):
    utc = pl.Series([1_706_675_400_000_000] * 2)
    times = Array.from_arrow(utc).cast(DataType.timestamp("us", tz="+05:30"))
    write(Table.from_arrow(EVENTS).append_column("timestamp", times), tmp_path / "log")
    assert rows(tmp_path / "log") == EVENTS.rows()
    same = EVENTS.with_columns(timestamp=utc.cast(pl.Datetime("us")))
    assert rows(tmp_path / "log", TIMESTAMP) == rows(same, TIMESTAMP)


def test_an_unused_column_of_a_type_that_polars_lacks(tmp_path):
    wide = Array.from_arrow(pl.Series([1, 2])).cast(DataType.decimal256(76, 38))
    write_parquet(Table.from_arrow(EVENTS).append_column("tax", wide), tmp_path / "log")
    assert rs.ItemLists.from_frame(tmp_path / "log").to_frame()["user", "item"].equals(EVENTS)
    with pytest.raises(rs.InputError, match="cannot be read"):
        rows(tmp_path / "log", Column("tax", "number"))


def spark(values, indices=None):
    sparse = indices is not None
    return {"type": 1 - sparse, "size": 3 if sparse else None, "indices": indices, "values": values}


WRAPPED = {
    "dense": [spark([3.0, 0.0, 4.0]), None, spark([0.0, 2.0, 0.0]), spark([0.0] * 3)],
    "sparse": [spark([3.0, 4.0], [0, 2]), None, spark([0.0, 2.0, 0.0]), spark([], [])],
    "bigquery": [
        {"list": [{"element": number} for number in vector]}
        for vector in ([3.0, 0.0, 4.0], [], [0.0, 2.0, 0.0], [0.0] * 3)
    ],
}


@pytest.mark.parametrize("kind", WRAPPED)
@pytest.mark.parametrize("form", ["frame", "parquet", "jsonl"])
def test_wrapped_vectors(kind, form, tmp_path):
    source = frame = pl.DataFrame({"id": list("abcd"), "embedding": WRAPPED[kind]})
    if form == "parquet":
        source = put(tmp_path / "vectors" / PART, frame).parent
    if form == "jsonl":
        source = put(tmp_path / "vectors.jsonl", "\n".join(map(json.dumps, frame.to_dicts())))
    expected = [[0.6, 0, 0.8], [0, 0, 0], [0, 1, 0], [0, 0, 0]]
    np.testing.assert_allclose(rs.Embeddings.load(source).vectors, expected)


@pytest.mark.parametrize("vector", [spark([1.0], [3]), spark([1.0], [-1]), spark([1.0], [0, 1])])
def test_sparse_vectors_that_do_not_fit(vector):
    with pytest.raises(rs.InputError, match="do not all fit"):
        rs.Embeddings.load(pl.DataFrame({"item": ["a"], "vector": [vector]}))


@pytest.mark.parametrize("before", [0, 30_000])
@pytest.mark.parametrize(
    ("fields", "titles"),
    [
        (
            [r'"The \"Best\", Vol. 1"', r'"12\""', r"C:\new"],
            ['The "Best", Vol. 1', '12"', r"C:\new"],
        ),
        ([r'"\"a\",\"b\""', r'"x\\y, z\\"'], ['"a","b"', "x\\y, z\\"]),
        ([r'"C:\dir\"', r'"\\host\"', '"a ""b"""'], ["C:\\dir\\", "\\\\host\\", 'a "b"']),
        ([r'"{""a"": ""\""x\""""}"', r'"a,b\\"'], [r'{"a": "\"x\""}', r"a,b\\"]),
    ],
    ids=["spark", "spark's backslash", "standard paths", "standard JSON"],
)
def test_quotes_by_sparks_rule_and_by_the_standard(fields, titles, before, tmp_path):
    lines = ["item,title,year", *["0,plain,1999"] * before, *(f"1,{at},1999" for at in fields)]
    found = read_table(put(tmp_path / "items.csv", "\n".join(lines)), (ITEM, TITLE)).frame
    assert found["title"][before:].to_list() == titles


def test_ids_saved_as_objects_get_advice_that_works(tmp_path):
    ids, vectors = np.array(["a", "b"], object), np.eye(2)
    np.savez(tmp_path / "space.npz", ids=ids, vectors=vectors)
    with pytest.raises(rs.InputError, match="save it as ids=") as refusal:
        rs.Embeddings.load(tmp_path / "space.npz")
    advised = eval(str(refusal.value).partition("save it as ids=")[2], {"np": np, "ids": ids})
    np.savez(tmp_path / "space.npz", ids=advised, vectors=vectors)
    assert rs.Embeddings.load(tmp_path / "space.npz").ids.values.to_list() == ["a", "b"]


@pytest.mark.parametrize("header", ["", "3 2\n"])
@pytest.mark.parametrize("blank", [" ", "  ", "\t "])
@pytest.mark.parametrize("at", [0, 1, 2])
def test_a_blank_word_is_skipped(header, blank, at, tmp_path):
    lines = ["red 1 2 \n", "7 3 4 \n"]
    lines.insert(at, f"{blank}0.5 0.25 \n")
    words = rs.load_words(put(tmp_path / "words.vec", header + "".join(lines)))
    assert words.vocabulary.to_list() == ["red", "7"]
    assert words.vectors[words.rows].tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("name", ["*", "^g.*$"])
@pytest.mark.parametrize("out", ["out.parquet", "out.csv", "out.jsonl"])
def test_columns_named_like_patterns_are_plain_names(name, out, tmp_path):
    from recsys.io.formats.write import write_table

    frame = pl.DataFrame({"item": ["a", "b"], name: ["red hat", "blue cap"], "genre": ["x", "y"]})
    write_table(frame, tmp_path / out)
    assert read_table(tmp_path / out, [Column(name, "text")]).frame.rows() == [
        ("red hat",),
        ("blue cap",),
    ]
    assert (
        main(["embed", str(tmp_path / out), "--text", name, "--out", str(tmp_path / "v.parquet")])
        == 0
    )
    assert pl.read_parquet(tmp_path / "v.parquet")["title"].to_list() == ["red hat", "blue cap"]


@pytest.mark.parametrize("header", ["features", "ml_generate_embedding_result"])
def test_vectors_under_any_header(header, tmp_path):
    frame = pl.DataFrame({"id": [7, 8], "tags": [[1, 2], [3, 4]], header: [[0.0, 2.0], [3.0, 0.0]]})
    space = rs.Embeddings.load(put(tmp_path / "factors.parquet", frame))
    assert space.vectors.tolist() == [[0, 1], [1, 0]]


def scored(truth, **options):
    slates = pl.DataFrame({"user": [0], "item": [0]})
    return rs.evaluate({"ours": slates}, truth=truth, metrics=["recall"], **options)["ours"]


LOG = pl.select(user=pl.int_range(60_000) // 2, item=pl.int_range(60_000) % 2)
SIZES = pytest.mark.parametrize("size", [{}, {"part_rows": 9_000}], ids=["whole", "streamed"])


@SIZES
def test_a_large_table_that_keeps_deleted_rows_is_refused(size, tmp_path):
    put(tmp_path / "table" / PART, LOG)
    put(tmp_path / "table" / LOGS["Delta Lake"], "{}")
    with pytest.raises(rs.InputError, match="Delta Lake table"):
        scored(tmp_path / "table", **size)


@SIZES
def test_a_column_that_only_later_parts_have_is_asked_about(size, tmp_path):
    put(tmp_path / "log/a.parquet", LOG[2:])
    put(tmp_path / "log/b.parquet", LOG[:2].with_columns(coupon=pl.lit("A1")))
    assert scored(tmp_path / "log", **size)["recall"] == pytest.approx(0.5 / 30_000)
    put(tmp_path / "log/b.parquet", LOG[:2].with_columns(label=1 - pl.col("item")))
    with pytest.raises(rs.InputError, match=r"empty in the first rows.*--relevance-column label"):
        scored(tmp_path / "log", **size)
    assert scored(tmp_path / "log", relevance_column="label", **size)["recall"] == 1


def test_a_key_that_only_later_records_have_is_not_lost_when_streamed(tmp_path):
    text = (
        LOG[2:].write_ndjson() + LOG[:2].with_columns(rating=5 - pl.col("item") * 4).write_ndjson()
    )
    with pytest.raises(rs.InputError, match="missing from the first records"):
        scored(put(tmp_path / "log.jsonl", text), part_rows=9_000)
    path = put(tmp_path / "log.jsonl", text.replace("}", ',"rating":null}', 1))
    assert scored(path, part_rows=9_000)["recall"] == pytest.approx(1 / 30_000)


def test_a_line_past_the_limit_is_refused_when_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "LONGEST_LINE", 1_000)
    with (tmp_path / "long").open("w+b") as file:
        file.write(b"1,2\n" + b"x" * 5_000)
        file.seek(0)
        assert lines.read_line(file) == b"1,2\n"
        with pytest.raises(rs.InputError, match="longer than the limit"):
            lines.read_line(file)
        assert file.tell() < 1_100
