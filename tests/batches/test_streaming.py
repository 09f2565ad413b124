"""Streaming gives what the same files give in memory, whatever their order, format and ids."""

import gzip
import json
import shutil
from functools import partial

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import recsys as rs
from recsys.batches import chunks
from recsys.cli.main import main
from recsys.experiment.own_model import apply
from recsys.rerank import batch
from recsys.rerank.tuned.state import TunedState
from recsys.rerank.tuned.storage import save_state
from tests.helpers import assert_close, scored_files

SMALL = {"part_rows": 2_000}
BATCHWISE = {"novelty": 0.3, "exposure": 0.5, "pool_slope": 0.3, "history_slope": 0.2}


@pytest.fixture(autouse=True)
def small_sizes(monkeypatch):
    monkeypatch.setattr(chunks, "_HEAD_BYTES", 2_000)
    monkeypatch.setattr(chunks, "SAMPLE_ROWS", 100)
    monkeypatch.setattr(batch, "_LEAST_FOR_TERMS", 50)
    for module in (batch, apply):
        monkeypatch.setattr(module, "SAMPLE", 170)


def both_ways(folder, candidates, **settings):
    for name, size in (("whole", {}), ("parts", SMALL)):
        rs.rerank_file(candidates, out=folder / f"{name}.parquet", **settings, **size)
    whole, parts = (pl.read_parquet(folder / f"{name}.parquet") for name in ("whole", "parts"))
    assert len(whole) > 1_000
    assert_frame_equal(parts, whole, check_exact=True)
    assert not list(folder.glob(".*"))


@pytest.mark.parametrize(
    "ids", [pl.col("user"), pl.col("user") - 100, pl.format("u{}", pl.col("user").hash() % 10**9)]
)
@pytest.mark.parametrize("shuffled", [False, True])
def test_rerank_equals_memory(tmp_path, ids, shuffled):
    files = scored_files(tmp_path, ids, shuffled)
    del files["truth"]
    both_ways(tmp_path, **files, set=BATCHWISE, explain=True)


@pytest.mark.parametrize("kind", ["csv", "gz", "jsonl", "folder", "utf-16", "quoted", "bare"])
def test_every_format_streams(tmp_path, kind):
    files = scored_files(tmp_path, pl.col("user") - 100, shuffled=True)
    frame, path = pl.read_parquet(files["candidates"]), tmp_path / "pools"
    if kind == "folder":
        frame.with_columns(day=pl.col("item") % 3).write_parquet(path, partition_by="day")
    elif kind == "jsonl":
        frame.write_ndjson(path)
    elif kind == "quoted":
        frame.with_columns(note=pl.lit('a "b"\n1,2,3,4\nc')).write_csv(path)
    elif kind == "bare":
        frame.write_csv(path, include_header=False, separator="\t")
    else:
        text = "Exported today\n\n" + frame.write_csv(separator=";", decimal_comma=True)
        data = text.encode(kind if kind == "utf-16" else "utf-8")
        path.write_bytes(gzip.compress(data) if kind == "gz" else data)
    both_ways(tmp_path, path, embeddings=files["embeddings"], events=files["events"])


def test_events_of_another_type_with_gaps_and_other_users(tmp_path):
    files = scored_files(tmp_path, pl.col("user") - 100, shuffled=False)
    events = pl.read_parquet(files["events"]).filter(pl.col("user") < 50)
    gaps = pl.when(pl.int_range(pl.len()) > 1_500).then("rating")
    strangers = events.with_columns(user=pl.col("user") + 1_000)
    pl.concat([events.with_columns(gaps), strangers]).write_csv(tmp_path / "events.csv")
    del files["truth"]
    both_ways(tmp_path, **files | {"events": tmp_path / "events.csv"}, set=BATCHWISE, min_history=5)


@pytest.mark.parametrize("method", ["density", "mmr", "dpp", "xquad"])
def test_rules_and_methods(tmp_path, method):
    files = scored_files(tmp_path)
    del files["truth"]
    items = pl.DataFrame({"item": range(150)}).with_columns(category=pl.col("item") % 7)
    rules = {"max_per": {"category": 2}, "pin": {2: "new"}, "block": [3]}
    fields = BATCHWISE if method == "density" else {}
    both_ways(tmp_path, **files, **rules, items=items, method=method, set=fields, explain=True)


@pytest.fixture(scope="module")
def run(finished, tmp_path_factory):
    """A run folder whose setting depends on all the lists, whatever the tuner chose."""
    folder, test = tmp_path_factory.mktemp("stream") / "run", finished[0].test
    shutil.copytree(finished[1], folder)
    save_state(TunedState.fit(rs.Density(**BATCHWISE), test.gain, test.batch), folder)
    return folder


@pytest.mark.parametrize("refit", [False, True])
def test_a_tuned_reranker(tmp_path, run, refit):
    files = {name: run / f"{name}.parquet" for name in ("candidates", "embeddings")}
    both_ways(tmp_path, **files, events=run / "train.parquet", tuned=run, refit=refit, k=20)


@pytest.mark.parametrize("size", [{}, SMALL])
def test_a_saved_refit_gives_the_slates_of_that_night(tmp_path, run, size):
    serving, out = tmp_path / "serving", tmp_path / "slates.parquet"
    given = {name: run / f"{name}.parquet" for name in ("candidates", "embeddings")}
    given |= {"events": pl.read_parquet(run / "train.parquet")[::2], "out": out}
    slates = []
    for settings in (
        {"tuned": run, "refit": True, "save_tuned": serving, **size},
        {"tuned": serving},
        {"tuned": run},
    ):
        rs.rerank_file(**given, **settings)
        slates.append(pl.read_parquet(out))
    assert slates[0].equals(slates[1])
    assert not slates[0].equals(slates[2])
    with pytest.raises(rs.InputError, match="is a run folder"):
        rs.rerank_file(**given, tuned=run, refit=True, save_tuned=run)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text + "7,8,high\n", "line 9002, column 'score'"),
        (lambda text: text + "7,8,1,2,3\n", "line 9002 has 5 fields"),
        (lambda text: text + "7,999,\n", "user '7' has the value nan for item '999'"),
        (lambda text: text + ",8,1\n", "rows have no 'user'"),
        (lambda text: text.replace("\n", "\nuser-")[:-5], "share no user id"),
    ],
)
def test_bad_input_is_named_and_nothing_is_left(tmp_path, spoil, message):
    files = scored_files(tmp_path)
    del files["truth"]
    bad, out = tmp_path / "bad.csv", tmp_path / "out" / "slates.csv"
    bad.write_text(spoil(pl.read_parquet(files["candidates"]).write_csv()))
    out.parent.mkdir()
    out.write_text("earlier")
    with pytest.raises(rs.InputError, match=message):
        rs.rerank_file(**files | {"candidates": bad}, out=out, **SMALL)
    assert [file.read_text() for file in out.parent.iterdir()] == ["earlier"]


def test_evaluate_equals_memory(tmp_path, capsys):
    files = scored_files(tmp_path, pl.format("u{}", "user"), shuffled=True)
    pools = pl.read_parquet(files["candidates"])
    systems = [
        pools.with_columns(system=pl.lit("worst"), score=-pl.col("score")).filter(
            pl.col("user") > "u2"
        ),
        pools.with_columns(system=pl.lit("by id"), score=pl.col("item").cast(pl.Float64)),
    ]
    pl.concat(systems).write_csv(tmp_path / "two.csv")
    users = pools.select("user").unique().with_columns(group=pl.col("user").str.tail(1))
    users.write_csv(tmp_path / "users.csv")
    words = ["evaluate", tmp_path / "two.csv", files.pop("candidates"), "--json"]
    words += [word for name, path in files.items() for word in (f"--{name}", path)]
    words += ["--by", "breadth", "--by", "activity", "--by", "group"]
    words += ["--users", tmp_path / "users.csv", "--propensities", "popularity"]
    words += ["--min-history", 6]
    found = []
    for size in ([], ["--part-rows", 2_000, "--scratch", tmp_path / "scratch"]):
        assert main([*map(str, words + size)]) == 0
        printed = capsys.readouterr()
        assert ("Scoring in" in printed.err) == bool(size)
        found.append(json.loads(printed.out))
    assert list(found[1]["systems"]) == ["worst", "by id", "candidates"]
    assert_close(*found)
    assert not list((tmp_path / "scratch").iterdir())


def test_own_metrics_and_values_for_each_user(tmp_path):
    files = scored_files(tmp_path)
    own = rs.metric(name="size")(lambda shown: shown.sizes)
    total = rs.metric(name="total")(lambda shown: float(np.nansum(shown.sizes)))
    inputs = {"truth": files["truth"], "history": files["events"]}
    for metric in ([own], [own, total]):
        whole, parts = (
            rs.evaluate({"mine": files["candidates"]}, **inputs, metric=metric, **size)
            for size in ({}, SMALL)
        )
        assert_frame_equal(parts.per_user(), whole.per_user(), check_exact=True)
        assert parts.systems == whole.systems


def warnings_of(caplog, work):
    """Those of a run in memory, which a run in parts must give too."""
    found = []
    for size in ({}, SMALL):
        caplog.clear()
        work(**size)
        found.append(sorted(r.getMessage() for r in caplog.records if r.levelname == "WARNING"))
    assert found[0] == found[1]
    return " ".join(found[0])


def test_warnings_count_over_all_parts(tmp_path, caplog):
    files = scored_files(tmp_path, shuffled=True)
    truth, row = files.pop("truth"), pl.int_range(pl.len())
    pools, events = (pl.read_parquet(files[name]) for name in ("candidates", "events"))
    text = pl.concat([pools, pools[::50]]).write_csv().splitlines(keepends=True)
    for at in (8_000, 7_990, 5_000, 3_000):
        text.insert(at, text[0])
    gaps = {
        "rating": pl.when(row > 1_500).then("rating"),
        "item": pl.when(row % 99 > 0).then("item"),
    }
    files |= {"candidates": tmp_path / "pools.csv", "events": tmp_path / "events.csv"}
    files["candidates"].write_text("".join(text))
    pl.concat([events, events[::7]]).with_columns(**gaps).write_csv(files["events"])
    items = pl.DataFrame({"item": range(10, 150)}).with_columns(category=pl.col("item") % 2)
    settings = {
        "items": items,
        "max_per": {"category": 2},
        "min_history": 12,
        "set": {"pool_slope": 1},
    }
    said = warnings_of(
        caplog, lambda **size: rs.rerank_file(**files, **settings, out=tmp_path / "o.csv", **size)
    )
    for phrase in (
        *("180 rows repeat", "line 3001 repeats the header and is left out, as are 3 more"),
        *("56 dropped for no item", "count as liked", "repeats merged", "are set aside"),
        *("items table lacks them: 10.", "Slates that miss a rule"),
    ):
        assert phrase in said

    (tmp_path / "b").mkdir()
    pl.concat([pools, pools[::100]]).write_csv(twin := tmp_path / "b" / "pools.csv")
    systems, inputs = {"a": files["candidates"], "b": twin}, {"history": files["events"]}
    rs.evaluate(systems, truth=truth, **inputs, **SMALL)
    assert "a: 180 rows repeat" in caplog.text and "b: 90 rows repeat" in caplog.text


def test_a_least_history_that_nobody_has_is_refused(tmp_path):
    files = scored_files(tmp_path)
    truth, longest = files.pop("truth"), rs.ItemLists.from_frame(files["events"]).longest
    for work in (
        partial(rs.rerank_file, **files, out=tmp_path / "out.csv", method="mmr"),
        partial(rs.evaluate, {"a": files["candidates"]}, truth=truth, history=files["events"]),
        partial(rs.breadth, files["events"], files["embeddings"]),
    ):
        with pytest.raises(rs.InputError, match=f"the most is {longest}, so lower --min-history"):
            work(min_history=longest + 1, **SMALL)
        assert not (tmp_path / "out.csv").exists()
    rs.rerank_file(**files, out=tmp_path / "out.csv", min_history=longest, **SMALL)


@pytest.mark.parametrize(
    "options",
    [
        {"by": "Country", "window": "10y", "propensities": "p", "shape": True},
        {"in_sample": True, "propensities": "popularity", "min_history": 8, "window": "10y"},
    ],
)
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_breadth_equals_memory(tmp_path, caplog, options, suffix):
    files, row = scored_files(tmp_path, pl.format("u{}", "user"), True), pl.int_range(pl.len())
    events = pl.read_parquet(files["events"]).with_columns(
        Country=pl.when(row > 900).then((pl.col("user").hash() + row % 2) % 3),
        title=pl.when(pl.col("item") % 9 > 0).then(pl.format("{} {}", "item", row % 3)),
        p=pl.col("rating") / 9,
        timestamp=pl.when(row % 50 > 0).then("timestamp"),
    )
    getattr(events, f"write_{suffix}")(log := tmp_path / f"log.{suffix}")
    found, options = [], options | {"slates": files["candidates"], "scratch": tmp_path / "scratch"}
    warnings_of(
        caplog, lambda **size: found.append(rs.breadth(log, files["embeddings"], **options, **size))
    )
    whole, parts = found
    assert_frame_equal(parts.users, whole.users, check_exact=True)
    assert_frame_equal(parts.user_windows, whole.user_windows, check_exact=True)
    assert parts.to_dict() == whole.to_dict()
    assert not list((tmp_path / "scratch").iterdir())
