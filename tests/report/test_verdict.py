import copy
import json
import re

import numpy as np
import polars as pl
import pytest

import recsys as rs
from recsys.experiment.choosing.verdict import judge
from recsys.report.run import limits, variety, wording
from recsys.report.run.steps import step_metrics
from recsys.report.run.terminal import print_verdict
from recsys.report.run.verdict import answer

CLEAR, FLAT, UNSURE, LOSS = (
    (0.2, 0.1, 0.3),
    (0.01, -0.01, 0.03),
    (0, -0.05, 0.05),
    (-0.1, -0.15, -0.05),
)


@pytest.fixture
def judged(finished):
    """The verdict and its words, for a run whose test came out as given."""

    def of(ndcg=FLAT, ild=CLEAR, rescored=None, means=(0.5, 0.6), change=lambda summary: None):
        summary = copy.deepcopy(finished[0].summary)
        summary["goal"]["floors"] = {"ndcg": 0.98}
        summary["systems"]["base"]["ild"], summary["systems"]["tuned"]["ild"] = means
        changes = summary["comparisons"]
        changes["gain"] = copy.deepcopy(changes["tuned"])
        for system, name, found in (
            ("tuned", "ndcg", ndcg),
            ("tuned", "ild", ild),
            ("gain", "ndcg", rescored or FLAT),
        ):
            changes[system][name] |= zip(("change", "low", "high"), found, strict=True)
        summary["systems"]["gain"] = dict(summary["systems"]["base"])
        summary["steps"] = {"gain": changes["gain"], "tuned": summary["steps"]["tuned"]}
        change(summary)
        summary["verdict"] = vars(verdict := judge(summary))
        said = answer(summary)
        return verdict, " ".join([said.headline, *said.findings, *said.advice, *said.notes])

    return of


@pytest.mark.parametrize(
    ("test", "advice", "delivers", "words"),
    [
        ({}, "ship", "tuned", "Ship it"),
        ({"ndcg": UNSURE}, "test", "tuned", "(-5.0% to +5.0%), and your limit is -2.0%"),
        ({"ndcg": LOSS}, "keep", "base", "went too far: accuracy changed by -10.0%"),
        ({"ndcg": LOSS, "rescored": CLEAR}, "rescore", "gain", "Only re-scoring helps"),
        ({"ild": UNSURE}, "keep", "base", "no clear gain in variety"),
        ({"means": (0.0036, 0.0038)}, "keep", "base", "from 0.0036 to 0.0038"),
    ],
)
def test_the_advice_follows_the_intervals(test, advice, delivers, words, judged):
    verdict, said = judged(**test)
    assert (verdict.advice, verdict.delivers) == (advice, delivers)
    assert words in said
    assert ("in each of its two arms" in said) == (advice in ("ship", "test"))
    assert not re.search(r"ILD|NDCG|slate|\bbase\b", said)


@pytest.mark.parametrize(("change", "advice"), [(-0.1, "ship"), (0.1, "keep")])
def test_a_floor_on_a_metric_where_less_is_better_is_a_ceiling(change, advice, judged):
    def with_gini(summary):
        summary["goal"]["floors"] = {"gini": 1.0}
        summary["comparisons"]["tuned"]["gini"]["change"] = change

    assert judged(change=with_gini)[0].advice == advice


def test_rescoring_must_keep_the_users_own_floors(judged):
    def floored(summary):
        summary["goal"]["own_floors"] = {"ndcg": 1.5}

    assert judged(ndcg=LOSS, rescored=CLEAR, change=floored)[0].advice == "keep"


@pytest.mark.parametrize(("asked", "advice"), [(["ild"], "keep"), ([], "rescore")])
def test_rescoring_is_not_shipped_against_the_users_own_goal(asked, advice, judged):
    def narrower(summary):
        summary["goal"]["own_maximize"] = asked
        summary["comparisons"]["gain"]["ild"] |= {"change": -0.1, "low": -0.15, "high": -0.05}

    verdict, said = judged(ndcg=LOSS, rescored=CLEAR, change=narrower)
    assert verdict.advice == advice
    assert ("costs the variety you asked for" if asked else "10.0% less variety than") in said


@pytest.mark.parametrize(("metric", "advice"), [("value", "ship"), ("coverage", "keep")])
def test_value_is_a_gain_without_variety_but_coverage_is_not(metric, advice, judged):
    def raised(summary):
        summary["goal"]["maximize"] = ["ndcg", "ild", metric]
        summary["systems"]["base"][metric], summary["systems"]["tuned"][metric] = 0.5, 0.6
        summary["comparisons"]["tuned"][metric] = {"change": 0.2, "low": 0.1, "high": 0.3}

    verdict, said = judged(ild=FLAT, change=raised)
    assert verdict.advice == advice
    assert ("Ship it: more value" in said) == (advice == "ship")


def test_categories_that_rise_in_a_flawed_space_are_only_worth_a_live_test(judged):
    def flawed(summary):
        summary["space_flaw"] = "no_taste"
        summary["systems"]["base"]["categories"], summary["systems"]["tuned"]["categories"] = 5, 6
        summary["comparisons"]["tuned"]["categories"] = {"change": 0.2, "low": 0.1, "high": 0.3}

    verdict = judged(change=flawed)[0]
    assert (verdict.advice, verdict.reason, verdict.gains) == ("test", "no_taste", ["categories"])


def test_a_clear_change_of_under_one_percent_is_no_gain(judged):
    def barely(summary):
        summary["goal"]["maximize"] = ["novelty"]
        summary["systems"]["tuned"]["novelty"] = 1.005 * summary["systems"]["base"]["novelty"]
        summary["comparisons"]["tuned"]["novelty"] |= {"change": 0.005, "low": 0.004, "high": 0.006}

    assert judged(change=barely)[0].reason == "trivial"


def test_the_users_own_choice_is_delivered_even_below_a_floor(judged):
    verdict, said = judged(LOSS, change=lambda summary: summary["chosen"].update(after_test=True))
    assert (verdict.advice, verdict.delivers) == ("test", "tuned")
    assert "below your limit on accuracy" in said


def test_an_arms_size_is_rounded_up(judged):
    said = judged(change=lambda summary: summary["live_test"].update(users=12_001))[1]
    assert "about 13,000 users" in said


@pytest.mark.parametrize(("change", "told"), [(CLEAR, True), (LOSS, False)])
def test_a_future_gap_that_grew_is_told_of(change, told, judged):
    def gap(summary):
        found = zip(("change", "low", "high"), change, strict=True)
        summary["comparisons"]["tuned"]["future_gap"] |= found

    assert ("match less well than today" in judged(change=gap)[1]) == told


def test_a_metric_whose_floor_is_in_doubt_gets_a_tile(finished):
    summary = copy.deepcopy(finished[0].summary)
    summary["verdict"]["floors"] = {"recall": "unsure", "novelty": "kept"}
    assert step_metrics(summary) == ["ndcg", "ild", "recall", "coverage"]


def test_a_large_change_in_a_small_variety_is_no_gain(judged):
    verdict, said = judged(means=(0.02, 0.028))
    assert verdict.reason == "trivial"
    assert "it gives no real gain in variety" in said


def test_the_headline_tells_of_accuracy_that_the_rules_lost(judged):
    def ruled(summary):
        changes = summary["against_rules"] = copy.deepcopy(summary["comparisons"]["tuned"])
        changes["ndcg"] |= {"change": 0.2, "low": 0.1, "high": 0.3}
        summary["goal"]["against"], summary["systems"]["rules"] = (
            "rules",
            summary["systems"]["base"],
        )

    assert "more variety, for 10.0% less accuracy than today" in judged(LOSS, change=ruled)[1]


def test_the_limits_are_spelt_out(finished):
    floors = {
        "ndcg": 0.98,
        "recall": 0.98,
        "ild": 1.0,
        "ild_taste": 1.0,
        "gini": 1.25,
        "novelty": 0,
    }
    goal = finished[0].summary["goal"] | {"floors": floors}
    assert limits.stated({"goal": goal}) == (
        "Your limits, measured from today's ranking: at least 98% of its accuracy and likes found; "
        "at least 100% of its variety; at most 80% of its Gini."
    )


def test_the_signs_of_real_variety_are_told_for_and_against(finished):
    summary = copy.deepcopy(finished[0].summary)
    for name, change in (("near_duplicates", -0.2), ("future_gap", 0.2), ("interests_served", 0)):
        found = {"change": change, "low": change - 0.1, "high": change + 0.1}
        summary["comparisons"]["tuned"][name] = found
    assert variety.signs(summary, "tuned").startswith(
        "The lists hold fewer near-duplicates. But they match less well how varied"
    )


def test_the_cost_of_variety_is_set_against_what_rescoring_won(judged):
    def means(summary):
        for system, ndcg in (("base", 0.10), ("gain", 0.14), ("tuned", 0.13)):
            summary["systems"][system]["ndcg"] = ndcg

    assert "gives up 25% of what re-scoring had won" in judged(change=means)[1]


@pytest.mark.parametrize(
    ("ratio", "words"),
    [
        (0.989, "kept 98.9% of the likes found (your limit: at least 98%), too narrow a margin"),
        (0.95, "had 95.0% of the likes found (your limit: at least 98%)."),
    ],
)
def test_keeping_gives_the_true_reason(ratio, words, judged):
    def nothing_chosen(summary):
        summary["chosen"], summary["goal"]["floors"] = None, {"recall": 0.98}
        summary["offers"]["balanced"]["misses"] = {"recall": ratio}

    assert words in judged(change=nothing_chosen)[1]


def test_each_step_is_compared_with_the_one_before(finished):
    summary = finished[0].summary
    names = ["base", *summary["steps"]]
    means = [summary["systems"][name]["ndcg"] for name in names]
    found = [step["ndcg"]["change"] for step in summary["steps"].values()]
    assert names[-1] == "tuned"
    assert found == pytest.approx(np.divide(means[1:], means[:-1]) - 1)


def test_an_arm_of_that_size_detects_the_loss_four_times_in_five(finished):
    live, rng = finished[0].summary["live_test"], np.random.default_rng(0)
    assert live["loss"] == pytest.approx(0.2)
    today, changed = rng.choice(
        finished[0].evaluation.values["base"]["ndcg"], (2, 1500, live["users"])
    )
    changed = changed - live["loss"] * today.mean()
    error = np.sqrt((today.var(axis=1) + changed.var(axis=1)) / live["users"])
    found = np.abs(today.mean(axis=1) - changed.mean(axis=1)) > 1.96 * error
    assert found.mean() == pytest.approx(0.8, abs=0.03)


def test_a_log_with_no_taste_is_not_shipped_or_delivered(log, quick, tmp_path, capsys):
    shuffled = log.with_columns(pl.col("item").shuffle(0))
    result = rs.run(events=shuffled, out=tmp_path, **quick | {"keep": 0.3, "gain": "scores"})
    summary = json.loads((tmp_path / "summary.json").read_bytes())
    assert summary["comparisons"]["tuned"]["ild"]["low"] > 0
    assert summary["verdict"]["advice"] == "keep"
    assert summary["verdict"]["reason"] in ("no_taste", "collapsed")
    delivered = pl.read_parquet(tmp_path / "recommendations.parquet")
    assert delivered.select((pl.col("score").diff().over("user") <= 0).all()).item()
    assert rs.Tuned.load(tmp_path).reranker.diversity == 0
    print_verdict(result.summary)
    assert "Keep the current ranking" in capsys.readouterr().out


def test_a_log_with_taste_is_seen_to_have_it(finished):
    summary = finished[0].summary
    assert summary["space_flaw"] is None
    assert "Nothing independent confirms the variety" in " ".join(answer(summary).notes)


def test_a_collapsed_space_is_no_gain(log, quick):
    vectors = 1 + 0.15 * np.random.default_rng(0).normal(size=(150, 8))
    summary = rs.run(events=log, embeddings=vectors, **quick | {"keep": 0.3}).summary
    assert summary["comparisons"]["tuned"]["ild"]["low"] > 0
    assert summary["verdict"]["reason"] == "collapsed"
    assert summary["verdict"]["delivers"] != "tuned"


def test_rules_that_break_a_floor_become_what_is_judged_by(log, quick):
    rare = log["item"].value_counts().sort(pl.col("count"), "item")["item"][:4]
    summary = rs.run(events=log, pin=dict(enumerate(rare, 1)), **quick).summary
    assert summary["comparisons"]["tuned"]["ndcg"]["high"] < quick["keep"] - 1
    assert summary["verdict"]["floors"]["ndcg"] != "broken"
    assert "measured from the list with the rules applied" in " ".join(answer(summary).notes)
    summary["against_rules"]["ndcg"] |= {"change": -0.5, "low": -0.6, "high": -0.4}
    assert judge(summary).reason == "broken"


def test_a_change_that_the_t_test_doubts_has_no_colour():
    found = {"change": 0.631, "low": 0.631, "high": 0.631}
    assert [wording.colour(found | {"p_value": p}) for p in (0.39, 0.01)] == ["unclear", "better"]
