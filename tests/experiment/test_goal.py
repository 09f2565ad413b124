import polars as pl
import pytest

import recsys as rs
from recsys.experiment.config import ExperimentOptions
from recsys.experiment.tuning.goal import Goal
from recsys.metrics.paired import Ratio
from recsys.report.decision import decide


def goal_of(**options):
    return Goal.of(ExperimentOptions(**options))


def ratios(goal, error=0.0, **given):
    return {m.name: Ratio(given.get(m.name, 2.0), error, 100) for m in goal.metrics}


def test_a_missed_aim_costs_its_ratio_and_for_ild_the_fifth_power():
    goal = goal_of(maximize="recall", aim={"ild": 1.2, "coverage": 1.5})
    assert goal.score(ratios(goal)) == pytest.approx(2)
    assert goal.score(ratios(goal, coverage=1.2)) == pytest.approx(2 * 1.2 / 1.5)
    assert goal.score(ratios(goal, ild=1.1)) == pytest.approx(2 * (1.1 / 1.2) ** 5)
    assert goal.qualifies(ratios(goal, ild=0.5))


def test_only_the_default_goal_has_aims_and_zero_lifts_one():
    assert not goal_of(maximize="ild").aims
    usual, lifted = goal_of(), goal_of(aim={"ild": 0})
    mean = (1.05 * 2**4) ** (1 / 5)
    assert lifted.score(ratios(lifted, ild=1.05)) == pytest.approx(mean)
    assert usual.score(ratios(usual, ild=1.05)) == pytest.approx(mean * (1.05 / 1.14) ** 5)


def test_the_usual_aim_for_coverage_comes_down_to_what_the_candidates_allow():
    assert goal_of().within_reach(1.5).aims["coverage"] == pytest.approx(1.3)
    assert goal_of().within_reach(9).aims["coverage"] == 1.6
    assert goal_of(aim={"coverage": 1.6}).within_reach(1.5).aims["coverage"] == 1.6


@pytest.mark.parametrize(
    ("ndcg", "error", "qualifies", "certified"),
    [(0.99, 0.005, True, True), (0.99, 0.01, False, False), (1.02, 0.1, True, False)],
)
def test_a_floor_holds_at_its_bound_whose_margin_is_capped(ndcg, error, qualifies, certified):
    goal = goal_of(maximize="ild")
    found = ratios(goal, error, ndcg=ndcg)
    assert (goal.qualifies(found), not goal.uncertified(found)) == (qualifies, certified)


def test_tuning_samples_its_users_and_the_test_scores_all(log, quick, finished):
    sampled = rs.run(events=log, tuning_users=40, **quick)
    counts = [run.tuning.trials[0].ratios["ndcg"].users for run in (sampled, finished[0])]
    assert counts[0] == 40 < counts[1]
    assert sampled.summary["users"] == finished[0].summary["users"]


def test_rules_that_break_a_floor_become_what_the_report_judges_by(log, quick):
    rare = log["item"].value_counts().sort(pl.col("count"), "item")["item"][:4]
    result = rs.run(events=log, pin=dict(enumerate(rare, 1)), **quick)
    summary, means = result.summary, result.evaluation
    assert summary["goal"]["against"] == "rules"
    assert summary["comparisons"]["tuned"]["ndcg"]["high"] < quick["keep"] - 1
    change = means["tuned"]["ndcg"] / means["rules"]["ndcg"] - 1
    assert summary["against_rules"]["ndcg"]["change"] == pytest.approx(change)
    answer = decide(summary)
    assert answer.tone != "bad"
    assert "under your rules" in answer.answer
    summary["against_rules"]["ndcg"] |= {"change": -0.5, "low": -0.6, "high": -0.4}
    assert decide(summary).tone == "bad"
    assert "fell short of 80% of the ruled base's NDCG" in " ".join(decide(summary).notes)
    plot = result.plots()["trade_off"]
    assert {"Rules", "Base"} & {trace.name for trace in plot.data} == {"Rules"}
    assert plot.layout.yaxis.title.text == "NDCG, change from the ruled base"
