import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import recsys as rs
from recsys.cli.main import main

ITEMS = """movieId,title,genres
007,Space Opera,Sci-Fi|Action
7,Space Wars [bold],Sci-Fi|Action
8,Paris Wedding,Romance|Comedy
9,My Wedding,
10,???,
"""
EMBED = "embed items.csv --text title --text genres"


@pytest.fixture(autouse=True)
def items(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("items.csv").write_text(ITEMS)


def slatewise(line):
    return main(line.split())


@pytest.mark.parametrize("out", ["v.parquet", "v.csv"])
def test_embed_then_search(capsys, out):
    assert slatewise(f"{EMBED} --method sif --out {out}") == 0
    assert "1 of 5" in capsys.readouterr().err
    assert rs.Embeddings.load(out).has_vector.tolist() == [True] * 4 + [False]
    assert slatewise(f"neighbours {out} --query romance -k 1 --json") == 0
    assert json.loads(capsys.readouterr().out)["neighbours"][0]["title"] == "Paris Wedding"
    assert slatewise(f"neighbours {out} --item 007 -k 1") == 0
    assert "Space Wars [bold]" in capsys.readouterr().out


def test_a_new_item_lands_in_the_same_space():
    Path("new.csv").write_text("item,title\nnew,My Wedding\n")
    slatewise(f"{EMBED} --out v.parquet")
    assert slatewise("embed new.csv --text title --like v.parquet --out new.parquet") == 0
    old, new = rs.Embeddings.load("v.parquet"), rs.Embeddings.load("new.parquet")
    assert old.provenance == new.provenance
    np.testing.assert_array_equal(new.vectors[0], old.vectors[3])


def test_titles_for_vectors_from_elsewhere(capsys):
    np.save("v.npy", np.arange(20.0).reshape(10, 2))
    assert slatewise("neighbours v.npy --item 9 -k 1") == 0
    assert slatewise("neighbours v.npy --item 9 -k 1 --items items.csv") == 0
    assert "Paris Wedding" in capsys.readouterr().out
    assert slatewise("neighbours v.npy --query space") == 2
    assert "slatewise embed" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_another_files_encoder_is_refused(capsys, kind):
    slatewise(f"{EMBED} --out v.{kind}")
    slatewise(f"embed items.csv --text genres --out w.{kind}")
    shutil.copy(f"w.{kind}", f"v.{kind}")
    assert slatewise(f"neighbours v.{kind} --query space") == 2
    assert "did not make" in capsys.readouterr().err


@pytest.mark.parametrize(
    "flags", ["--out items.csv", "--text plot --out v.csv", "--words no.txt --out v.csv"]
)
def test_bad_input_writes_nothing(flags):
    assert slatewise(f"{EMBED} {flags}") == 2
    assert [path.name for path in Path().iterdir()] == ["items.csv"]
    assert Path("items.csv").read_text() == ITEMS
