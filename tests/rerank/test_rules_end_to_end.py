"""Every rule at once, through run, tune, rerank, streaming and single requests."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import recsys as rs
from recsys.cli.main import main
from tests.helpers import as_dict

ITEM = np.arange(150)
BRAND, SUPPLIER = ITEM % 11, np.array(["small", "local", *["large"] * 5])[ITEM % 7]
FLAGS = [
    *("--max-per", "brand=2", "--apart", "brand=3", "--at-least", "supplier=small:2@5"),
    *("--exposure-share", "supplier=local:0.25", "--pin", "3=9", "--block", "4"),
    *("--value", "margin", "--items", "items.csv", "--events", "events.csv"),
]
QUICK = ["--method", "density", "--trials", "4", "--maximize", "ild", "--keep", "0.5"]


def slatewise(*arguments):
    assert main(list(arguments)) == 0


@pytest.fixture(scope="module")
def folder(log, tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("rules"), np.random.default_rng(0)
    items = {"item": ITEM, "brand": BRAND, "supplier": SUPPLIER, "margin": rng.lognormal(size=150)}
    pl.DataFrame(items).write_csv(folder / "items.csv")
    early = pl.col("timestamp") < pl.col("timestamp").quantile(0.8)
    log.filter(early).write_csv(folder / "events.csv")
    log.filter(~early).write_csv(folder / "truth.csv")
    user, item = np.indices((200, 150)).reshape(2, -1)
    scores = np.log1p(np.bincount(log["item"], minlength=150))[item] + rng.normal(size=len(item))
    pl.DataFrame({"user": user, "item": item, "score": scores}).write_parquet(
        folder / "pool.parquet"
    )
    np.save(folder / "items.npy", rng.normal(0.3, 1, (150, 8)))
    return folder


@pytest.fixture(autouse=True)
def inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


def checked(file):
    table = pl.read_parquet(file).sort("user", "rank")
    slates = table["item"].cast(int).to_numpy().reshape(-1, 10)
    brands, suppliers = BRAND[slates], SUPPLIER[slates]
    assert len(slates) > 150
    assert (slates[:, 2] == 9).all()
    assert (slates != 4).all()
    assert max(np.bincount(own).max() for own in brands) <= 2
    assert all((brands[:, gap:] != brands[:, :-gap]).all() for gap in (1, 2))
    assert ((suppliers[:, :5] == "small").sum(axis=1) >= 2).all()
    return table, np.mean(suppliers == "local")


def test_a_run_tops_up_its_pools_and_reports_each_rules_cost():
    quick = ["--source", "als", "--als-trials", "1", "--als", "factors=8", "--pool", "30", *QUICK]
    slatewise("run", *FLAGS, *quick, "--provider", "brand", "--out", "run")
    assert checked("run/recommendations.parquet")[1] == pytest.approx(0.25, abs=0.005)
    page = Path("run/report.html").read_text(encoding="utf-8").lower()
    assert "items of one brand 3 ranks apart" in page
    assert "25% of all slots for supplier=local" in page


@pytest.mark.parametrize("method", ["density", "msd", "ssd"])
def test_rerank_keeps_them_whole_and_streamed(method):
    given = ["rerank", "pool.parquet", *FLAGS, "--embeddings", "items.npy", "--method", method]
    slatewise(*given, "--out", f"{method}.parquet")
    slatewise(*given, "--out", f"{method}-parts.parquet", "--part-rows", "4000")
    whole, share = checked(f"{method}.parquet")
    assert share == pytest.approx(0.25, abs=0.005)
    assert_frame_equal(checked(f"{method}-parts.parquet")[0], whole)


def test_a_tuned_reranker_keeps_them_in_batches_and_for_one_request():
    given = ["pool.parquet", "--embeddings", "items.npy"]
    slatewise("tune", *given, "--truth", "truth.csv", *FLAGS, *QUICK, "--out", "tuned")
    given += ["--tuned", "tuned", "--events", "events.csv"]
    slatewise("rerank", *given, "--out", "whole.parquet")
    slatewise("rerank", *given, "--out", "parts.parquet", "--part-rows", "4000")
    whole, share = checked("whole.parquet")
    assert share == pytest.approx(0.25, abs=0.03)  # It was priced on a hundred users.
    assert_frame_equal(checked("parts.parquet")[0], whole)

    tuned, space = rs.Tuned.load("tuned"), rs.Embeddings(np.load("items.npy"))
    pools, past = pl.read_parquet("pool.parquet"), pl.read_csv("events.csv").sort("timestamp")
    for user, slate in list(as_dict(whole).items())[:25]:
        pool, liked = pools.filter(user=user), past.filter(user=user)["item"]
        assert tuned.rerank_one(pool["item"], pool["score"], space, liked) == slate
