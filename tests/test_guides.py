"""The guides' code blocks, run in order on small generated files."""

import re
import shlex
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from recsys.cli.main import main
from recsys.experiment.config import load_config
from recsys.experiment.own_model import tune
from recsys.experiment.pipeline import run

DOCS = Path(__file__).parents[1] / "docs"


@pytest.fixture(autouse=True)
def small_budgets(tmp_path, monkeypatch, quick):
    def quickly(kind, path, **settings):
        cuts = {key: quick[key] for key in ("als", "als_trials", "pool", "method", "trials")}
        cuts = {key: value for key, value in cuts.items() if key in kind.model_fields}
        return load_config(kind, path, **cuts | settings)

    for module in (run, tune):
        monkeypatch.setattr(module, "load_config", quickly)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("mine", None)


def follow(guide):
    """Returns the Python blocks' names. A block that starts with `# NAME.py` is also saved."""
    names = {"__name__": "guide"}
    text = (DOCS / f"guide-{guide}.md").read_text(encoding="utf-8")
    for language, code in re.findall(r"```(\w*)\n(.*?)```", text, re.DOTALL):
        if language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                program, *arguments = shlex.split(line)
                assert (program, main(arguments)) == ("slatewise", 0), line
        else:
            if file := re.match(r"# (\w+\.py)\n", code):
                Path(file[1]).write_text(code, encoding="utf-8")
            exec(code, names)
    return names


def write_model(folder, events, items, seed):
    """A stand-in model, which scores items by their nearness to the user's."""
    folder.mkdir(exist_ok=True)
    vectors = np.random.default_rng(seed).normal(size=(items, 8))
    vectors[:, :6] += 2 * np.eye(6)[np.arange(items) % 6]
    tastes = np.zeros((events["user"].max() + 1, 8))
    np.add.at(tastes, events["user"].to_numpy(), vectors[events["item"].to_numpy()])
    scores = tastes @ vectors.T
    user, item = np.indices(scores.shape).reshape(2, -1)
    candidates = pl.DataFrame({"user": user, "item": item, "score": scores.ravel()})
    candidates.write_parquet(folder / "candidates.parquet")
    events.write_parquet(folder / "events.parquet")
    np.save(folder / "items.npy", vectors)
    return candidates


def test_own_model(log, capsys, quick, monkeypatch):
    monkeypatch.setitem(quick, "trials", 24)  # Enough for one to be bolder than the best.
    early = pl.col("timestamp") < pl.col("timestamp").quantile(0.7)
    write_model(Path(), log.filter(early, pl.col("user") < 180), 150, seed=0)
    log.filter(~early).write_parquet("held_out.parquet")
    candidates = write_model(Path("tonight"), log, 170, seed=1)
    number = np.arange(170)
    items = {"item": number, "brand": number % 12, "margin": 1 + number % 5}
    supplier = np.where(number % 7, "large", "small")
    pl.DataFrame(items | {"supplier": supplier}).write_csv("items.csv")

    handle = follow("own-model")["handle"]

    assert "Lists with truth but no candidates" in capsys.readouterr().err
    slates = pl.read_parquet("slates.parquet")
    assert slates.group_by("user", pl.col("item") % 12).len()["len"].max() == 2
    assert slates["item"].max() >= 150
    assert (slates["item"] % 7 == 0).mean() >= 0.195
    assert len(slates.join(log, on=["user", "item"]))
    for user in range(10):
        pool, past = candidates.filter(user=user), log.filter(user=user).sort("timestamp")
        request = pool["item"], pool["score"], past["item"], past["timestamp"]
        assert (first := handle(*request)) == slates.filter(user=user)["item"].to_list()
        assert len({*first, *handle(*request, shown=first)}) == 20


def test_own_reranker(log):
    for shift, file in enumerate(("ratings.csv", "user_artists.dat", "orders.csv")):
        log[shift * 100 :].write_csv(file)

    names = follow("own-reranker")

    assert names["table"].filter(method="fading")["p_adjusted"].count() == 3 * 2
    assert "fading" in Path("results/summary.json").read_text(encoding="utf-8")
    contract = names["TestFading"]()
    for check in (name for name in dir(contract) if name.startswith("test_")):
        getattr(contract, check)()


@pytest.mark.parametrize(("tool", "block"), [("rectools", 0), ("implicit", 1)])
def test_other_tools(log, tool, block):
    pytest.importorskip(tool)
    table = log.select(
        user_id="user", item_id="item", weight=1, datetime=pl.from_epoch("timestamp")
    )
    early = pl.col("datetime") < pl.col("datetime").median()
    table.filter(early).write_csv("train.csv")
    table.filter(~early).write_csv("test.csv")
    text, names = (DOCS / "guide-other-tools.md").read_text(encoding="utf-8"), {}

    exec(re.findall(r"```python\n(.*?)```", text, re.DOTALL)[block], names)

    scores = names["result"].evaluation
    assert scores["base"]["ndcg"] > 0.5 * scores["popular"]["ndcg"]
    assert pl.read_parquet("results/recommendations.parquet")["user"].n_unique() > 150
