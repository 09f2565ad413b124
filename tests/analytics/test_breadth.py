import json
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import recsys as rs
from recsys.cli.main import main


@pytest.fixture(scope="module")
def space():
    noise = 0.1 * np.random.default_rng(0).normal(size=(200, 16))
    return rs.Embeddings(np.eye(16)[np.arange(200) // 50] + noise)


@pytest.fixture(scope="module")
def events():
    """Each of the north keeps to one topic; the south has four, until it narrows in July."""
    rng, rows = np.random.default_rng(0), []
    for user in range(40):
        for month in (1, 7):
            among = 50 if user < 20 or month == 7 else 200
            for item in (rng.choice(among, 16, replace=False) + 50 * user) % 200:
                country = "north" if user < 20 else "south"
                rows.append((user, item, datetime(2024, month, 5), country, f"<b>{item}"))
    return pd.DataFrame(rows, columns=["CustomerID", "item", "InvoiceDate", "Country", "title"])


def test_rows_match_each_history(events, space):
    found = rs.interest_breadth(rs.ItemLists.from_frame(events), space)
    for user, items in events.groupby("CustomerID")["item"]:
        row = found.row(user, named=True)
        assert row["n"] == items.nunique()
        assert row["density"] == pytest.approx(rs.semantic_density(space.vectors[items.unique()]))
        assert row["low"] < row["density"] < row["high"]
    assert found["percentile"][:20].min() > 50 > found["percentile"][20:].max()


def test_one_item_has_no_density(space):
    events = pl.DataFrame({"user": ["a", "b", "b"], "item": [0, 1, 2]})
    found = rs.breadth(events, space, shape=True)
    assert found.users.select("n", "density", "low", "percentile").row(0) == (
        1,
        None,
        None,
        None,
    )
    assert found.figures["undefined"] == 1
    with pytest.raises(rs.InputError, match="no user has two"):
        rs.breadth(events[:2], space)


def test_cohorts_windows_slates_and_interests_in_one_call(events, space):
    slates = pl.DataFrame({"user": np.repeat(np.arange(40), 4), "item": [0, 50, 100, 150] * 40})
    found = rs.breadth(events, space, by="Country", window="quarter", slates=slates, shape=True)
    density = (found.users["density"] - found.users["random"]).to_numpy()
    welch = stats.ttest_ind(density[:20], density[20:], equal_var=False)
    assert found.comparisons["low"][0] == pytest.approx(welch.confidence_interval().low, abs=1e-3)
    assert found.windows["users"].to_list() == [40, 40]
    change = (found.windows["mean"] - found.windows["random"]).diff()[1]
    assert found.windows["shift"][1] == pytest.approx(change)
    assert found.figures["trend"]["delta"] == pytest.approx(2 * change, rel=0.01)
    assert found.users["modes"][:20].max() == 1 < found.users["modes"][20:].min()
    text = " ".join(found.findings)
    for phrase in ("north is narrower than south", "interests narrowed", "Slates are broader"):
        assert phrase in text
    assert found.figures["reliability"] > 0.7
    assert "&lt;b&gt;" in found._repr_html_()
    assert "<b>" not in found._repr_html_()


def test_newcomers_do_not_make_a_trend(events, space):
    north = events[events["Country"] == "north"]
    late = events[(events["Country"] == "south") & (events["InvoiceDate"] < "2024-02")]
    found = rs.breadth(pd.concat([north, late]), space, window="month")
    assert found.windows["mean"].diff()[1] > 0.2
    assert abs(found.figures["trend"]["delta"]) < 0.1  # The means would make it 0.4 a year.


def test_weights_by_recency_and_propensity(space):
    days = [datetime(2024, 1, day) for day in (1, 2, 3, 4, 5)]
    log = pl.DataFrame(
        {"user": 1, "item": [0, 60, 1, 0, 9], "timestamp": days, "p": [0.5, 0.1, 0.2, 0.5, 1.0]}
    ).with_columns(rating=pl.Series([5, 5, 5, 5, 1]))
    for options, weights in (({"half_life": 1}, [4, 1, 2]), ({"propensities": "p"}, [2, 10, 5])):
        expected = rs.semantic_density(space.vectors[[0, 60, 1]], weights)
        assert rs.interest_breadth(log, space, **options)["density"][0] == pytest.approx(expected)


def test_the_command_measures_in_the_taste_space(events, tmp_path, capsys):
    events.to_csv(log := tmp_path / "log.csv", index=False)
    out = tmp_path / "users.csv"
    words = ["breadth", str(log), "--by", "Country", "--window", "month", "--out", str(out)]
    assert main([*words, "--compare", "south", "north", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["comparisons"][0]["delta"] < 0
    written = pl.read_csv(out)
    assert (written["random"] == 0).all()
    assert main(words) == 0
    assert "The narrowest users" in capsys.readouterr().out
    for wrong in (["--compare", "east", "north"], ["--window", "often"], ["--out", str(log)]):
        assert main([*words, *wrong]) == 2
    assert main([*words, "--windows-out", str(out)]) == 2
    assert "--out and --windows-out must be two files" in capsys.readouterr().err


def test_factors_of_these_events_give_way_to_the_taste_space(events, caplog):
    space = rs.ALS(factors=8).fit(rs.ItemLists.from_frame(events)).embeddings
    assert rs.interest_breadth(events, space).equals(rs.interest_breadth(events))
    assert "taste space is used instead" in caplog.text
    assert rs.breadth(events, space, in_sample=False).figures["space"] == "given"
    assert rs.breadth(events[events["CustomerID"] % 4 == 0], space).figures["space"] == "given"
    assert "not all the events" in caplog.text


def test_popular_items_weigh_less_by_the_root_of_their_users(space):
    log = pl.DataFrame({"user": [0, 0, 0, 1, 2, 3], "item": [0, 1, 60, 60, 60, 60]})
    expected = rs.semantic_density(space.vectors[[0, 1, 60]], [1, 1, 0.5])
    table = pl.DataFrame({"item": [0, 1, 60], "propensity": [0.2, 0.2, 0.4]})
    for source in ("popularity", table):
        found = rs.interest_breadth(log, space, propensities=source)
        assert found["density"][0] == pytest.approx(expected)


def test_reliability_is_the_share_of_variance_that_is_not_noise():
    rng = np.random.default_rng(0)
    space = rs.Embeddings(np.r_[rng.normal(0.6, 1, (500, 8)), rng.normal(0, 1, (500, 8))])
    share = rng.uniform(0.2, 0.8, (3_000, 1))

    def histories():
        items = np.argsort(rng.random((3_000, 500)))[:, :30]
        return rs.ItemLists.from_arrays(items + 500 * (rng.random(items.shape) > share))

    first, again = histories(), histories()
    tables = (rs.interest_breadth(lists, space) for lists in (first, again))
    retest = stats.spearmanr(*(users["density"] - users["random"] for users in tables))[0]
    assert rs.breadth(first, space).figures["reliability"] == pytest.approx(retest, abs=0.07)


def test_the_least_history_is_of_a_user_and_not_of_a_window(events, space):
    short = events.drop(events.index[1:32])
    found = rs.interest_breadth(short, space, window="month", min_history=17)
    assert found["user"].unique().sort().to_list() == list(range(1, 40))
    assert (found["n"] == 16).all()


def test_slates_are_set_against_the_density_and_ties_share_a_rank(events, space):
    slates = pl.DataFrame({"user": np.repeat(np.arange(40), 2), "item": [0, 50] * 40})
    twins = pd.concat([events, events[:32].assign(CustomerID=40)])
    found = rs.interest_breadth(twins, space, slates=slates)
    assert found["slate_gap"].equals(found["slate_density"] - found["density"])
    expected = (stats.rankdata(found["density"]) - 0.5) * 100 / 41
    np.testing.assert_allclose(found["percentile"], expected)


def test_titles_are_the_commonest_and_users_may_lack_a_cohort(space):
    log = pl.DataFrame({"user": [1, 1, 2, 2, 3, 3], "item": [0, 1] * 3})
    log = log.with_columns(title=pl.Series(["a", None, "b", None, "b", None]))
    users = pl.DataFrame({"user": [3, 1], "plan": ["paid", "free"]})
    found = rs.breadth(log, space, by="plan", users=users)
    assert sorted(found.narrowest["items"][0]) == ["1", "b"]
    assert found.users["plan"].to_list() == ["free", None, "paid"]
    for options, message in (
        ({"by": "plan", "users": users, "compare": ("paid", "paid")}, "needs two values"),
        ({"users": users}, "needs --by"),
    ):
        with pytest.raises(rs.InputError, match=message):
            rs.breadth(log, space, **options)
    with pytest.raises(rs.InputError, match="an event of user 2 has 0"):
        rs.breadth(log.with_columns(p=pl.Series([2, 3, 7, 0, 20, 1])), space, propensities="p")


def test_cohorts_are_corrected_for_their_number(events, space):
    tests = rs.breadth(events.assign(lot=events["CustomerID"] % 4), space, by="lot").comparisons
    assert tests["p_adjusted"].min() == pytest.approx(min(1, 4 * tests["p_value"].min()))


def test_with_two_windows_the_trend_is_a_paired_test(events, space):
    found = rs.breadth(events, space, window="month")
    excess = found.user_windows["density"] - found.user_windows["random"]
    paired = stats.ttest_rel(*excess.to_numpy().reshape(-1, 2).T)
    assert found.figures["trend"]["p_value"] == pytest.approx(paired.pvalue, rel=0.01)
