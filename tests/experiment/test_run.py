import gc
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import recsys as rs
from recsys.data.log.synthetic import generate
from recsys.density.bias import Bias
from recsys.rerank.tuned.reranker import state_of
from tests.helpers import as_dict, events


def test_every_user_gets_a_full_slate_of_unseen_items(log, finished):
    slates, seen = as_dict(finished[0].recommendations), as_dict(log)
    assert slates.keys() == seen.keys()
    assert all(len(set(items) - set(seen[user])) == 10 for user, items in slates.items())


def test_the_winner_is_more_diverse_and_nothing_passes_the_ceiling(finished):
    summary = finished[0].summary
    systems = summary["systems"]
    assert systems["tuned"]["ild"] > systems["base"]["ild"]
    assert systems["base"]["ndcg"] > systems["popular"]["ndcg"]
    assert summary["chosen"]["validation"]["ndcg"]["ratio"] >= 0.8
    assert max(systems[name]["recall"] for name in ("base", "tuned")) <= summary["pool_recall"]


@pytest.mark.parametrize("given", ["nothing", "test", "test and validation"])
def test_changing_test_events_changes_no_tuned_setting(log, quick, given):
    log = log.sort("timestamp")
    test = log[4_000:]
    # Other items, some of them new, by other users, some of them new.
    changed = test.with_columns(pl.col("item").reverse() - 20, pl.col("user") - 3)
    found = []
    for late in (test, changed):
        inputs = {
            "nothing": {"events": pl.concat([log[:4_000], late]), "protocol": "global-time"},
            "test": {"events": log[:4_000].drop("timestamp"), "test": late},
            "test and validation": {
                "events": log[:3_200],
                "validation": log[3_200:4_000],
                "test": late,
            },
        }
        found.append(rs.run(**inputs[given], **quick | {"als_trials": 2}).summary)
    assert found[0]["chosen"] is not None
    for key in ("chosen", "settings", "als"):
        assert found[0][key] == found[1][key]
    assert found[0]["systems"] != found[1]["systems"]


def test_one_seed_gives_the_same_slates_in_another_process_with_other_threads(
    quick, tmp_path, monkeypatch
):
    file = tmp_path / "events.parquet"
    generate(users=1_500, items=500, events=45_000)[0].drop("timestamp").write_parquet(file)
    settings = quick | {"events": str(file), "seed": 5}
    code = f"import recsys as rs; rs.run(out={str(tmp_path / 'one')!r}, **{settings!r})"
    environment = os.environ | {"SLATEWISE_THREADS": "1", "POLARS_MAX_THREADS": "1"}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
    monkeypatch.setenv("SLATEWISE_THREADS", "2")
    rs.run(out=tmp_path / "two", **settings)
    for name in ("train", "truth", "slates", "recommendations"):
        one, two = (pl.read_parquet(tmp_path / run / f"{name}.parquet") for run in ("one", "two"))
        assert one.equals(two)


def test_a_pandas_frame_with_text_ids_in_another_order_gives_the_same_slates(log, quick, finished):
    text = log.reverse().cast({"user": pl.String, "item": pl.String})
    found = rs.run(events=pd.DataFrame(text.to_dict(as_series=False)), **quick).recommendations
    expected = finished[0].recommendations.to_frame().cast({"user": pl.String, "item": pl.String})
    assert found.to_frame().equals(expected)


def test_the_base_is_returned_when_nothing_qualifies(log, quick):
    only = {"method": "mmr", "search": {"mmr": {"diversity": 1}}, "keep": 1}
    summary = rs.run(events=log, **quick | only).summary
    assert summary["chosen"] is None
    assert summary["systems"]["tuned"] == summary["systems"]["base"]


def test_a_log_with_nothing_to_hold_out_says_so(quick):
    with pytest.raises(rs.InputError, match="several different items"):
        rs.run(events=events({"u": "a", "v": "b"}), **quick)


def test_tune_reports_on_users_that_it_did_not_tune_on(finished):
    folder = finished[1]
    inputs = {
        "candidates": folder / "candidates.parquet",
        "events": folder / "train.parquet",
        "embeddings": folder / "embeddings.parquet",
    }
    settings = {"trials": 4, "method": "mmr", "maximize": "ild", "keep": 0.5}
    settings["search"] = {"mmr": {"diversity": [0.3, 0.7]}}
    truth = pl.read_parquet(folder / "truth.parquet")
    first = rs.tune(truth=truth, **inputs, **settings)
    reported = first.evaluation.per_user()["user"].unique().to_list()
    assert len(reported) == pytest.approx(truth["user"].n_unique() / 2, abs=1)
    moved = np.where(truth["user"].is_in(reported), truth["item"] + 1_000, truth["item"])
    second = rs.tune(truth=truth.with_columns(item=moved), **inputs, **settings)
    assert first.summary["chosen"] is not None
    assert second.summary["chosen"] == first.summary["chosen"]
    assert second.summary["systems"]["tuned"]["ndcg"] == 0


def test_the_base_is_the_best_of_the_als_settings_tried(log, quick):
    found = rs.run(events=log, **quick | {"als_trials": 4, "trials": 1}).summary["als"]
    best = max(found["tried"], key=lambda tried: tried["ndcg"])
    assert len({tried["ndcg"] for tried in found["tried"]}) == 4
    assert found["settings"] | {"ndcg": best["ndcg"]} == best


def test_tune_does_not_count_held_out_items_that_were_seen(finished):
    tables = {name: finished[1] / f"{name}.parquet" for name in ("candidates", "train", "truth")}
    seen = pl.read_parquet(tables["train"], columns=["user", "item"])
    truth = pl.concat([pl.read_parquet(tables["truth"]), seen])
    inputs = {"events": tables["train"], "embeddings": finished[1] / "embeddings.parquet"}
    result = rs.tune(tables["candidates"], truth=truth, **inputs, trials=1, method="mmr")
    assert result.summary["held_out_already_seen"] == len(seen)


def test_a_refit_estimates_the_bias_of_als_again(finished):
    result, batch = finished[0], finished[0].test.plain
    fewer = batch.history.head(8)
    refitted = result.tuned.refit(batch.candidates, batch.space, history=fewer)
    bias = state_of(refitted).norms.bias
    assert Bias() != bias == Bias.fit(fewer, batch.space)
    assert bias != state_of(result.tuned).norms.bias


def test_the_test_stages_gain_counts_the_validation_events_too(quick):
    result = rs.run(events=generate(users=600, items=300, events=20_000)[0], source="als", **quick)
    assert result.tuned.gain.item_stats.events == len(result.test.plain.history.items)
    assert result.tuning.gain.item_stats.events < result.tuned.gain.item_stats.events


def test_a_run_in_blocks_with_its_values_on_disk_is_the_same_run(finished, log, quick, monkeypatch):
    monkeypatch.setattr("recsys.metrics.running.scores._MOST_VALUES", 0)
    monkeypatch.setattr("recsys.experiment.pipeline.model._BLOCK_ENTRIES", 1_000)
    large, small = rs.run(events=log, **quick), finished[0]
    assert large.evaluation.per_user().equals(small.evaluation.per_user())
    assert large.evaluation.to_frame().equals(small.evaluation.to_frame())
    assert large.recommendations.to_frame().equals(small.recommendations.to_frame())
    folder = large.evaluation.scores.scratch.path
    assert any(folder.iterdir())
    del large
    gc.collect()
    assert not folder.exists()
