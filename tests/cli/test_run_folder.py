"""Runs with text, rules and segments, and what the other commands make of their folders."""

import json

import polars as pl
import pytest

from recsys.cli.main import main
from recsys.data.log.synthetic import generate

RUN = (
    "run --events events.csv --items items.csv --text title --text genres --out run --trials 8 "
    "--als-trials 1 --als factors=8 --als iterations=3 --pool 30 --maximize ild --keep 0.5"
)
SCORING = "--category genres --propensities popularity --by breadth --by activity"
INPUTS = "--events run/train.parquet --embeddings run/embeddings.parquet"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Items from 140 up have text, but no events."""
    monkeypatch.chdir(tmp_path)
    log, items = generate(users=300, items=170, events=8_000)
    log.filter(pl.col("item") < 140).write_csv("events.csv")
    items.write_csv("items.csv")


def slatewise(line):
    assert main(line.split()) == 0


@pytest.mark.parametrize(
    "flags",
    [
        "--method density --text-weight 0.3 --text-share 0.3 --repeats allow",
        "--method density --space als --max-per genres=3 --pin 2=7 --block 0",
        "--method xquad --method msd --space text --centre",
    ],
)
def test_the_folder_reproduces_its_slates_and_its_summary(flags, tmp_path, capsys):
    # Under user-time, each test list sees the trends of its own time, and `rerank` the latest.
    slatewise(f"{RUN} {SCORING} {flags} --protocol global-time")
    summary = json.loads((tmp_path / "run/summary.json").read_text("utf-8"))
    assert summary["chosen"] is not None
    slatewise(f"rerank run/candidates.parquet {INPUTS} --tuned run --explain --out again.parquet")
    delivered = summary["verdict"]["delivers"]
    tuned = pl.read_parquet("run/slates.parquet").filter(system=delivered).drop("system")
    assert pl.read_parquet("again.parquet")[tuned.columns].equals(tuned)
    capsys.readouterr()
    line = f"evaluate run/slates.parquet --truth run/truth.parquet {INPUTS} {SCORING}"
    line += " --repeats allow" * ("allow" in flags)
    slatewise(f"{line} --items items.csv --json")
    found = json.loads(capsys.readouterr().out)
    parts = [(found, summary)]
    parts.append(tuple(whole["segments"]["breadth"]["broad"] for whole in (found, summary)))
    for again, first in parts:
        for system, means in first["systems"].items():
            # The folder holds only the space that was diversified in.
            expected = {name: mean for name, mean in means.items() if not name.startswith("ild_")}
            assert again["systems"][system] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("share", [0, 0.3])
def test_items_without_events_are_recommended_on_request(share):
    slatewise(f"{RUN} --method density --maximize coverage --gain scores --text-share {share}")
    slates = pl.read_parquet("run/recommendations.parquet").cast(pl.Int64)
    assert (slates["item"] >= 140).any() == bool(share)
    assert slates.join(pl.read_csv("events.csv"), on=["user", "item"]).is_empty()


def test_features_has_a_row_for_each_candidate(finished):
    candidates = finished[1] / "candidates.parquet"
    slatewise(f"features {candidates} {INPUTS.replace('run', str(finished[1]))} --out table.csv")
    table = pl.read_csv("table.csv")
    assert table["user", "item"].rows() == pl.read_parquet(candidates)["user", "item"].rows()
    assert table["centroid"].is_between(-1, 1).all()
