"""What the first release stored opens whole, and gives what it gave then."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import recsys as rs
from recsys.cli.main import main

STORED = Path(__file__).parents[1] / "fixtures" / "format1"
RUN = STORED / "run"
POOL, TRAIN = RUN / "candidates.parquet", RUN / "train.parquet"
EXPECTED = json.loads((STORED / "expected.json").read_bytes())


def by_user(frame):
    rows = frame.sort("rank").group_by("user", maintain_order=True).agg("item").rows()
    return {str(user): list(map(str, slate)) for user, slate in rows}


@pytest.fixture(scope="module")
def space():
    return rs.Embeddings.load(RUN / "embeddings.parquet")


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_tuned_reranker_gives_the_same_slates(space, saved_again, tmp_path):
    tuned = rs.Tuned.load(RUN)
    if saved_again:
        tuned.save(tmp_path)
        tuned = rs.Tuned.load(tmp_path)
    assert by_user(tuned.rerank(POOL, space, history=TRAIN).to_frame()) == EXPECTED["slates"]
    short = tuned.rerank(POOL, space, k=5, history=TRAIN)
    assert by_user(short.to_frame()) == EXPECTED["slates_of_5"]


def test_a_refit_gives_the_same_slates(space):
    tuned = rs.Tuned.load(RUN).refit(POOL, space, history=TRAIN)
    found = by_user(tuned.rerank(POOL, space, history=TRAIN).to_frame())
    assert found == EXPECTED["slates_after_refit"]


def test_the_command_gives_the_folders_own_slates(tmp_path):
    inputs = ["--events", TRAIN, "--embeddings", RUN / "embeddings.parquet", "--tuned", RUN]
    assert main(["rerank", *map(str, [POOL, *inputs, "--out", tmp_path / "slates.parquet"])]) == 0
    stored = pl.read_parquet(RUN / "slates.parquet").filter(system="tuned")
    assert by_user(pl.read_parquet(tmp_path / "slates.parquet")) == by_user(stored)


def test_the_tables_reproduce_the_summary(space):
    slates = pl.read_parquet(RUN / "slates.parquet").filter(system="tuned")
    found = rs.evaluate(
        {"tuned": slates}, truth=RUN / "truth.parquet", history=TRAIN, embeddings=space
    )
    stored = json.loads((RUN / "summary.json").read_bytes())["systems"]["tuned"]
    for metric in ("recall", "ndcg", "ild", "coverage", "novelty"):
        assert found["tuned"][metric] == pytest.approx(stored[metric])


def test_the_page_is_drawn_again(tmp_path):
    folder = shutil.copytree(RUN, tmp_path / "run")
    assert main(["report", str(folder)]) == 0
    assert "Space Saga" in (folder / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("file", "texts", "vectors"),
    [("run/text.parquet.encoder.npz", "texts", "usif"), ("sif.npz", "sif_texts", "sif")],
)
def test_an_encoder_gives_the_same_vectors(file, texts, vectors):
    found = rs.USIF.load(STORED / file).transform(EXPECTED[texts])
    np.testing.assert_allclose(found, EXPECTED[vectors], atol=1e-6)


def test_an_encoder_still_belongs_to_its_vectors(capsys):
    assert main(["neighbours", str(RUN / "text.parquet"), "--query", "space saga", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["neighbours"][0]["title"].startswith("Space Saga")


def test_a_stream_gives_the_same_densities_and_takes_more(space):
    stream = rs.DensityStream.load(STORED / "stream.parquet")
    expected = [(group, n, pytest.approx(density)) for group, n, density in EXPECTED["densities"]]
    assert stream.to_frame().rows() == expected
    stream.add(["g0"] * len(space), space)
    assert stream.to_frame()["n"].sum() == 2 * len(space)
