"""Baskets, outcomes, cohorts at equal activity, and users' own trends."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import stats

import recsys as rs
from recsys.analytics.breadth.cohorts import binned
from recsys.analytics.breadth.outcomes import DAYS, EVENTS, RETURN, next_period, relate
from recsys.analytics.breadth.regression import Regression
from recsys.cli.main import main
from recsys.density.baseline import among_strangers

SPACE = rs.Embeddings(
    np.eye(16)[np.arange(800) % 8] + 0.1 * np.random.default_rng(0).normal(size=(800, 16))
)


def draw(rng, n, focus):
    """Items of which about the share `focus` have one topic."""
    topics = np.where(rng.random(n) < focus, rng.integers(8), rng.integers(8, size=n))
    return 8 * rng.choice(100, n, replace=False) + topics


@pytest.mark.parametrize("column", ["InvoiceNo", "timestamp"])
def test_whole_baskets_are_left_out(column):
    baskets = np.repeat(np.arange(5), [4, 1, 3, 6, 2])
    items, order = 8 * np.arange(16) + baskets % 2, np.random.default_rng(0).permutation(16)
    log = pl.DataFrame({"user": 1, "item": items, column: 1_700_000_000 + baskets})[order]
    row = rs.interest_breadth(log, SPACE).row(0, named=True)
    without = [rs.semantic_density(SPACE.vectors[items[baskets != left]]) for left in range(5)]
    assert row["density"] == pytest.approx(rs.semantic_density(SPACE.vectors[items]))
    assert (row["baskets"], row["error"]) == (5, pytest.approx(np.sqrt(4 * np.var(without))))
    assert row["density"] - row["low"] == pytest.approx(stats.t.ppf(0.975, 3) * row["error"])
    assert row["error"] > rs.interest_breadth(log.drop(column), SPACE)["error"][0]


def test_two_orders_give_no_interval_but_two_times_or_a_session_as_user_do():
    log = pl.DataFrame({"user": 1, "item": np.arange(12), "order_id": np.arange(12) // 6})
    assert rs.interest_breadth(log, SPACE).select("low", "short").row(0) == (None, True)
    for events, options in (
        (log, {"basket_column": "none"}),
        (log.select("user", "item", timestamp=pl.col("order_id") + 1_700_000_000), {}),
        (log.select("item", session_id="user"), {}),
    ):
        assert rs.interest_breadth(events, SPACE, **options)["low"][0] is not None


def test_chance_leaves_out_the_pairs_of_one_user():
    groups = np.repeat(np.arange(3), [5, 3, 2])
    vectors = SPACE.vectors[8 * np.arange(10) + groups]
    own = np.array([rs.semantic_density(vectors[groups == at]) for at in range(3)])
    pooled = np.full(3, rs.semantic_density(vectors))
    found = among_strangers(pooled, own, np.bincount(groups), np.zeros(3, int))
    assert found == pytest.approx((vectors @ vectors.T)[groups[:, None] != groups].mean(), abs=1e-6)


@pytest.fixture(scope="module")
def shop():
    """Busy users are broader and spend more. Only `loyal` follows breadth itself."""
    rng = np.random.default_rng(0)
    n, own = rng.integers(10, 90, 600), rng.uniform(-0.15, 0.15, 600)
    items = [draw(rng, size, 0.95 - size / 150 + more) for size, more in zip(n, own, strict=True)]
    users = {
        "user": np.arange(600),
        "spend": n**2 / 10 + rng.normal(0, 20, 600),
        "loyal": np.where(rng.random(600) < 0.5 - 3 * own, "yes", "no"),
        "plan": np.where(n + rng.normal(0, 25, 600) > 50, "paid", "free"),
        "size": np.where(n > 50, "large", "small"),
        "age": rng.integers(18, 70, 600),
    }
    log = pl.DataFrame({"user": np.repeat(np.arange(600), n), "item": np.concatenate(items)})
    return log, pl.DataFrame(users)


def test_what_activity_explains_vanishes_at_equal_activity(shop):
    log, users = shop
    found = rs.breadth(log, SPACE, users=users, outcome="spend", by="plan")
    plain, equal = found.outcomes.to_dicts()
    excess = (found.users["density"] - found.users["random"]).to_numpy()
    spend = users["spend"].to_numpy()[np.argsort(excess)]
    assert (plain["broadest"], plain["narrowest"]) == pytest.approx(
        (spend[:200].mean(), spend[400:].mean())
    )
    assert plain["high"] < -200 and equal["low"] < 0 < equal["high"]
    assert found.comparisons["p_value"][0] < 1e-6
    assert found.comparisons_at_equal_activity["p_value"][0] > 0.05
    assert "broad users are higher by" in found.findings[1]
    assert "At equal activity, the difference may be chance" in found.findings[1]
    assert found.findings[1].endswith("may explain the gap.")
    assert "associations" in found.findings[2]


def test_what_breadth_explains_stays_and_cohorts_without_overlap_are_not_compared(shop):
    log, users = shop
    found = rs.breadth(log, SPACE, users=users, outcome="loyal", by="size")
    equal = found.outcomes.row(1, named=True)
    assert equal["high"] < -0.2
    gap = "{:.1f} points ({:.1f} to {:.1f}).".format(
        *(-100 * equal[at] for at in ("delta", "high", "low"))
    )
    assert found.findings[1].endswith(f"At equal activity, broad users are higher by {gap}")
    assert found.comparisons_at_equal_activity["delta"][0] is None
    assert "differ too much in activity" in " ".join(found.findings)
    for options in ({"outcome": "plan", "users": users}, {"outcome": "spend"}):
        with pytest.raises(rs.InputError, match=r"plan|needs --users"):
            rs.breadth(log, SPACE, **options)


def test_numbers_are_binned_in_order_and_codes_are_not(shop):
    log, users = shop
    cohorts = rs.breadth(log, SPACE, users=users, by="age").cohorts
    assert cohorts["age"][0].startswith("18 to ") and cohorts["age"][3].endswith(" to 69")
    assert cohorts["users"].is_between(130, 170).all()
    assert binned(pl.Series([*range(20), None]), 2).to_list() == [
        *["0 to 9"] * 10,
        *["10 to 19"] * 10,
        None,
    ]
    for kept in (pl.Series([f"{at:03}" for at in range(20)]), pl.Series([1, 2, 3])):
        assert binned(kept, 4).equals(kept)


def test_regression_equals_least_squares_with_dummies():
    rng = np.random.default_rng(0)
    y, x, controls, strata = *rng.normal(size=(2, 60)), rng.normal(size=(60, 2)), np.arange(60) % 3
    expected = np.linalg.lstsq(np.column_stack([x, controls, np.eye(3)[strata]]), y)[0][0]
    assert Regression(y, controls, strata).effect(x, 50)["delta"] == pytest.approx(expected)


def test_the_next_period_is_the_very_next_and_the_last_has_none():
    months = [date(2024, month, 1) for month in (1, 2, 1, 3, 2)]
    rows = pl.DataFrame({"user": [1, 1, 2, 2, 3], "window": months, "events": [5, 7, 1, 2, 4]})
    found = next_period(rows.with_columns(days=pl.col("events") // 2), "1mo")
    assert found[EVENTS]["outcome"].to_list() == [7, 0, 0, 0]
    assert found[DAYS]["outcome"].to_list() == [3, 0, 0, 0]
    assert found[RETURN]["outcome"].to_list() == [True, False, False, False]


@pytest.fixture(scope="module")
def seasons():
    """The first five users narrow. Of the others, the narrow ones leave after one quarter."""
    rng, rows = np.random.default_rng(0), []
    for user in range(120):
        leaves = user % 3 == 0 and user > 5
        for quarter in range(1 if leaves else 4):
            focus = quarter / 3 if user < 5 else 0.9 if leaves else 0.3
            start = datetime(2011, 1 + 3 * quarter, 1)
            for day, item in enumerate(draw(rng, 30, focus)):
                rows.append((user, item, start + timedelta(day), f"<b>{'abcdefgh'[item % 8] * 4}"))
    return pl.DataFrame(rows, ["user", "item", "timestamp", "title"], orient="row")


def test_who_is_narrowing_and_who_returns(seasons):
    found = rs.breadth(seasons, SPACE, window="quarter")
    assert sorted(found.narrowing["user"]) == [0, 1, 2, 3, 4]
    assert (
        found.figures["user_trends"]["narrowing"] + found.figures["user_trends"]["broadening"] < 12
    )
    own = found.user_windows.filter(user=0)
    years = own["window"].to_physical() / 365.25
    slope = np.polyfit(years, own["density"] - own["random"], 1)[0]
    assert found.users["trend"][0] == pytest.approx(slope)
    assert (found.outcomes.filter(outcome=RETURN)["high"] < -0.2).all()
    assert set(found.plots()) == {
        "breadth",
        "interests",
        "windows",
        *(f"outcome_{at}" for at in "123"),
    }


def test_the_page_and_the_tables(seasons, tmp_path, capsys):
    seasons.write_csv(log := tmp_path / "log.csv")
    page, shares = tmp_path / "page.html", tmp_path / "shares.csv"
    words = ["breadth", log, "--window", "quarter", "--report", page, "--interests-out", shares]
    assert main([*map(str, words), "--interests", "3"]) == 0
    assert "2011 Q1" in capsys.readouterr().out
    text = page.read_text().partition("<script")[0]
    assert text.index("Coming back in the next period: ") < text.index("Over time, interests")
    assert "2011 Q1" in text and "&lt;b&gt;" in text and "<b>" not in text
    np.testing.assert_allclose(pl.read_csv(shares).drop("user").sum_horizontal(), 1, atol=1e-5)


@pytest.mark.parametrize(
    "rows", [[[0]], [[0, 1]], [[0, 1], [0, 1]], [[0, 1], [2, 3]], [[0, 1, 2]] * 7]
)
def test_tiny_logs_give_a_row_for_each_user(rows):
    assert len(rs.interest_breadth(rs.ItemLists.from_arrays(np.array(rows)))) == len(rows)


def test_a_day_is_active_even_if_it_only_repeats_items():
    times = [
        datetime(2024, 1, day, hour) for day, hour in ((1, 9), (1, 23), (2, 0), (9, 5), (9, 6))
    ]
    log = pl.DataFrame({"user": [1, 1, 1, 1, 2], "item": [0, 1, 0, 1, 2], "timestamp": times})
    found = rs.interest_breadth(log, SPACE, window="month")
    assert found.select("events", "days", "n").rows() == [(4, 3, 2), (1, 1, 1)]


def test_users_who_rebuy_often_are_compared_at_equal_days():
    """All have 12 items and 24 events a month. Those who spread them out are narrower, and stay."""
    rng, rows = np.random.default_rng(0), []
    for user in range(600):
        days = rng.integers(2, 14)
        items = draw(rng, 12, rng.uniform(0.2, 0.7) + days / 60)
        rows += [(user, item, datetime(2024, 1, 1)) for item in items]
        rows += [(user, items[0], datetime(2024, 1, 2 + at % (days - 1))) for at in range(12)]
        rows += [(user, user, datetime(2024, 2, 1 + day)) for day in range(days + rng.integers(3))]
    log = pl.DataFrame(rows, ["user", "item", "timestamp"], orient="row")
    plain, equal = rs.breadth(log, SPACE, window="month").outcomes.filter(outcome=DAYS).to_dicts()
    assert plain["low"] > 1 and abs(equal["delta"]) < 0.3


def test_an_example_user_is_surely_at_that_end(shop):
    log = shop[0].filter(pl.len().over("user") > 40).with_columns(order_id=pl.int_range(pl.len()))
    # Nearly all of it is one order, so the density is the highest and says little.
    unsure = {"user": 600, "item": [*range(0, 800, 8), 1, 2], "order_id": [-1] * 100 + [-2, -3]}
    found = rs.breadth(pl.concat([log, pl.DataFrame(unsure).cast(log.schema)]), SPACE)
    assert found.users["density"][-1] > found.narrowest["density"].min()
    assert 600 not in found.narrowest["user"]


def test_a_cohort_without_densities_is_named_as_the_cause():
    log = pl.DataFrame({"user": [1, 1, 2], "item": [0, 1, 2], "plan": ["paid", "paid", "free"]})
    with pytest.raises(rs.InputError, match="no user whose 'plan' is 'free' has a density"):
        rs.breadth(log, SPACE, by="plan", compare=("paid", "free"))


def test_the_noise_of_short_histories_is_no_link_with_an_outcome():
    rng = np.random.default_rng(0)
    n = rng.choice([3, 4, 60], 3_000)
    items = np.concatenate([draw(rng, size, focus=0) for size in n])
    log = pl.DataFrame({"user": np.repeat(np.arange(3_000), n), "item": items})
    users = pl.DataFrame({"user": np.arange(3_000), "spend": n})
    found = rs.breadth(log, SPACE, users=users, outcome="spend")
    plain = found.outcomes.row(0, named=True)
    assert plain["low"] > 0 and plain["p_value"] > 0.05
    assert "may come from the noise of short histories" in found.findings[1]


def measured(density, outcome, **more):
    same = {"n": 20, "unmeasured": 0, "random": 0.0}
    rows = {"user": np.arange(len(density)), "density": density, "outcome": outcome}
    return {"outcome": pl.DataFrame(rows | same | more)}


def test_thirds_are_cut_within_each_window():
    """The second window is narrower all round, and in each only the narrowest third spends."""
    place, window = np.arange(120) % 60, np.arange(120) // 60
    differences, _ = relate(measured(place / 200 + window / 2, 1.0 * (place >= 40), window=window))
    assert differences.select("broadest", "narrowest").row(0) == pytest.approx((0, 1), abs=1e-9)


def test_thirds_and_slope_must_point_the_same_way():
    place = np.arange(900)
    far_out = place >= 860
    outcome = np.where(far_out, -3, place >= 600) + np.random.default_rng(0).normal(0, 0.1, 900)
    plain = relate(measured(place / 90_000 + far_out, outcome))[0].row(0, named=True)
    assert plain["low"] > 0 and plain["p_value"] == 1


def test_what_befalls_a_whole_period_is_no_trend_in_its_users():
    users, periods = np.divmod(np.arange(2_000), 4)
    values = np.array([0, 1, -1, 1])[periods] + np.random.default_rng(0).normal(0, 0.1, 2_000)
    apart, shared = (
        Regression(values, None, users, users, by).effect(periods, 499) for by in (None, periods)
    )
    assert apart["p_value"] < 1e-6 and shared["p_value"] > 0.05
