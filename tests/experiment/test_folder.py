import json
import logging
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import optuna
import polars as pl
import pytest

import recsys as rs
from recsys.experiment.config import RunConfig
from recsys.experiment.folder.contents import _each_time
from recsys.experiment.folder.run_folder import RunFolder
from recsys.io.versions import stamped, write_json


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def summary(folder):
    return json.loads((folder / "summary.json").read_text(encoding="utf-8"))


def interrupt(monkeypatch, owner, name, after, when=lambda *_: True):
    """Ctrl-C, once this many of the calls that `when` picks have gone through."""
    original, calls = getattr(owner, name), []

    def interrupted(*arguments, **keywords):
        if when(*arguments):
            calls.append(name)
            if len(calls) == after + 1:
                raise KeyboardInterrupt
        return original(*arguments, **keywords)

    monkeypatch.setattr(owner, name, interrupted)


@pytest.fixture
def earlier(finished, tmp_path):
    return Path(shutil.copytree(finished[1], tmp_path / "run"))


def test_the_folder_reproduces_its_own_summary(finished):
    folder = finished[1]
    slates = pl.read_parquet(folder / "slates.parquet")
    found = rs.evaluate(
        {name: slates.filter(system=name) for name in ("base", "tuned")},
        truth=folder / "truth.parquet",
        history=folder / "train.parquet",
        embeddings=folder / "embeddings.parquet",
    )
    for name in ("base", "tuned"):
        for metric in ("recall", "ndcg", "ild", "coverage", "novelty"):
            assert found[name][metric] == pytest.approx(summary(folder)["systems"][name][metric])


def test_the_stored_reranker_treats_one_user_as_it_treated_the_batch(finished):
    folder = finished[1]
    tuned = rs.Tuned.load(folder)
    pools, train = (pl.read_parquet(folder / f"{name}.parquet") for name in ("candidates", "train"))
    slates = pl.read_parquet(folder / "slates.parquet").filter(system="tuned")
    for user in slates["user"].unique().sort()[:5]:
        pool = pools.filter(user=user)
        alone = tuned.rerank(pool, folder / "embeddings.parquet", history=train).to_frame()
        assert alone["item"].equals(slates.filter(user=user)["item"])


def test_other_peoples_folders_and_files_are_refused(log, quick, tmp_path):
    (tmp_path / "summary.json").write_text('{"mine": 1}')
    for out in (tmp_path, tmp_path / "summary.json", tmp_path / "summary.json" / "below"):
        with pytest.raises(rs.InputError, match="--out"):
            rs.run(events=log, out=out, **quick)
    assert contents(tmp_path) == {"summary.json": b'{"mine": 1}'}


def test_an_input_is_never_overwritten(earlier, quick):
    before = contents(earlier)
    with pytest.raises(rs.InputError, match="holds the input"):
        rs.run(events=earlier / "train.parquet", out=earlier, **quick)
    assert contents(earlier) == before


def test_bad_input_leaves_no_folder(quick, tmp_path):
    with pytest.raises(rs.InputError):
        rs.run(events=pl.DataFrame({"user": [1]}), out=tmp_path / "run", **quick)
    assert not (tmp_path / "run").exists()


def test_a_second_run_replaces_the_first_and_spares_the_users_files(log, quick, earlier):
    (earlier / "notes.txt").write_text("mine")
    names = {file.name for file in earlier.iterdir()}
    rs.run(events=log, out=earlier, k=3, **quick)
    assert {file.name for file in earlier.iterdir()} == names
    assert (earlier / "notes.txt").read_text() == "mine"
    assert summary(earlier)["k"] == 3
    assert pl.read_parquet(earlier / "recommendations.parquet")["rank"].max() == 3


@pytest.mark.parametrize("same_settings", [True, False])
def test_an_interrupted_search_resumes_only_under_the_same_settings(
    same_settings, log, quick, finished, tmp_path, monkeypatch, caplog
):
    with monkeypatch.context() as patch:
        interrupt(patch, optuna.Study, "add_trial", 4, lambda _, trial: trial.state.is_finished())
        with pytest.raises(KeyboardInterrupt):
            rs.run(events=log, out=tmp_path, seed=0 if same_settings else 1, **quick)
    assert not contents(tmp_path)
    with caplog.at_level(logging.INFO, "recsys"):
        rs.run(events=log, out=tmp_path, **quick)
    assert ("Resuming" in caplog.text) == same_settings
    for key in ("chosen", "systems", "trials"):
        assert summary(tmp_path)[key] == summary(finished[1])[key]


def test_an_interruption_while_writing_leaves_the_earlier_run(log, quick, earlier, monkeypatch):
    before = contents(earlier)
    with monkeypatch.context() as patch:
        interrupt(patch, pl.DataFrame, "write_parquet", 2)
        with pytest.raises(KeyboardInterrupt):
            rs.run(events=log, out=earlier, k=3, **quick)
    assert contents(earlier) == before
    rs.run(events=log, out=earlier, k=3, **quick)
    assert summary(earlier)["k"] == 3


def test_an_interruption_while_committing_leaves_one_whole_run(log, quick, earlier, monkeypatch):
    before = contents(earlier)
    interrupt(monkeypatch, Path, "replace", 2, lambda _, to: Path(to).parent == earlier)
    with pytest.raises(KeyboardInterrupt):
        rs.run(events=log, out=earlier, k=3, **quick)
    assert contents(earlier) == before or summary(earlier)["k"] == 3


def test_no_room_for_the_study_is_one_message_and_leaves_the_earlier_run(earlier, log, quick):
    resource = pytest.importorskip("resource")
    before, limits = contents(earlier), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(OSError, match="is the disk full"):
            rs.run(events=log, out=earlier, **quick)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(earlier) == before
    rs.run(events=log, out=earlier, **quick)


@pytest.mark.parametrize("out", ["new/../run", "link", "link/../run/"])
@pytest.mark.parametrize("events", ["run/train.parquet", "link/train.parquet"])
def test_an_input_is_known_by_any_of_its_names(out, events, earlier, quick, monkeypatch):
    monkeypatch.chdir(earlier.parent)
    Path("link").symlink_to("run")
    with pytest.raises(rs.InputError, match="holds the input --events"):
        rs.run(events=events, out=out, **quick)
    assert not Path("new").exists()


@pytest.mark.parametrize(
    ("events", "out", "message"),
    [
        ("data/train.parquet", "new/../data", "neither empty nor a run folder"),
        ("data", "data/results", "lies in the input --events"),
        ("data", "new/../data", "lies in the input --events"),
    ],
)
def test_a_folder_of_inputs_is_refused(events, out, message, log, quick, tmp_path):
    (tmp_path / "data").mkdir()
    log.write_parquet(tmp_path / "data/train.parquet")
    with pytest.raises(rs.InputError, match=message):
        rs.run(events=tmp_path / events, out=tmp_path / out, **quick)
    assert [file.name for file in tmp_path.rglob("*")] == ["data", "train.parquet"]


def stage(out, *names, **settings):
    """A run that does nothing but write files of these names."""
    with (
        RunFolder(RunConfig(events=pl.DataFrame(), out=out, **settings)) as folder,
        folder.staging() as staging,
    ):
        for name in names:
            (staging / name).write_text("the run's")
        write_json(stamped("config"), staging / "config.json")


def test_a_run_replaces_and_deletes_only_what_a_run_wrote(tmp_path):
    stage(tmp_path, "a.parquet", "b.parquet")
    (tmp_path / "text.parquet").write_text("mine")
    stage(tmp_path, "a.parquet")
    before = contents(tmp_path)
    assert set(before) == {"a.parquet", "config.json", "text.parquet"}
    for names, settings in (["text.parquet"], {}), ([], {"text": "title"}):
        with pytest.raises(rs.InputError, match=r"text\.parquet would be replaced.*move it away"):
            stage(tmp_path, *names, **settings)
        assert contents(tmp_path) == before
    (tmp_path / "text.parquet").rename(tmp_path / "mine.parquet")
    stage(tmp_path, "text.parquet", text="title")
    assert set(contents(tmp_path)) == {"config.json", "text.parquet", "mine.parquet"}


@pytest.mark.parametrize("had_text", [True, False])
def test_a_folder_of_the_first_release_is_replaced(had_text, tmp_path):
    folder = Path(
        shutil.copytree(Path(__file__).parents[1] / "fixtures/format1/run", tmp_path / "r")
    )
    if not had_text:
        config = json.loads((folder / "config.json").read_bytes())
        config["settings"]["text"] = []
        (folder / "config.json").write_text(json.dumps(config))
    stage(folder)
    left = set() if had_text else {"text.parquet", "text.parquet.encoder.npz"}
    assert set(contents(folder)) == {"config.json", *left}


def test_a_second_run_is_refused_until_the_first_is_killed(log, quick, tmp_path):
    code = (
        "import pathlib, sys; from recsys.io.staging import locked\n"
        "with locked(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], **pipes) as first:
        first.stdout.readline()
        with pytest.raises(rs.InputError, match="another run is writing"):
            rs.run(events=log, out=tmp_path, **quick)
        first.kill()
    assert not list(tmp_path.iterdir())
    stage(tmp_path)


def key_after(reading, events, out):
    folder = RunFolder(RunConfig(events=events, out=out))
    reading()
    return folder.key


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_study_is_named_after_the_bytes_that_came_through_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")

    def key(text):
        threading.Thread(target=pipe.write_text, args=[text], daemon=True).start()
        return key_after(lambda: rs.ItemLists.from_frame(pipe), pipe, tmp_path / "out")

    assert key("user,item\n1,a\n") == key("user,item\n1,a\n") != key("user,item\n1,b\n")
    assert len({key_after(lambda: None, pipe, tmp_path / "out") for _ in range(2)}) == 2


def test_a_study_is_not_named_after_other_bytes_than_were_read(tmp_path):
    (tmp_path / "log/day=1").mkdir(parents=True)
    (part := tmp_path / "log/day=1/part").write_text("old")
    inputs = tmp_path / "log", tmp_path / "out"
    changed = key_after(lambda: part.write_text("newer"), *inputs)
    assert changed != (settled := key_after(lambda: None, *inputs))
    assert settled == key_after(lambda: None, *inputs)
    part.parent.rename(tmp_path / "log/day=2")
    assert settled != key_after(lambda: None, *inputs)


def test_a_row_for_each_time_gives_the_counts_and_times_again():
    log = pl.DataFrame({"user": 1, "item": [5, 6, 5, 5], "timestamp": [1, 2, 3, 4], "weight": 2})
    history = rs.ItemLists.from_frame(log)
    again = rs.ItemLists.from_frame(_each_time(history).to_frame("weight").drop("rank"))
    assert again.to_frame().equals(history.to_frame())
    assert again.columns["count"].tolist() == [3, 1]
    assert again.columns["last_time"].tolist() == [4e6, 2e6]
