"""Lists that are keyed by request: each has its user's history, as it was at its time."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import recsys as rs
from recsys.batches import chunks
from recsys.data.ids import Ids
from recsys.data.requests import Requests
from tests.helpers import assert_close, space_of

T0 = 1_700_000_000
SMALL = {"part_rows": 1_200}


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "SAMPLE_ROWS", 100)


def request_files(folder, users=80):
    """Three timed requests a user and some with no user, in no order, and a log with repeats."""
    rng, count = np.random.default_rng(0), 3 * users + 20
    asked = pl.DataFrame(
        {
            "request_id": [f"r{at}" for at in rng.permutation(count)],
            "user": [at // 3 if at < 3 * users else None for at in range(count)],
            "timestamp": T0 + rng.integers(20, 100, count) * 1_000,
        }
    )
    items = np.argsort(rng.random((count, 120)), axis=1)[:, :20]
    pools = asked[np.repeat(np.arange(count), 20)].with_columns(
        item=items.ravel(), score=rng.random(20 * count)
    )
    rows = 30 * users
    tables = {
        "candidates": pools.sample(fraction=1, shuffle=True, seed=0),
        "truth": pools.gather_every(5).select("request_id", "item"),
        "events": pl.DataFrame(
            {
                "user": rng.integers(0, users, rows),
                "item": rng.integers(0, 120, rows),
                "timestamp": T0 + rng.integers(0, 100, rows) * 1_000,
            }
        ),
    }
    paths = {name: folder / f"{name}.parquet" for name in (*tables, "embeddings")}
    for name, table in tables.items():
        table.write_parquet(paths[name])
    space_of(range(120)).save(paths["embeddings"])
    return paths


def by_request(frame):
    return dict(frame.group_by("request").agg("item").rows())


@pytest.mark.parametrize("size", [{}, SMALL])
def test_each_request_passes_over_only_what_its_user_had_before(tmp_path, size):
    files = request_files(tmp_path)
    del files["truth"]
    count = rs.rerank_file(**files, out=tmp_path / "out.parquet", diversity=0, **size)
    slates, log = pl.read_parquet(tmp_path / "out.parquet"), pl.read_parquet(files["events"])
    pools = pl.read_parquet(files["candidates"]).rename({"request_id": "request"})
    seen = pools.join(log, on=["user", "item"]).filter(
        pl.col("timestamp_right") < pl.col("timestamp")
    )
    unseen = pools.join(seen, on=["request", "item"], how="anti").sort("score", descending=True)
    assert by_request(slates) == {key: items[:10] for key, items in by_request(unseen).items()}
    assert count == 260
    assert set(slates["request", "user"].rows()) == set(pools["request", "user"].rows())


def test_streamed_requests_get_the_slates_and_scores_of_memory(tmp_path):
    files, found = request_files(tmp_path), []
    truth, groups = files.pop("truth"), pl.DataFrame({"user": range(80), "half": ["a", "b"] * 40})
    for size in ({}, SMALL):
        out = tmp_path / f"{len(size)}.parquet"
        rs.rerank_file(**files, out=out, set={"exposure": 0.4, "novelty": 0.2}, **size)
        scores = rs.evaluate(
            {"base": files["candidates"], "mine": out},
            **{"truth": truth, "history": files["events"], "embeddings": files["embeddings"]},
            **{"by": ["half", "activity"], "users": groups, **size},
        )
        found.append((pl.read_parquet(out).sort("request", "rank"), scores))
    assert_frame_equal(found[0][0], found[1][0], check_exact=True)
    whole, parts = (scores for _, scores in found)
    assert_frame_equal(*(each.per_user().sort("system", "request") for each in (whole, parts)))
    assert_close(whole.to_dict(), parts.to_dict())
    assert whole.users == {"scored": 260, "without_truth": 0, "users": 100}


def test_a_request_with_two_users_is_refused_when_streamed_too(tmp_path):
    files = request_files(tmp_path)
    pools = pl.read_parquet(files["candidates"])
    stray = pools.filter(user=1).head(1).with_columns(user=pl.lit(79, pl.Int64))
    pl.concat([pools, stray]).write_parquet(files["candidates"])
    del files["truth"]
    for size in ({}, SMALL):
        with pytest.raises(rs.InputError, match="an id of its own"):
            rs.rerank_file(**files, out=tmp_path / "out.csv", **size)


@pytest.mark.parametrize("exact", [True, False])
def test_counts_and_last_times_stop_at_the_request(exact):
    log = pl.DataFrame({"user": "u", "item": [*"aaab"], "timestamp": T0 + np.array([1, 2, 9, 8])})
    history = rs.ItemLists.from_frame(log)
    if not exact:
        history = history.where(np.array([True, False]))  # This forgets the single events.
    requests = Requests(history.key_ids, np.zeros(1, np.int32), np.array([T0 + 5]) * 10**6)
    own = history.for_lists(rs.ItemLists.empty(Ids.count(1), history.item_ids, requests))
    assert own.to_frame()["item"].to_list() == ["a"]
    assert own.columns["count"].tolist() == own.values.tolist() == [1 + exact]
    assert own.columns["last_time"].tolist() == [(T0 + 1 + exact) * 10**6]


def test_tuning_keeps_a_users_requests_in_one_half(tmp_path, monkeypatch):
    from recsys.experiment.own_model import tune

    stages, tune_on = [], tune.tune_on
    monkeypatch.setattr(tune, "tune_on", lambda *given: stages.append(given[0]) or tune_on(*given))
    result = rs.tune(**request_files(tmp_path), trials=3, method="mmr", out=tmp_path / "run")
    halves = [stage.batch.candidates for stage in (stages[0], result.test)]
    assert sum(map(len, halves)) == 260
    assert not set(halves[0].user_ids.values) & set(halves[1].user_ids.values)
    assert (
        pl.read_parquet(tmp_path / "run" / "recommendations.parquet")["request"].n_unique() == 260
    )


def test_a_log_that_holds_the_outcomes_does_not_tell_them_to_the_tuner(tmp_path):
    files = request_files(tmp_path)
    pools, log = pl.read_parquet(files["candidates"]), pl.read_parquet(files["events"])
    truth = (
        pools.drop_nulls().join(log, on=["user", "item"], how="anti").filter(pl.col("item") < 30)
    )
    pl.concat([log, truth.select(log.columns)]).write_parquet(files["events"])
    result = rs.tune(
        **files | {"truth": truth.select("request_id", "item")}, trials=2, method="mmr"
    )
    assert result.test.batch.stats.entries == len(log.unique(["user", "item"]))


def test_queries_are_tuned_with_no_events_on_grades_and_subtopics(tmp_path):
    files = request_files(tmp_path)
    pools = pl.read_parquet(files["candidates"]).select("item", "score", query_id="request_id")
    truth = pools[::3].select(
        "query_id", "item", relevance=pl.col("item") % 3, subtopic=pl.col("item") % 4
    )
    result = rs.tune(
        pools, truth=truth, embeddings=files["embeddings"], trials=4, out=tmp_path / "run"
    )
    assert "popular" not in result.slates
    alone = rs.evaluate({"base": result.slates["base"]}, truth=truth).per_user()
    alone = alone.filter(pl.col("empty_share") == 0)
    for name in ("ndcg", "alpha_ndcg", "subtopic_recall"):
        assert result.evaluation["base"][name] == pytest.approx(alone[name].mean())


@pytest.mark.parametrize("size", [{}, {"part_rows": 1}])
def test_qrels_and_segments_go_by_request(tmp_path, size):
    (tmp_path / "qrels").write_text("r1 0 a 1\nr2 0 b 1\nr3 0 a 1\n")
    (tmp_path / "slates").write_text("request_id,item\nr1,a\nr2,a\n" + "r3,a\n" * 30)
    pages = pl.DataFrame({"request_id": ["r1", "r2", "r3"], "^p.*$": ["home", "cart", "home"]})
    found = rs.evaluate({"ours": tmp_path / "slates"}, truth=tmp_path / "qrels", **size)
    recalls = {page: of["ours"]["recall"] for page, of in found.by_segment("^p.*$", pages).items()}
    assert recalls == {"cart": 0, "home": 1}


def test_a_part_whose_requests_have_no_user_takes_a_truth_by_user(tmp_path):
    number = pl.int_range(1_200) // 2
    slates = pl.select(request_id=pl.format("r{}", number), user=pl.when(number < 5).then(number))
    slates = slates.with_columns(item=pl.int_range(1_200) % 2)
    slates.write_parquet(path := tmp_path / "slates.parquet")
    # A user may be called as a request is.
    truth = pl.DataFrame({"user": ["0", "1", "r500"], "item": [1, 2, 1]})
    for size in ({}, {"part_rows": 250}):
        found = rs.evaluate({"ours": path}, truth=truth, metrics=["recall"], **size)
        assert (found["ours"]["recall"], found.users["scored"]) == (0.5, 600)
