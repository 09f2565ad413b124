"""Embedding a file part by part, here or on a real cluster, gives what memory gives."""

import os
import signal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import recsys as rs
from recsys.batches import chunks
from recsys.cli.main import main
from recsys.io.loading.catalogue import read_catalogue
from recsys.text import encoder, files
from recsys.text.catalogue import fit_encoder, item_texts
from recsys.text.options import TextOptions
from tests.batches import test_cluster

client = test_cluster.client

RNG = np.random.default_rng(0)
VOCABULARY = [a + b for a in "abcdef" for b in "uvwxyz"]
ITEMS = pl.DataFrame(
    {
        "item_id": RNG.permutation(100),
        "name": ["?", *(" ".join(RNG.choice(VOCABULARY, 4)) for _ in range(69)), *[None] * 30],
        "tags": [[], *(RNG.choice(VOCABULARY, 2).tolist() for _ in range(98)), None],
    }
)
TEXT = ("name", "tags")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Samples are so small that they skip items, and start at a new place in each part."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(encoder, "_MOST_FITTED", 40)
    monkeypatch.setattr(encoder, "_MOST_LEARNED_FROM", 45)
    ITEMS.write_parquet("items.parquet")
    rows = (" ".join([word, *map(str, RNG.normal(size=70))]) for word in VOCABULARY)
    (tmp_path / "words.txt").write_text("\n".join(rows))


def in_memory(source, words=None):
    catalogue = read_catalogue(source, TEXT)
    texts = item_texts(catalogue, TEXT)
    space = fit_encoder(texts, TextOptions(words=words)).embed(texts, catalogue.ids)
    return space.to_frame().with_columns(title=catalogue.fields["title"]), space.provenance


def assert_written(expected, path="out.parquet"):
    assert_frame_equal(pl.read_parquet(path), expected[0], check_exact=True)
    assert rs.Embeddings.load(path).provenance == expected[1]
    assert rs.USIF.load(f"{path}.encoder.npz").provenance == expected[1]


@pytest.mark.parametrize("words", [None, "words.txt"])
def test_workers_read_and_write_and_the_driver_does_neither(client, monkeypatch, capsys, words):
    expected = in_memory("items.parquet", words)
    line = "embed items.parquet --text name --text tags --out out.parquet --part-rows 17"
    line += f" --scheduler {client.scheduler.address}" + (f" --words {words}" if words else "")
    with monkeypatch.context() as in_driver:
        in_driver.delattr(files, "read_catalogue")
        in_driver.delattr(chunks, "table_of")
        in_driver.delattr(encoder.TextEncoder, "embed_quietly")
        assert main(line.split()) == 0
    assert "2 of 100 texts" in capsys.readouterr().err
    assert_written(expected)
    assert not list(Path().glob(".*"))


def test_a_worker_killed_mid_run(client, monkeypatch):
    def fatal(parts, label):
        yield from parts[:5]
        os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
        yield from parts[5:]

    monkeypatch.setattr(files, "track", fatal)
    rs.embed_file("items.parquet", text=TEXT, out="out.parquet", scheduler=client, part_rows=9)
    assert_written(in_memory("items.parquet"))


@pytest.mark.parametrize(
    "ids",
    [pl.col("item_id"), pl.col("item_id") % 90, pl.col("item_id").replace(5, None)],
    ids=["distinct", "repeated", "missing"],
)
def test_a_folder_of_parts(tmp_path, ids):
    (tmp_path / "items").mkdir()
    for at, part in enumerate((items := ITEMS.with_columns(ids)).iter_slices(40)):
        part.write_parquet(f"items/{at}.parquet")
    expected = in_memory(items)
    assert rs.embed_file("items", text=TEXT, out="out.parquet", part_rows=17) == len(expected[0])
    assert_written(expected)


def test_a_frame_and_then_the_same_encoder_again():
    rs.embed_file(ITEMS, text=TEXT, out="out.parquet", part_rows=17)
    rs.embed_file("items.parquet", text=TEXT, like="out.parquet", out="again.parquet")
    assert_written(in_memory(ITEMS), "again.parquet")


@pytest.mark.parametrize(
    ("items", "settings", "message"),
    [
        (ITEMS.clear(), {}, "no items"),
        (ITEMS, {"text": "plot"}, "no 'plot' column"),
        (ITEMS, {"text": ()}, "at least one column"),
        (ITEMS, {"text": "item"}, "the id column"),
        (ITEMS, {"like": "items.parquet"}, "needs items.parquet.encoder.npz"),
        (ITEMS, {"like": "items.parquet", "language": "en"}, "leave those out"),
    ],
)
def test_bad_input_leaves_nothing(tmp_path, items, settings, message):
    items.write_parquet("items.parquet")
    with pytest.raises(rs.InputError, match=message):
        rs.embed_file("items.parquet", out="out.parquet", **{"text": TEXT} | settings)
    assert {path.name for path in tmp_path.iterdir()} == {"items.parquet", "words.txt"}
