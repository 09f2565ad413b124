"""Runs with requests, with no events, or with rules all get a page, `show` and `choose`."""

import html

import numpy as np
import polars as pl
import pytest

import recsys as rs
from recsys.data.log.synthetic import generate
from recsys.report.run.terminal import print_run
from recsys.report.run.verdict import answer

QUICK = {"method": "mmr", "maximize": "ild", "keep": 0.7, "trials": 4, "k": 5, "gain": "scores"}


def page_of(folder):
    return html.unescape((folder / "report.html").read_text("utf-8")).split("</main>")[0]


def requests(users):
    """120 requests for 12 of 60 items. The first, third and sixth candidate are liked."""
    rng = np.random.default_rng(0)
    items = np.argsort(rng.random((120, 60)), axis=1)[:, :12]
    request, rank = np.repeat(np.arange(120), 12), np.tile(np.arange(12), 120)
    pools = pl.DataFrame({"request_id": request, "item": items.ravel(), "score": 1 - rank / 12})
    if users:
        pools = pools.with_columns(user=request % users, timestamp=1_700_000_000 + 1000 * request)
    liked = pools.filter(np.isin(rank, (0, 2, 5))).drop("score", "timestamp", strict=False)
    return {"candidates": pools, "truth": liked, "embeddings": rng.normal(size=(70, 4))}


def test_queries_with_no_events(tmp_path, capsys):
    result = rs.tune(**requests(users=0), out=tmp_path / "run", **QUICK)
    print_run(result.summary, tmp_path / "run")
    said = page_of(tmp_path / "run")
    assert "tested on 60 requests" in said
    assert "--request" in said + capsys.readouterr().out
    assert not [word for word in ("Latest likes", "train.parquet", "None", "nan") if word in said]
    assert "requests in each of its two arms" in said
    key = result.details["examples"][0]["request"]
    assert rs.show(tmp_path / "run", request=key).story == result.show(request=key).story
    again = rs.choose(tmp_path / "run", "balanced", out=tmp_path / "again")
    assert again.summary["systems"] == result.summary["systems"]


def test_a_request_shows_only_the_history_before_it(tmp_path):
    users = np.tile(np.arange(30), 3)
    times = np.repeat([1_600_000_000, 1_600_000_001, 1_800_000_000], 30)
    events = pl.DataFrame({"user": users, "item": np.repeat([60, 61, 62], 30), "timestamp": times})
    result = rs.tune(**requests(users=30), events=events, out=tmp_path / "run", **QUICK)
    assert result.summary["users"]["users"] == 15
    user = result.details["examples"][0]["user"]
    shown = rs.show(tmp_path / "run", user)
    assert shown.story == result.show(user).story
    assert (shown.story["request"], shown.history) == (str(90 + int(user)), ["61", "60"])
    again = rs.choose(tmp_path / "run", "balanced", out=tmp_path / "again")
    assert again.summary["systems"] == result.summary["systems"]


@pytest.fixture(scope="module")
def ruled(log, quick, tmp_path_factory):
    item = pl.col("item")
    items = generate(users=200, items=150, events=5_000)[1].with_columns(
        brand=pl.format("b{}", item % 12),
        size=pl.when(item % 5 == 4).then(pl.lit("small")).otherwise(pl.lit("large")),
        margin=1 + item % 7,
    )
    rules = {"max_per": {"brand": 2}, "apart": {"genres": 3}, "at_least": "size=small:2"}
    rules |= {"pin": {1: 149}, "exposure_share": "size=small:0.3"}
    out = tmp_path_factory.mktemp("ruled") / "run"
    settings = quick | rules | {"value": "margin", "provider": "brand", "gain": "scores"}
    return rs.run(events=log, items=items, out=out, **settings), out, items


def test_each_rules_cost_is_that_of_the_rule_alone(ruled, capsys):
    result, folder, items = ruled
    rows = {row["rule"]: row for row in result.summary["rules"]}
    assert len(rows) == 6
    test, reranker = result.test, result.tuning.reranker(result.tuning.best())
    given = {"history": test.plain.history, "items": items}
    slates = {
        name: reranker.rerank(test.plain.candidates, test.plain.space, rules=rules, **given)
        for name, rules in (
            ("base", rs.Rules(value="margin")),
            ("pinned", rs.Rules(value="margin", pin={1: 149})),
        )
    }
    wanted = rs.evaluate(slates, truth=test.reference.held_out).comparisons["pinned"]["ndcg"]
    assert rows["pinned items"]["ndcg"]["change"] == pytest.approx(wanted.change, abs=0.01)
    assert wanted.change < -0.05
    unmet = {one.rule: len(one.rows) for one in test.batch.unmet(result.slates["tuned"])}
    assert unmet
    assert {name: rows[name]["unmet"] for name in unmet} == unmet
    print_run(result.summary)
    for said in (page_of(folder), " ".join(capsys.readouterr().out.split())):
        assert "lists that miss one of your rules" in said
        assert "Exposure by brand" in said


def test_exposure_by_group_is_weighted_by_position(ruled):
    result, _, items = ruled
    slots = result.slates["tuned"].to_frame().join(items, on="item")
    weights = 1 / np.log2(slots["rank"].to_numpy() + 1)
    rows = {row["label"]: row for row in result.summary["exposure_by"]["size"]["rows"]}
    small = (slots["size"] == "small").to_numpy()
    assert rows["small"]["exposure"] == pytest.approx(weights[small].sum() / weights.sum())
    assert rows["small"]["slots"] == pytest.approx(small.mean())


def test_a_share_that_the_candidates_cannot_reach_is_in_the_verdict():
    items = pl.DataFrame({"item": range(70), "size": ["large"] * 58 + ["small"] * 12})
    result = rs.tune(**requests(users=0), items=items, exposure_share="size=small:0.5", **QUICK)
    assert "fall short of your rule of 50% of all slots" in " ".join(answer(result.summary).notes)


def test_with_no_setting_chosen_after_is_the_rescored_lists(tmp_path):
    pools = requests(users=0)
    hits = pools["truth"].select("request_id", "item", hint=1.0)
    pools["candidates"] = pools["candidates"].join(hits, how="left", on=hits.columns[:2])
    pools["candidates"] = pools["candidates"].with_columns(score_hint=pl.col("hint").fill_null(0))
    result = rs.tune(**pools, method="mmr", trials=2, k=5, floor={"ndcg": 50}, out=tmp_path)
    assert (result.summary["chosen"], result.details["after"]) == (None, "gain")
    wanted = result.summary["comparisons"]["gain"]["ndcg"]["change"]
    assert result.details["segments"][0]["ndcg"]["change"] == pytest.approx(wanted)
    assert "is the re-scored lists, which the run does not deliver" in page_of(tmp_path)


def test_another_trial_keeps_the_rules(ruled, tmp_path):
    again = rs.choose(ruled[1], "balanced", out=tmp_path)
    assert again.summary["rules"] == ruled[0].summary["rules"]
    assert again.summary["systems"] == ruled[0].summary["systems"]
