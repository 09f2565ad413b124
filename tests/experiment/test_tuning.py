import json
import logging
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import optuna
import pytest

import recsys as rs
from recsys.experiment.config import RunConfig
from recsys.experiment.folder.run_folder import RunFolder

PLUGIN = Path(__file__).parents[2] / "configs" / "plugin.py"
KILLED_IN_THE_FIFTH_TRIAL = """
import os, signal, sys, json, sqlalchemy, recsys as rs

@sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_cursor_execute")
def kill(connection, cursor, statement, *_, stored=[]):
    stored += [1] * statement.startswith("INSERT INTO trials ")
    if len(stored) == 5:
        os.kill(os.getpid(), signal.SIGKILL)

rs.run(**json.loads(sys.argv[1]))
"""


def study_in(folder):
    return optuna.load_study(study_name=None, storage=f"sqlite:///{folder / 'study.db'}")


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_run_neither_loses_nor_repeats_a_trial(log, quick, finished, tmp_path, caplog):
    log.write_parquet(tmp_path / "events.parquet")
    settings = quick | {"events": str(tmp_path / "events.parquet"), "out": str(tmp_path / "run")}
    command = [sys.executable, "-c", KILLED_IN_THE_FIFTH_TRIAL, json.dumps(settings)]
    assert subprocess.run(command, check=False).returncode == -9
    with caplog.at_level(logging.INFO, "recsys"):
        resumed = rs.run(**settings)
    assert "after 4 finished trials" in caplog.text
    assert resumed.tuning.to_frame().equals(finished[0].tuning.to_frame())
    assert resumed.recommendations.to_frame().equals(finished[0].recommendations.to_frame())
    trials = study_in(tmp_path / "run").trials
    assert [trial.state.name for trial in trials] == ["COMPLETE"] * quick["trials"]


def test_the_study_holds_the_trials_for_optuna(finished):
    study, trials = study_in(finished[1]), finished[0].tuning.to_frame()
    assert [trial.params["method"] for trial in study.trials] == trials["method"].to_list()
    assert [tuple(trial.values) for trial in study.trials] == trials[study.metric_names].rows()
    assert {trial.number for trial in study.best_trials} >= set(trials.filter("pareto")["trial"])


def test_any_change_names_another_study(log, tmp_path):
    file, plugin = tmp_path / "events.csv", Path(shutil.copy(PLUGIN, tmp_path))

    def key(**changes):
        settings = {"events": file, "out": tmp_path / "run", "method": f"{plugin}:Spaced"}
        return RunFolder(RunConfig(**settings | changes)).key

    log.write_csv(file)
    keys = [key(), key(keep=0.9), key(block=[3]), key(events=log), key(events=log[1:])]
    assert (key(), key(events=log.clone())) == (keys[0], keys[3])
    keys += [key(embeddings=rs.Embeddings(np.eye(3) + shift)) for shift in (0, 1)]
    log[1:].write_csv(file)
    keys.append(key())
    plugin.write_text(plugin.read_text("utf-8").replace(".max(", ".min("), "utf-8")
    keys.append(key())
    for value in (1, 2):
        notebook = {"__name__": "notebook"}
        exec(f"def mine(shown): return {value}", notebook)
        keys.append(key(metric=rs.metric(notebook["mine"])))
    assert len(set(keys)) == len(keys)


def test_floors_hold_on_validation_also_where_less_is_better(log, quick):
    floors = {"coverage": 1.01, "gini": 1.02}
    tuning = rs.run(events=log, **quick | {"trials": 14, "keep": 0.5, "floor": floors}).tuning
    kept = tuning.to_frame().filter("qualifies")
    assert 0 < len(kept) < 14
    assert (kept["coverage"] >= 1.01 * tuning.base["coverage"]).all()
    assert (kept["gini"] <= tuning.base["gini"] / 1.02).all()
    assert tuning.best().means["ild"] == kept["ild"].max()


def test_the_pareto_search_reports_its_hypervolume(log, quick):
    wide = {"explore": "pareto", "maximize": ["ndcg", "ild"], "trials": 14, "method": "mmr"}
    result = rs.run(events=log, **quick | wide)
    points = [
        (1, 1),
        *((t.ratios["ndcg"].ratio, t.ratios["ild"].ratio) for t in result.tuning.trials),
    ]
    area = top = 0
    for x, y in sorted(points, reverse=True):
        area, top = area + x * max(0, y - top), max(top, y)
    assert result.summary["hypervolume"]["all"] == pytest.approx(area)
    assert area > 1


def test_a_whole_number_field_is_searched_in_whole_numbers(log, quick):
    only = {"method": "ssd", "search": {"ssd": {"window": ["2", "5"]}}}
    trials = rs.run(events=log, **quick | only).tuning.trials
    assert {trial.fields["window"] for trial in trials} <= {2, 3, 4, 5}


def test_a_plug_in_is_tuned_stored_and_only_loaded_by_name(log, quick, tmp_path):
    own = {"method": f"{PLUGIN}:Spaced", "maximize": f"{PLUGIN}:neighbour_distance", "keep": 0.5}
    result = rs.run(events=log, out=tmp_path, **quick | own)
    tuned, base = (result.evaluation[name]["neighbour_distance"] for name in ("tuned", "base"))
    assert tuned > base
    with pytest.raises(rs.InputError, match="--method"):
        rs.Tuned.load(tmp_path)
    assert rs.Tuned.load(tmp_path, own["method"]).reranker == result.tuned.reranker


class WithoutDefault(rs.MMR):
    depth: int


@pytest.mark.parametrize(
    ("method", "cause"),
    [(rs.MMR(), "not an instance"), (rs.Reranker, "define order"), (WithoutDefault, "a default")],
)
def test_a_method_that_cannot_be_tuned_says_why(log, method, cause):
    with pytest.raises(rs.InputError, match=cause):
        rs.run(events=log, method=method)
