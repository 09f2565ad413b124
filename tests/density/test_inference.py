import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import recsys as rs
from recsys.analytics.breadth.scale import Scale
from recsys.data.log.stats import LogStats
from recsys.density.intervals import estimate
from recsys.density.sample import Sample
from recsys.density.shape import shape_of

BANK = [[0.98, 0.10, 0.02], [0.96, 0.18, 0.00], [0.99, 0.08, 0.03], [0.95, 0.20, 0.01]]
RIVER = [[0.05, 0.98, 0.15], [0.02, 0.96, 0.22], [0.08, 0.99, 0.10], [0.01, 0.97, 0.18]]


def mixture(rng, n, shares, spread=0.12, axis=0):
    points = spread * rng.normal(size=(n, 32))
    if shares:
        points[np.arange(n), axis + rng.choice(len(shares), n, p=shares)] += 1
    return points


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def intervals(vectors, n):
    lists = rs.ItemLists.from_arrays(np.arange(len(vectors)).reshape(-1, n))
    return estimate(lists, rs.Embeddings(vectors)).to_frame()


def test_the_worked_examples():
    assert intervals(BANK, 4)["density"][0] == pytest.approx(0.9960, abs=5e-5)
    assert intervals(BANK + RIVER, 8)["density"][0] == pytest.approx(0.5315, abs=5e-5)
    assert (len(rs.find_modes(BANK)), len(rs.find_modes(BANK + RIVER))) == (1, 2)
    rng = np.random.default_rng(7)
    finance, river = (axis + 0.12 * rng.normal(size=(200, 32)) for axis in np.eye(32)[:2])
    found = intervals(np.vstack([finance, river, finance[:100], river[:100]]), 200)
    assert found["density"].to_list() == pytest.approx([0.688, 0.691, 0.338], abs=5e-4)


def test_orthogonal_vectors_lie_in_their_interval_and_a_pair_has_none():
    found = intervals(np.eye(10), 10).row(0, named=True)
    assert found["low"] <= found["density"] == 0 <= found["high"]
    assert intervals(np.eye(2), 2).select("density", "low", "short").row(0) == (0, None, True)


@pytest.mark.parametrize("spread", [0.03, 0.12])
@pytest.mark.parametrize("shares", [[1], [0.5, 0.5], [0.7, 0.1, 0.1, 0.1], []])
def test_intervals_hold_the_truth(shares, spread):
    points = mixture(np.random.default_rng(0), 40_000, shares, spread)
    truth, found = rs.semantic_density(points), intervals(points, 10)
    assert ((found["low"] <= truth) & (truth <= found["high"])).mean() >= 0.9


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(3, 8))
def test_clustered_density_and_jackknife_match_brute_force(seed, count):
    rng = np.random.default_rng(seed)
    vectors, weights = unit(rng.normal(size=(20, 4)) + 0.5), rng.uniform(0.5, 2, 20)
    clusters = rng.permutation(np.arange(20) % count)

    def brute(keep):
        pairs = np.outer(weights * keep, weights * keep) * (clusters[:, None] != clusters)
        return np.average(vectors @ vectors.T, weights=pairs)

    density, influence = Sample.of(vectors, clusters, weights).jackknife
    assert density == pytest.approx(brute(1), abs=1e-6)
    variance = (count - 1) * np.var([brute(clusters != left) for left in range(count)])
    assert influence @ influence == pytest.approx(variance, abs=1e-6)


def test_single_rows_get_the_same_error_either_way():
    vectors = mixture(np.random.default_rng(0), 50, [0.5, 0.5])
    assert Sample.of(vectors).error == pytest.approx(intervals(vectors, 50)["error"][0], rel=1e-5)


def test_permutation_p_matches_all_splits():
    from recsys.density.comparison import _permutation_p

    vectors = mixture(np.random.default_rng(3), 11, [0.7, 0.3])

    def statistic(rows):
        (a, da), (b, db) = (
            Sample.of(side).jackknife for side in (vectors[rows], np.delete(vectors, rows, 0))
        )
        return abs(a - b) / np.sqrt(da @ da + db @ db)

    every = np.array([statistic(list(rows)) for rows in itertools.combinations(range(11), 5)])
    observed, none = np.quantile(every, 0.9), np.empty(0, int)
    sides = Sample.of(vectors[:5]), Sample.of(vectors[5:])
    found = _permutation_p(*sides, none, none, observed, 9_999, np.random.default_rng(0))
    assert found == pytest.approx(0.1, abs=0.03)


def rejected(pairs, **options):
    found = [rs.compare_densities(a, b, permutations=199, **options) for a, b in pairs]
    return np.mean([each.p_value < 0.05 for each in found])


def test_false_positives_and_power():
    rng = np.random.default_rng(0)
    apart = [(mixture(rng, 30, [1]), mixture(rng, 30, [1], axis=3)) for _ in range(300)]
    assert rejected(apart) <= 0.08
    wider = [(mixture(rng, 30, [1]), mixture(rng, 30, [1], 0.15, axis=3)) for _ in range(30)]
    assert rejected(wider) >= 0.9


def test_repeated_documents_fool_the_test_only_when_not_named():
    rng, documents = np.random.default_rng(0), np.arange(60) // 5
    pairs = [[mixture(rng, 12, [1])[documents] for _ in "ab"] for _ in range(200)]
    assert rejected(pairs, clusters=(documents, documents + 12)) <= 0.08 < 0.25 < rejected(pairs)


def test_documents_on_both_sides_are_compared_in_pairs():
    rng, documents = np.random.default_rng(0), np.arange(60)
    a = mixture(rng, 60, [0.7, 0.3])
    b = a + 0.05 * rng.normal(size=a.shape)
    paired = rs.compare_densities(a, b, clusters=(documents, documents))
    assert paired.p_value < 0.01 < 0.2 < rs.compare_densities(a, b).p_value


def test_thin_or_identical_groups_are_no_finding():
    assert np.isnan(rs.compare_densities(BANK[:2], RIVER).p_value)
    assert rs.compare_densities([[1, 2]] * 9, [[3, 1]] * 20).p_value == 1


@pytest.mark.parametrize(("n", "tolerance"), [(30, 1e-6), (700, 2e-3)])
def test_angles_and_quantiles_match_all_pairs(n, tolerance):
    rng = np.random.default_rng(0)
    vectors, documents = unit(mixture(rng, n, [0.7, 0.3])), unit(mixture(rng, n, [1]))
    cosines, theirs = ((each @ each.T)[np.triu_indices(n, 1)] for each in (vectors, documents))
    shape = shape_of(vectors)
    assert shape.mean_angle == pytest.approx(np.arccos(cosines).mean(), abs=tolerance)
    assert shape.cosine_90 == pytest.approx(np.quantile(cosines, 0.9), abs=tolerance)
    adjusted = np.mean(np.arccos(cosines) - np.arccos(theirs))
    assert rs.mean_angle(vectors, documents) == pytest.approx(adjusted, abs=tolerance)


def test_a_stray_vector_is_an_outlier():
    rng = np.random.default_rng(0)
    vectors = np.vstack([mixture(rng, 19, [1], 0.05), mixture(rng, 1, [1], axis=4)])
    assert shape_of(vectors).outlier_share == 0.05


@pytest.mark.parametrize("n", [100, 2_000])
@pytest.mark.parametrize("shares", [[1], [], [0.5, 0.5], [0.7, 0.1, 0.1, 0.1]])
def test_modes_are_counted_with_a_member_of_each(shares, n):
    vectors = mixture(np.random.default_rng(0), n, shares)
    modes = rs.find_modes(vectors)
    assert modes.shares == pytest.approx(shares or [1], abs=0.1)
    assert len(set(vectors[modes.typical].argmax(axis=1))) == len(modes)
    assert modes.labels[modes.typical].tolist() == list(range(len(modes)))


def test_histories_drawn_by_popularity_alone_have_no_excess():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(500, 16)) + 8 / np.sqrt(np.arange(1, 501))[:, None]
    chance = 1 / np.arange(5, 505)
    lists = rs.ItemLists.from_arrays(rng.choice(500, (3_000, 10), p=chance / chance.sum()))
    space = rs.Embeddings(vectors)
    scale = Scale.given(space, LogStats.of(lists))
    density = rs.densities(lists, space).density
    expected = scale.expected(*scale.place(lists, lists.key_ids))
    assert density.mean() > rs.semantic_density(vectors) + 0.15
    assert expected.mean() == pytest.approx(density.mean(), abs=0.005)
    assert np.corrcoef(density, expected)[0, 1] > 0.7


def test_threshold_is_the_cheapest_cut_and_follows_costs():
    density, labels = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, np.nan], [1, 1, 0, 0, 1, 0, 1]
    assert rs.find_threshold(density, labels).threshold == pytest.approx(0.25)
    found = rs.find_threshold(density, labels, miss_cost=5, slices=list("aaabbbb"))
    assert (found.threshold, found.misses, found.false_alarms) == (pytest.approx(0.55), 0, 2)
    assert found.slices["threshold"][0] == pytest.approx(0.25)
    assert rs.find_threshold(density, 1 - np.array(labels)).flag == "above"


def test_weights_set_the_count_and_the_t_quantile():
    vectors, weights = mixture(np.random.default_rng(0), 8, [1.0]), [4, 4, 1, 1, 1, 1, 1, 0]
    lists = rs.ItemLists.from_arrays([range(8)])
    found = estimate(lists, rs.Embeddings(vectors), np.array(weights, np.float32))
    assert (found.n[0], found.effective[0]) == (7, round(13**2 / 37))
    half = stats.t.ppf(0.975, 4) * found.error[0]
    assert found.to_frame()["high"][0] == pytest.approx(found.density[0] + half)
    for weight in (-1, np.inf, np.nan):
        with pytest.raises(rs.InputError, match="weights must be"):
            rs.semantic_density(vectors, [weight, *weights[1:]])


def test_one_round_cloud_has_few_outliers():
    vectors = np.random.default_rng(0).normal(size=(2_000, 32)) + 0.3
    assert shape_of(vectors).outlier_share < 0.01


def test_a_thresholds_cost_is_from_groups_that_did_not_choose_it():
    assert rs.find_threshold(np.arange(20), np.arange(20) % 2).cost > 0.55
