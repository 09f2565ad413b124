import html
import json
import re
import shlex
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import recsys as rs
from recsys.cli.main import main
from recsys.data.log.synthetic import generate
from recsys.experiment.choosing.offers import offers
from recsys.experiment.choosing.packing import pack, unpack
from recsys.experiment.pipeline.run import split_inputs
from recsys.metrics.paired import Ratio

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format1" / "run"


def table(folder, name):
    return pl.read_parquet(folder / f"{name}.parquet")


def summary_of(folder):
    return json.loads((folder / "summary.json").read_bytes())


@pytest.fixture(scope="module")
def rich(quick, tmp_path_factory):
    """A run from files that are gone since, with a learned gain, text, rules and groups."""
    inputs, out = tmp_path_factory.mktemp("inputs"), tmp_path_factory.mktemp("rich") / "my run;1"
    events, items = generate(users=500, items=200, events=14_000)
    tables = {
        "events": events.rename({"user": "who"}).with_columns(email=pl.lit("secret@example.org")),
        "items": items,
        "users": pl.DataFrame({"who": range(500), "land": ["a"] * 96 + ["b"] * 400 + ["c"] * 4}),
        "blocked": pl.DataFrame({"who": [1, 2], "item": [0, 1]}),
        "propensities": items.select("item", propensity=1 / (1 + pl.col("item") % 3)),
    }
    for name, frame in tables.items():
        frame.write_csv(inputs / f"{name}.csv", separator=";")
    files = {name: inputs / f"{name}.csv" for name in tables}
    settings = quick | {"trials": 12, "text": "title", "by": "land", "user_column": "who"}
    settings["protocol"] = "global-time"  # Else each list sees the trends of its own time.
    result = rs.run(**files, max_per={"genres": 6}, out=out, **settings)
    shutil.rmtree(inputs)
    return result, out


def test_choosing_the_tuners_own_trial_gives_the_same_folder(rich, tmp_path, monkeypatch):
    result, folder = rich
    assert result.summary["verdict"]["delivers"] == "tuned"
    monkeypatch.setattr("recsys.experiment.tuning.search.open_scorer", None)  # Nothing is searched.
    rs.choose(shutil.copytree(folder, tmp_path / "moved"), "balanced", out=tmp_path / "new")
    assert {file.name for file in (tmp_path / "new").iterdir()} == {
        f.name for f in folder.iterdir()
    }
    for name in ("recommendations", "slates", "trials", "truth"):
        assert table(tmp_path / "new", name).equals(table(folder, name)), name
    old, new = summary_of(folder), summary_of(tmp_path / "new")
    assert (old["chosen"]["after_test"], new["chosen"]["after_test"]) == (False, True)
    assert (new["systems"], new["segments"]) == (old["systems"], old["segments"])


def test_a_trial_below_a_floor_is_delivered_with_the_gain_and_labelled(rich, tmp_path, capsys):
    result, folder = rich
    number = table(folder, "trials")["ndcg"].arg_min()
    assert not table(folder, "trials")["qualifies"][number]
    assert main(["choose", str(folder), "--trial", str(number), "--out", str(tmp_path)]) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert re.search("On the validation data it was (below|too near) your limit on accuracy", said)
    assert "chosen after the test had been seen" in said
    summary = summary_of(tmp_path)
    assert summary["verdict"]["delivers"] == "tuned"
    assert summary["verdict"]["advice"] != "ship"

    reranker = result.tuning.reranker(result.tuning.trials[number])
    tuned, test = rs.Tuned.load(tmp_path), result.test
    assert test.batch.learned is not None
    assert tuned.reranker == reranker
    wanted = reranker.apply(test.batch).to_frame()["item"]
    assert table(tmp_path, "slates").filter(system="tuned")["item"].equals(wanted)
    files = (tmp_path / f"{name}.parquet" for name in ("candidates", "embeddings"))
    assert (
        tuned.rerank(*files, history=tmp_path / "train.parquet").to_frame()["item"].equals(wanted)
    )
    assert not table(tmp_path, "recommendations").equals(table(folder, "recommendations"))


def test_the_offers_run_from_careful_to_bold(rich):
    offered = rich[0].summary["offers"]
    gains = [offer["validation"]["ild"]["ratio"] for offer in offered.values()]
    assert list(offered) == ["careful", "balanced", "bold"]
    assert gains == sorted(set(gains))
    assert offered["balanced"]["trial"] == rich[0].summary["chosen"]["trial"]


def test_each_offer_is_the_most_accurate_at_its_distance_that_keeps_the_floors():
    # Variety, accuracy, and whether the floors are kept. The first is the tuner's choice.
    points = [(1.1, 1.0, 1), (1.099, 1.02, 1), (1.05, 1.015, 0), (1.05, 1.01, 1), (1.01, 1.03, 1)]
    points += [(1.15, 0.99, 1), (1.21, 0.95, 0), (1.3, 0.9, 0), (1.6, 0.5, 0)]
    trials = [
        SimpleNamespace(ratios={"ild": Ratio(ild, 0, 9), "ndcg": Ratio(ndcg, 0, 9), "kept": kept})
        for ild, ndcg, kept in points
    ]
    goal = SimpleNamespace(maximize=["ild"], qualifies=lambda ratios: ratios["kept"])
    tuning = SimpleNamespace(trials=trials, goal=goal, nearest=lambda: trials[0])
    assert offers(tuning) == {"careful": 3, "balanced": 0, "bold": 6}
    del trials[6:]
    assert offers(tuning)["bold"] == 5


def test_no_unused_column_is_stored(rich):
    from recsys.experiment.choosing.storage import load_record

    tables = load_record(rich[1], 0)[0].tables
    assert not [data for data in tables if "secret@" in pl.read_parquet(data).write_json()]


def test_groups_have_their_own_chart_largest_first_and_small_ones_no_figures(rich):
    result, folder = rich
    names = result.plots()["by_land_ndcg"].layout.yaxis.ticktext
    assert [name[0] for name in names] == ["b", "a"]
    row = re.search(r"(?s)land: c</td>.*?</tr>", (folder / "report.html").read_text("utf-8"))[0]
    assert "too few users" in row
    assert "%" not in row


def test_the_pages_command_works_from_any_folder_for_tune_on_arrays_with_a_plug_in(
    tmp_path, monkeypatch, capsys
):
    rng = np.random.default_rng(0)
    items = np.argsort(rng.random((60, 40)), axis=1)
    (tmp_path / "mine.py").write_text(
        "import numpy as np, recsys as rs\n"
        "class Mine(rs.Reranker):\n"
        "    def order(self, vectors, gain, k):\n"
        "        return np.argsort(self.diversity * vectors @ vectors[0] - gain)[:k]\n"
    )
    monkeypatch.chdir(tmp_path)
    first = rs.tune(
        rs.ItemLists.from_arrays(items[:, :20], np.tile(np.linspace(1, 0, 20), (60, 1))),
        events=rs.ItemLists.from_arrays(items[:, 30:]),
        truth=rs.ItemLists.from_arrays(items[:, [0, 2, 25]]),
        embeddings=rng.normal(size=(40, 4)),
        **{"method": ["mine.py:Mine", "mmr"], "maximize": "ild", "keep": 0.8, "trials": 8, "k": 5},
        out="my results",
    )
    page = html.unescape(Path("my results/report.html").read_text("utf-8"))
    words = shlex.split(re.search(r"<pre>(slatewise choose .*? bold .*?)</pre>", page)[1])[1:]
    monkeypatch.chdir(tmp_path.parent)
    assert main(words[:-2]) == 2
    assert "--method FILE.py:Name" in capsys.readouterr().err
    assert main(words) == 0
    new = tmp_path / "my results-bold"
    assert summary_of(new)["chosen"]["trial"] == first.summary["offers"]["bold"]["trial"]
    tested = table(new, "slates").filter(system="tuned").select("user", "rank", "item")
    assert tested.join(table(new, "recommendations"), on=tested.columns, how="anti").is_empty()


@pytest.mark.parametrize("trial", ["6", "-1", "1.5", "wild", "٣"])
def test_a_trial_that_is_not_there_is_refused(trial, finished, tmp_path):
    with pytest.raises(rs.InputError, match="from 0 to 5"):
        rs.choose(finished[1], trial, out=tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_folders_that_cannot_be_chosen_from_say_why(finished, tmp_path):
    with pytest.raises(rs.InputError, match="earlier release"):
        rs.choose(FORMAT_1, 0, out=tmp_path / "new")
    with pytest.raises(rs.InputError, match="another folder"):
        rs.choose(finished[1], 0, out=finished[1] / "x" / "..")
    for name in ("inputs.zip", "study.db"):
        copy = shutil.copytree(finished[1], tmp_path / name.upper())
        (copy / name).write_bytes(b"cut")
        with pytest.raises(rs.InputError, match=rf"{name}.* is damaged"):
            rs.choose(copy, 0, out=tmp_path / "new")
    assert not (tmp_path / "new" / "summary.json").exists()


def test_a_log_comes_back_from_packing_as_it_was(log):
    from recsys.experiment.config import RunConfig

    rated = log.with_columns(rating=pl.col("item") % 5 + 1, user="0" + pl.col("user").cast(str))
    split, tables = split_inputs(RunConfig(events=rated)), []
    again = unpack(json.loads(json.dumps(pack(split, tables))), tables)
    assert again.sizes() == split.sizes()
    for ours, theirs in ((again.events.lists(), split.events.lists()),):
        assert ours.to_frame().equals(theirs.to_frame())
        assert ours.disliked.to_frame().equals(theirs.disliked.to_frame())
