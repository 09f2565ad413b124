"""Small, seeded versions of evaluation.quality.breadth."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest

import recsys as rs
from evaluation.quality import breadth as study
from recsys.candidates.taste import fit_taste
from recsys.density.bias import Bias


@pytest.fixture(scope="module")
def planted():
    likes, truth, topic = study.plant(np.random.default_rng(0), 500, 800, 8, 40)
    items = pl.DataFrame({"item": np.arange(800), "genres": [f"topic {at}" for at in topic]})
    return likes, truth, rs.breadth(likes, items=items, interests=8), topic


def test_planted_breadth_is_recovered_and_is_not_popularity(planted):
    likes, truth, found, _ = planted
    density = found.users["density"]
    assert study.correlation(density, truth) >= 0.94
    assert abs(study.correlation(density, study.popularity(rs.ItemLists.from_frame(likes)))) < 0.25
    assert found.figures["categories"]["correlation"] > 0.9
    assert found.figures["reliability"] > 0.8


def test_everything_shows_the_one_figure(planted):
    likes, _, found, _ = planted
    users = found.users
    assert users["density"].is_between(users["low"], users["high"]).all()
    assert users.sort("density")["percentile"].is_sorted()
    assert found.narrowest["density"][0] == users["density"].max()
    assert found.broadest["density"][0] == users["density"].min()
    assert (users["n"] + users["unmeasured"]).sum() == len(likes) > users["n"].sum()
    one_window = rs.interest_breadth(likes.with_columns(time=datetime(2024, 1, 1)), window="year")
    np.testing.assert_allclose(one_window["density"], users["density"], atol=1e-6)


def test_interests_are_the_topics_and_shares_are_the_users_own(planted):
    likes, _, found, topic = planted
    names = found.interests["interest"]
    assert sorted(name.partition(". ")[2] for name in names) == [f"topic {at}" for at in range(8)]
    own = pl.Series(topic[likes["item"]] == int(names[0][-1]))
    expected = likes.with_columns(own=own).group_by("user").agg(pl.col("own").mean()).sort("user")
    assert abs(found.user_interests[names[0]] - expected["own"]).mean() < 0.02
    assert (found.users["interest"] == names[0]).sum() == found.interests["users"][0]


def test_the_rerankers_targets_come_near_it(planted):
    likes, _, found, _ = planted
    history = rs.ItemLists.from_frame(likes)
    taste, density = fit_taste(history), found.users["density"].to_numpy()
    plain = rs.densities(history, taste)
    targets = Bias.fit(history, taste).corrected(plain).density
    assert abs(np.mean(targets - density)) < np.mean(plain.density - density) / 2


@pytest.mark.parametrize("given", [False, True])
def test_a_shuffled_log_has_no_findings(planted, given):
    likes, truth, *_ = planted
    history = rs.ItemLists.from_frame(likes)
    noise = np.random.default_rng(0).normal(size=(len(history.item_ids), 16))
    space = rs.Embeddings(noise + history.item_counts[:, None] / 40, history.item_ids)
    rows = []
    for rng in map(np.random.default_rng, range(5)):
        dealt = study.shuffle(likes, rng)
        assert dealt["item"].sort().equals(likes["item"].sort())
        users, row = study.chance_findings(dealt, space if given else None)
        rows.append(
            row | {"twin": abs(study.correlation(users["density"] - users["random"], truth))}
        )
    worst = pl.DataFrame(rows).max().row(0, named=True)
    assert max(worst["narrower"], worst["of the active"]) <= 0.05
    assert max(worst["reliability"], worst["twin"]) < 0.15
    assert sum(row["light v heavy"] for row in rows) <= 1


def test_a_catalogue_that_narrows_is_no_trend_in_users():
    rng, rows = np.random.default_rng(0), []
    space = rs.Embeddings(np.eye(8)[np.arange(400) // 50] + 0.1 * rng.normal(size=(400, 8)))
    for user in range(100):
        for year, among in ((2021, 400), (2022, 200), (2023, 100)):
            items = rng.choice(among, 12, replace=False)
            rows += [(user, item, datetime(year, 6, 1)) for item in items]
    found = rs.breadth(
        pl.DataFrame(rows, ["user", "item", "time"], orient="row"), space, window="year"
    )
    assert found.windows["mean"].diff().min() > 0.1
    assert found.figures["trend"]["p_value"] > 0.05
    assert found.windows["period"].to_list() == ["2021", "2022", "2023"]


def test_a_real_link_with_popularity_is_told(planted):
    likes, truth, found, _ = planted
    assert "popular items" not in " ".join(found.findings)
    fame = study.popularity(rs.ItemLists.from_frame(likes))
    alike = np.flatnonzero((truth > np.median(truth)) == (fame > np.median(fame)))
    linked = rs.breadth(likes.filter(pl.col("user").is_in(alike)))
    assert "narrow users also choose more popular items" in " ".join(linked.findings)
