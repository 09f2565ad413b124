import polars as pl
import pytest

import recsys as rs
from recsys.data.ids import Ids
from recsys.experiment.config import ExperimentOptions
from recsys.experiment.pipeline.plan import Plan
from recsys.experiment.tuning import search
from recsys.experiment.tuning.goal import Goal
from recsys.experiment.tuning.local_search import LocalSearch
from recsys.metrics.paired import Ratio
from recsys.metrics.scoring import Reference


def goal_of(**options):
    return Goal.of(ExperimentOptions(**options))


def ratios(goal, error=0.0, **given):
    return {m.name: Ratio(given.get(m.name, 2.0), error, 100) for m in goal.metrics}


def test_an_aim_comes_before_the_score_and_after_the_floors():
    goal = goal_of(maximize="recall", aim={"ild": 1.2, "coverage": 1.5})
    settings = [
        ratios(goal, ndcg=0.5),
        ratios(goal, ndcg=0.9),
        ratios(goal, recall=9, ild=1.0),
        ratios(goal, recall=9, ild=1.1),
        ratios(goal, recall=2),
        ratios(goal, recall=3),
    ]
    merits = [goal.merit(one) for one in settings]
    assert merits == sorted(set(merits))


def test_the_default_goal_is_the_product_of_the_surpluses():
    goal = goal_of()
    assert not goal.aims
    found = ratios(goal, ndcg=1.08, ild=1.2, coverage=1.48)
    assert goal.score(found) == pytest.approx(0.1 * 0.2 * 0.5)


def test_accuracys_surplus_is_the_smaller_ones_beyond_its_noise():
    goal = goal_of()
    found = ratios(goal, ndcg=1.08, ild=1.2, coverage=1.48) | {"recall": Ratio(1.03, 0.01, 100)}
    assert goal.score(found) == pytest.approx((0.05 - 0.012816) * 0.2 * 0.5)


def test_no_facet_of_a_blend_is_starved():
    reference = Reference(Ids.count(1), 10, 1)
    goal = goal_of().for_stage(reference, ["taste", "categories"])
    even = ratios(goal, ild=1.2, ild_taste=1.2, categories=1.2)
    uneven = ratios(goal, ild=1.3, ild_taste=1.59, categories=1.01)
    assert goal.merit(even) > goal.merit(uneven)
    for name in ("ild_taste", "ild_categories", "categories"):
        assert not goal.qualifies(ratios(goal, **{name: 0.99}))


def test_the_local_search_finds_a_known_best_point():
    goal = goal_of()
    local = LocalSearch({"diversity": 0.3, "exposure": 0.1}, goal, 30, spread=False)
    for _ in range(30):
        if (point := local.ask()) is not None:
            d, e = point["diversity"], point["exposure"]
            local.tell(point, ratios(goal, ndcg=1.98 - d - e, ild=1 + d, coverage=0.98 + e))
    assert local.best == pytest.approx({"diversity": 1 / 3, "exposure": 1 / 3}, abs=0.04)


def test_the_local_search_trades_fields_along_a_floor():
    goal = goal_of(maximize=["ild", "coverage"])
    local = LocalSearch({"diversity": 0.3, "exposure": 0.1}, goal, 30, spread=False)
    for _ in range(30):
        if (point := local.ask()) is not None:
            d, e = point["diversity"], point["exposure"]
            local.tell(point, ratios(goal, ndcg=1.78 - d - e, ild=1 + 5 * d, coverage=1 + 5 * e))
    assert local.merit[1] == pytest.approx(3, rel=0.02)


def test_each_method_starts_where_it_gives_up_as_much_gain_as_the_leader(log, quick):
    asked = {"method": ["mmr", "msd", "ssd"], "trials": 16, "maximize": ["ild", "coverage"]}
    trials = rs.run(events=log, **quick | asked).tuning.trials
    order = [trial.method for trial in trials]
    assert order[:12] == ["mmr"] * 6 + ["msd"] * 3 + ["ssd"] * 3
    assert len(set(order[12:])) == 2
    goal = goal_of(maximize=["ild", "coverage"], keep=quick["keep"])
    leader, follower = max(trials[:6], key=lambda trial: goal.merit(trial.ratios)), trials[6]
    assert follower.fields["exposure"] == leader.fields["exposure"]
    assert follower.fields["diversity"] != leader.fields["diversity"]
    assert follower.means["ndcg"] == pytest.approx(leader.means["ndcg"], rel=0.1)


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


@pytest.mark.parametrize(("floor", "all_lists"), [({"ild": 1}, False), ({"coverage": 0.5}, True)])
def test_trials_take_the_lists_with_a_hit_unless_a_floor_needs_all(
    log, quick, monkeypatch, floor, all_lists
):
    settings = quick | {"pool": 10, "k": 5, "trials": 1, "floor": floor, "gain": "scores"}
    settings |= {"method": "mmr", "search": {"mmr": {"novelty": 0, "exposure": 0}}}
    whole = rs.run(events=log, **settings).tuning.trials[0]
    monkeypatch.setattr(search, "_LEAST_LISTS", some := whole.ratios["ndcg"].users - 15)
    part = rs.run(events=log, **settings).tuning.trials[0]
    assert (part.ratios["ndcg"].users == some) != all_lists
    assert part.ratios["ndcg"].ratio == pytest.approx(whole.ratios["ndcg"].ratio)
    assert part.means["ndcg"] == pytest.approx(whole.means["ndcg"])


def test_a_samples_weights_restore_the_share_of_lists_with_a_hit(finished):
    stage = finished[0].test

    def hit_share(of):
        lists = of.plain.candidates
        hit = lists.count(lists.shared_with(of.reference.held_out)) > 0
        return hit.mean(), of.weighted({"hit": hit})["hit"].mean()

    plain, weighted = hit_share(stage.informative(20))
    assert plain == pytest.approx(20 / 24)
    assert plain != weighted == pytest.approx(hit_share(stage)[0])


def test_cover_is_left_out_of_a_large_search_unless_it_is_asked_for(log, quick, monkeypatch):
    monkeypatch.setattr(search, "_MOST_PAIRS", 100)
    tried = [
        rs.run(events=log, **quick | {"method": asked, "source": "knn", "trials": 1}).tuning.spaces
        for asked in ((), "cover")
    ]
    assert [list(spaces) for spaces in tried] == [
        ["density", "mmr", "msd", "dpp", "ssd"],
        ["cover"],
    ]


@pytest.mark.parametrize(("metric", "searched"), [("ild", False), ("future_gap", True)])
def test_match_is_searched_only_for_a_gap(metric, searched):
    [space] = Plan.of(ExperimentOptions(method="density", maximize=metric)).spaces
    assert ("match" in space.ranges) == searched
    assert searched or space.build({}).match == 0


def test_rules_that_break_a_floor_become_what_the_report_judges_by(log, quick):
    rare = log["item"].value_counts().sort(pl.col("count"), "item")["item"][:4]
    result = rs.run(events=log, pin=dict(enumerate(rare, 1)), **quick)
    summary, means = result.summary, result.evaluation
    assert summary["goal"]["against"] == "rules"
    assert summary["comparisons"]["tuned"]["ndcg"]["high"] < quick["keep"] - 1
    change = means["tuned"]["ndcg"] / means["rules"]["ndcg"] - 1
    assert summary["against_rules"]["ndcg"]["change"] == pytest.approx(change)
