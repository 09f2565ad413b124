"""Exposure, category and weighted metrics, significance and segments, against NumPy and SciPy."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import recsys as rs
from tests.helpers import events, pair_cosines, ranked

USERS, ITEMS, K = 90, 60, 4
RNG = np.random.default_rng(0)
VECTORS, PROPENSITY = RNG.normal(0.3, 1, (ITEMS, 5)), RNG.uniform(0.05, 1, ITEMS)
LABELS = [RNG.choice(7, RNG.integers(1, 4), replace=False) for _ in range(ITEMS)]


def draw(shortest, longest):
    odds = 1 / np.arange(3, ITEMS + 3)
    sizes = RNG.integers(shortest, longest + 1, USERS)
    return {
        user: RNG.choice(ITEMS, n, replace=False, p=odds / odds.sum()).tolist()
        for user, n in enumerate(sizes)
    }


HISTORY, TRUTH = draw(2, 12), draw(1, 8)
SYSTEMS = {name: draw(2, K) for name in ("base", "one", "two", "three")}


def evaluate(**options):
    return rs.evaluate(
        {name: ranked(slates) for name, slates in SYSTEMS.items()},
        truth=events(TRUTH),
        history=events(HISTORY),
        embeddings=VECTORS,
        k=K,
        repeats="allow",
        **options,
    )


def of_one_user(slate, history, truth):
    counts = np.bincount(np.concatenate([*HISTORY.values()]), minlength=ITEMS)
    popular = [*np.argsort(-counts, kind="stable")[:K], *history]
    in_head = np.sort(counts)[::-1][int(np.ceil(np.count_nonzero(counts) / 5))] < counts
    shares = np.array([np.bincount(own, minlength=7) / len(own) for own in LABELS])
    past, shown = shares[history].mean(axis=0), shares[slate].mean(axis=0)
    gains = np.isin(slate, truth) / PROPENSITY[slate]
    ideal, discount = np.sort(1 / PROPENSITY[truth])[::-1][:K], 1 / np.log2(np.arange(K) + 2)
    return {
        "serendipity": len(set(slate) & set(truth) - set(popular)) / K,
        "long_tail": 1 - in_head[slate].mean(),
        "category_coverage": np.count_nonzero(shown) / 7,
        "miscalibration": stats.entropy(past, 0.99 * shown + 0.01 * past),
        "recall_ips": gains.sum() / (1 / PROPENSITY[truth]).sum(),
        "ndcg_ips": gains @ discount[: len(slate)] / (ideal @ discount[: len(ideal)]),
    }


def test_metrics_equal_their_definitions():
    found = evaluate(
        items=pl.DataFrame({"item": range(ITEMS), "tags": ["|".join(map(str, x)) for x in LABELS]}),
        category="tags",
        propensities=pl.DataFrame({"item": range(ITEMS), "propensity": PROPENSITY}),
    )
    for row in found.per_user().filter(system="one").rows(named=True):
        expected = of_one_user(*(lists[row["user"]] for lists in (SYSTEMS["one"], HISTORY, TRUTH)))
        assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-5)
    shown = np.bincount(np.concatenate([*SYSTEMS["one"].values()]), minlength=ITEMS)
    gini = np.abs(shown[:, None] - shown).mean() / (2 * shown.mean())
    assert found["one"]["gini"] == pytest.approx(gini)
    assert found["one"]["entropy"] == pytest.approx(stats.entropy(shown))


def test_even_exposure_and_one_hit_in_five():
    even = rs.evaluate({"mine": ranked({"u": "ab", "v": "cd"})}, k=2)["mine"]
    assert (even["entropy"], even["gini"]) == pytest.approx((1.386, 0), abs=1e-3)
    hit = rs.evaluate({"mine": ranked({"u": "abcde"})}, truth=events({"u": "c"}), k=5)["mine"]
    assert (hit["precision"], hit["recall"]) == pytest.approx((0.2, 1))


@pytest.mark.parametrize("metric", ["ndcg", "ild", "novelty"])
@pytest.mark.parametrize("against", [None, "one"])
def test_p_values_are_scipys_with_holms_correction(metric, against):
    found = evaluate()
    table, rows = found.per_user(), found.significance(against).filter(metric=metric)
    base = table.filter(system=against or "base")[metric]
    assert set(rows["system"]) == set(SYSTEMS) - {against or "base"}
    plain = np.array(
        [stats.ttest_rel(table.filter(system=name)[metric], base).pvalue for name in rows["system"]]
    )
    holm = [min(1, max((plain >= q).sum() * q for q in plain[plain <= p])) for p in plain]
    assert rows["p_value"].to_list() == pytest.approx(plain)
    assert rows["p_adjusted"].to_list() == pytest.approx(holm)


def test_a_segment_is_the_evaluation_of_its_users_alone():
    users = pl.DataFrame({"user": range(80), "country": ["fr", "jp"] * 40})
    found = evaluate(by=["country", "breadth", "activity"], users=users)
    breadth = np.argsort([-pair_cosines(VECTORS[items]).mean() for items in HISTORY.values()])
    lengths = np.array([len(items) for items in HISTORY.values()])
    groups = {
        ("country", "jp"): np.arange(1, 80, 2),
        ("country", "unknown"): np.arange(80, USERS),
        ("breadth", "narrow"): breadth[:30],
        ("activity", "heavy"): np.flatnonzero(lengths > np.quantile(lengths, 2 / 3)),
    }
    segments, table = found.to_dict()["segments"], found.per_user().filter(system="one")
    for (by, name), members in groups.items():
        part = segments[by][name]["systems"]["one"]
        shown = {item for user in members for item in SYSTEMS["one"][user]}
        assert part["coverage"] == len(shown) / ITEMS
        for metric in ("ndcg", "ild", "novelty", "serendipity"):
            assert part[metric] == pytest.approx(table[metric].gather(members).mean())


def test_propensities_must_be_chances():
    with pytest.raises(rs.InputError, match="above 0"):
        evaluate(propensities=pl.DataFrame({"item": [1], "propensity": [0.0]}))


def test_ones_own_metric_may_be_named_like_ours():
    mine = rs.metric(name="ild_mine")(lambda shown: shown.slates.lengths.tolist())
    assert 2 < evaluate(metric=mine)["one"]["ild_mine"] < K
    with pytest.raises(rs.InputError, match="--text"):
        evaluate(metric=mine, metrics=["ild_text"])
