"""A real scheduler and worker processes, on 127.0.0.1 only, give the local results."""

import json
import os
import time
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import recsys as rs
from recsys.batches.executors import open_executor
from recsys.batches.sorting.tables import SortedTable
from recsys.cli.main import main
from tests.batches.test_requests import request_files
from tests.helpers import assert_close, scored_files

distributed = pytest.importorskip("distributed")

BATCHWISE = {"novelty": 0.3, "exposure": 0.5, "pool_slope": 0.3}
FATAL = '''
import os
from pathlib import Path

import numpy as np
import recsys as rs


class Backwards(rs.Reranker):
    """Kills the first worker that it runs on, once the file `fuse` is there."""

    fuse: str = ""

    def order(self, vectors, gain, k):
        try:
            Path(self.fuse).unlink()
        except FileNotFoundError:
            return np.arange(len(gain))[::-1][:k]
        os.kill(os.getpid(), 9)
'''


@pytest.fixture(scope="module")
def client():
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tcp",
        processes=True,
        dashboard_address="127.0.0.1:0",
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def tasks_run(client):
    """Fails a test that did all its work in the driver, or left something on the workers."""

    def count():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = count()
    yield
    assert count() > before
    names = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
    assert not [name for of_worker in names for name in of_worker if "slatewise" in name]


def command(*words, **flags):
    words += tuple(word for name, value in flags.items() for word in (f"--{name}", value))
    assert main([*map(str, words)]) == 0


def test_files_are_reranked_and_scored_alike(client, tasks_run, tmp_path, capsys):
    files, found = scored_files(tmp_path, pl.format("u{}", "user"), shuffled=True), []
    pools, truth = files.pop("candidates"), files.pop("truth")
    for name, where in (("here", {}), ("there", {"scheduler": client.scheduler.address})):
        where |= {"part-rows": 2_000} if where else {}
        out = tmp_path / name / "slates.csv"
        command("rerank", pools, "--set", "exposure=0.5", out=out, **files, **where)
        command("evaluate", pools, out, "--json", truth=truth, **files, **where)
        found.append((out.read_text(), json.loads(capsys.readouterr().out)))
    assert found[0][0] == found[1][0]
    assert_close(found[0][1], found[1][1])


@pytest.mark.parametrize("read", [str, pl.read_parquet])
def test_requests(client, tasks_run, tmp_path, read):
    files, found = request_files(tmp_path), []
    pools, truth, log = (read(files[name]) for name in ("candidates", "truth", "events"))
    for where in ({}, {"scheduler": client, "part_rows": 900}):
        out, given = tmp_path / "slates.parquet", {"embeddings": files["embeddings"], **where}
        rs.rerank_file(pools, events=log, out=out, set={"exposure": 0.4}, **given)
        slates = pl.read_parquet(out).sort("request", "rank")
        scores = rs.evaluate({"base": pools, "mine": slates}, truth=truth, history=log, **given)
        found.append((slates, scores.per_user().sort("system", "request")))
    for here, there in zip(*found, strict=True):
        assert_frame_equal(here, there, check_exact=True)


def test_tuning_on_requests(client, tasks_run, tmp_path):
    given = request_files(tmp_path) | {"trials": 3, "method": "mmr"}
    assert rs.tune(**given).tuning.trials == rs.tune(**given, scheduler=client).tuning.trials


def test_lists_in_memory(client, tasks_run, tmp_path):
    files = scored_files(tmp_path)
    pool, past, truth = (
        rs.ItemLists.from_frame(files[name]) for name in ("candidates", "events", "truth")
    )
    space, found = rs.Embeddings.load(files["embeddings"]), []
    for scheduler in (None, client):
        slates = rs.Density(**BATCHWISE).rerank(pool, space, history=past, scheduler=scheduler)
        inputs = {"truth": truth, "history": past, "embeddings": space, "scheduler": scheduler}
        scores = rs.evaluate({"base": pool, "mine": slates}, **inputs)
        found.append((slates.to_frame(), scores.per_user(), scores.to_frame()))
    for here, there in zip(*found, strict=True):
        assert_frame_equal(here, there, check_exact=True)


@pytest.mark.parametrize("read", [str, pl.read_parquet])
def test_breadth(client, tasks_run, tmp_path, read):
    files = scored_files(tmp_path, shuffled=True)
    inputs = read(files["events"]), files["embeddings"]
    options = {"half_life": 900, "shape": True, "window": "10y", "in_sample": True, "by": "rating"}
    options |= {"slates": read(files["candidates"]), "part_rows": 4_000, "min_history": 6}
    here, there = (rs.breadth(*inputs, scheduler=on, **options) for on in (None, client))
    assert_frame_equal(here.users, there.users, check_exact=True)
    assert_frame_equal(here.user_windows, there.user_windows, check_exact=True)
    assert here.to_dict() == there.to_dict()


def test_breadth_is_read_by_the_workers_and_outlives_one(client, tmp_path, monkeypatch):
    files, fuse, driver = scored_files(tmp_path), tmp_path / "fuse", os.getpid()

    class Fatal(rs.Embeddings):
        def rows_of(self, ids):
            if os.getpid() != driver:
                with suppress(FileNotFoundError):
                    fuse.unlink()
                    os.kill(os.getpid(), 9)
            return super().rows_of(ids)

    space = Fatal(rs.Embeddings.load(files["embeddings"]).vectors)
    here = rs.interest_breadth(files["events"], space)
    fuse.touch()
    monkeypatch.setattr(SortedTable, "read", None)  # In this process alone.
    there = rs.interest_breadth(files["events"], space, scheduler=client, part_rows=900)
    client.wait_for_workers(2, 60)
    assert not fuse.exists()
    assert_frame_equal(here, there, check_exact=True)


def test_text(client, tasks_run, caplog):
    rng, vocabulary = np.random.default_rng(0), [a + b for a in "abcdef" for b in "uvwxyz"]
    texts = ["?", *(" ".join(rng.choice(vocabulary, 5)) for _ in range(200)), None]
    encoder = rs.USIF(rs.Words(vocabulary, rng.normal(size=(36, 12)))).fit(texts)
    vectors = encoder.transform(texts, scheduler=client)
    assert "2 of 202 texts" in caplog.text
    np.testing.assert_array_equal(vectors, encoder.transform(texts))


def test_tuning_gives_the_same_trials_and_study(client, tasks_run, log, quick, finished, tmp_path):
    result = rs.run(events=log, out=tmp_path / "run", scheduler=client, **quick)
    assert result.tuning.trials == finished[0].tuning.trials
    configs = [(folder / "config.json").read_text() for folder in (finished[1], tmp_path / "run")]
    assert configs[0] == configs[1]


def test_what_is_shared_is_unpacked_once_by_each_worker(client):
    class Counted:
        def __reduce__(self):
            return time.time_ns, ()

    with open_executor(client) as workers:
        workers.share(shared := Counted())
        seen = set(workers.map(lambda _: (os.getpid(), shared), range(30)))
    assert len(seen) == len({process for process, _ in seen})
    assert os.getpid() not in dict(seen)


def test_a_workers_bad_input_is_one_message(client, tmp_path, capsys):
    files = scored_files(tmp_path)
    (bad := tmp_path / "bad.csv").write_text("user,item,score\n1,2,high\n")
    words = ["rerank", bad, "--embeddings", files["embeddings"], "--out", tmp_path / "out.csv"]
    assert main([*map(str, words), "--scheduler", client.scheduler.address]) == 2
    assert "bad.csv: line 2, column 'score'" in capsys.readouterr().err


def test_a_worker_killed_mid_run(client, tmp_path):
    files, fuse = scored_files(tmp_path), tmp_path / "fuse"
    del files["truth"]
    (tmp_path / "mine.py").write_text(FATAL)
    settings = {"method": f"{tmp_path}/mine.py:Backwards", "set": {"fuse": str(fuse)}}
    rs.rerank_file(**files, **settings, out=tmp_path / "here.csv")
    before = set(client.run(os.getpid).values())
    fuse.touch()
    rs.rerank_file(**files, **settings, out=tmp_path / "there.csv", scheduler=client, part_rows=900)
    client.wait_for_workers(2, 60)
    assert len(before - set(client.run(os.getpid).values())) == 1
    assert (tmp_path / "there.csv").read_text() == (tmp_path / "here.csv").read_text()
