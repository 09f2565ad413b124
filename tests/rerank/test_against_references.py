"""The lazy kernels against pyversity, eager NumPy and exhaustive search."""

from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import polars as pl
import pytest
import pyversity
from scipy.special import rel_entr

import recsys as rs
from tests.helpers import as_dict, pair_cosines, unit

ROUNDING = 2e-5


def ragged(seed, dimensions, longest, users=25, tied=True):
    """Clustered vectors with twins, and unsorted lists of all lengths: {user: {item: score}}."""
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(6, dimensions))[rng.integers(6, size=200)]
    vectors += 0.6 * rng.normal(size=vectors.shape)
    vectors[:10] = vectors[10:20]
    pools = {}
    for user, n in enumerate([1, 2, *rng.integers(3, longest + 1, users - 2)]):
        scores = rng.integers(4, size=n) / 4 if tied and user % 2 else rng.normal(size=n)
        items = rng.choice(200, n, replace=False).tolist()
        pools[user] = dict(zip(items, scores.astype(np.float32).tolist(), strict=True))
    return vectors, pools


def rerank(reranker, vectors, pools, k, history=None, **inputs):
    """Each slate as positions in its pool. The pools stay unsorted."""
    rows = [(user, item) for user, pool in pools.items() for item in pool]
    frame = pl.DataFrame(rows, ["user", "item"], orient="row").with_row_index("rank", 1)
    scores = np.array([score for pool in pools.values() for score in pool.values()], np.float32)
    lists = replace(rs.ItemLists.from_frame(frame), values=scores)
    slates = as_dict(reranker.rerank(lists, rs.Embeddings(vectors), k, history=history, **inputs))
    return {user: [list(pool).index(item) for item in slates[user]] for user, pool in pools.items()}


def gains(pool, scale="range"):
    scores = np.array(list(pool.values()))
    if scale == "raw":
        return scores
    centre, spread = (scores.min(), np.ptp(scores))
    if scale == "zscore":
        centre, spread = scores.mean(), scores.std()
    return (scores - centre) / (spread or 1)


def mmr_bonus(vectors, picks):
    return -(vectors @ picks.T).clip(0, 1).max(axis=1)


def msd_bonus(vectors, picks):
    return (1 - vectors @ picks.T).sum(axis=1)


def dpp_bonus(vectors, picks):
    outside = vectors - vectors @ np.linalg.pinv(picks, rcond=1e-6) @ picks
    return 0.5 * np.log(np.maximum((outside**2).sum(axis=1), 1e-5))


@pytest.mark.parametrize("scale", ["range", "zscore", "raw"])
@pytest.mark.parametrize(("dimensions", "k"), [(3, 2), (17, 7), (65, 20)])
@pytest.mark.parametrize(
    ("method", "bonus"), [(rs.MMR, mmr_bonus), (rs.MSD, msd_bonus), (rs.DPP, dpp_bonus)]
)
def test_every_pick_is_the_best_that_an_eager_search_finds(method, bonus, dimensions, k, scale):
    vectors, pools = ragged(dimensions, dimensions, longest=120)
    for diversity in (0.05, 0.5, 1):
        slates = rerank(method(diversity=diversity, scale=scale), vectors, pools, k)
        for user, pool in pools.items():
            slate, own, gain = slates[user], unit(vectors[list(pool)]), gains(pool, scale)
            assert len(set(slate)) == len(slate) == min(k, len(pool))
            assert slate[0] == gain.argmax()
            check_greedy(slate, gain, diversity, lambda at, own=own: bonus(own, own[at]), 1)


@pytest.mark.parametrize("diversity", [0, 0.3, 0.7, 1])
@pytest.mark.parametrize(
    ("method", "fields"),
    [
        ("MMR", {}),
        ("MSD", {}),
        ("Cover", {}),
        ("SSD", {}),
        *(("SSD", {"window": n}) for n in (1, 3)),
    ],
)
def test_slates_are_pyversitys(method, fields, diversity):
    rng = np.random.default_rng(1)
    vectors = (rng.normal(size=(500, 33)) + 0.5).astype(np.float32)
    items = np.array([rng.choice(500, 100, replace=False) for _ in range(30)])
    scores = rng.random(items.shape, np.float32)
    scale = "zscore" if method == "SSD" else "raw"
    reranker = getattr(rs, method)(diversity=diversity, scale=scale, **fields)
    batch = as_dict(reranker.rerank(rs.ItemLists.from_arrays(items, scores), vectors, 10))
    for user, (pool, score) in enumerate(zip(items, scores, strict=True)):
        own = vectors[pool]
        theirs = pyversity.diversify(own, score, 10, method.lower(), diversity, **fields).indices
        ours = rs.diversify(own, score, 10, reranker)
        assert ours.tolist() == theirs.tolist()
        assert batch[user] == pool[theirs].tolist()


def check_greedy(slate, gain, diversity, bonus, first=0):
    for step in range(first, len(slate)):
        value = (1 - diversity) * gain + diversity * bonus(slate[:step])
        value[slate[:step]] = -np.inf
        assert value[slate[step]] >= value.max() - ROUNDING


def large_pool(dimensions, seed=0):
    """With near-twins, which one byte a number cannot tell apart."""
    rng = np.random.default_rng(seed)
    vectors = unit(rng.normal(0.1, 1, (250, dimensions)).repeat(4, axis=0))[:-3]
    return unit(vectors + 1e-3 * rng.normal(size=vectors.shape)), rng.random(len(vectors))


@pytest.mark.parametrize("diversity", [0.02, 0.9, 1])
@pytest.mark.parametrize("dimensions", [45, 256])
@pytest.mark.parametrize(("method", "bonus"), [("mmr", mmr_bonus), ("msd", msd_bonus)])
def test_screening_a_large_pool_loses_no_pick(method, bonus, dimensions, diversity):
    vectors, scores = large_pool(dimensions)
    slate = rs.diversify(vectors, scores, 70, method, diversity, scale="raw").tolist()
    check_greedy(slate, scores, diversity, lambda picks: bonus(vectors, vectors[picks]), 1)


@pytest.mark.parametrize("diversity", [0.5, 1])
def test_dpp_stays_exact_over_a_long_slate(diversity):
    vectors, scores = large_pool(96)
    slate = rs.diversify(vectors, scores, 60, "dpp", diversity, scale="raw").tolist()
    check_greedy(slate, scores, diversity, lambda picks: dpp_bonus(vectors, vectors[picks]), 1)


@pytest.mark.parametrize("window", [None, 6])
def test_ssd_is_pyversitys_over_a_long_slate(window):
    rng = np.random.default_rng(2)
    vectors, scores = rng.normal(0.3, 1, (600, 80)).astype(np.float32), rng.random(600)
    theirs = pyversity.diversify(vectors, scores, 30, "ssd", 0.9, window=window).indices
    assert rs.diversify(vectors, scores, 30, "ssd", 0.9, window=window).tolist() == theirs.tolist()


@pytest.mark.parametrize("diversity", [0.7, 1])
def test_no_single_swap_improves_density_in_a_large_pool(diversity):
    (vectors, scores), k = large_pool(64), 30
    slate = rs.diversify(vectors, scores, k, "density", diversity, scale="raw")
    discount = 1 / np.log2(np.arange(k) + 2)

    def objective(slates):
        density = ((vectors[slates].sum(axis=1) ** 2).sum(axis=1) - k) / (k * (k - 1))
        worth = -np.sort(-scores[slates]) @ discount / discount.sum()
        return (1 - diversity) * worth - diversity * density

    others = np.setdiff1d(np.arange(len(scores)), slate)
    for place in range(k):
        swapped = np.tile(slate, (len(others), 1))
        swapped[:, place] = others
        assert objective(swapped).max() <= objective(slate[None])[0] + 1e-6


@pytest.mark.parametrize("method", [rs.MSD, rs.Density])
@pytest.mark.parametrize("capped", [False, True])
def test_screening_changes_no_slate_with_pages_rules_and_missing_vectors(method, capped):
    class Unscreened(method):
        objective = replace(method.objective, estimate=None)

    rng, (vectors, _) = np.random.default_rng(0), large_pool(96)
    vectors[::37] = 0
    pools = np.argsort(rng.random((6, len(vectors))), axis=1)
    inputs = {
        "candidates": rs.ItemLists.from_arrays(pools[:, :901], rng.random((6, 901))),
        "history": rs.ItemLists.from_arrays(pools[:, 920:]),
        "shown": rs.ItemLists.from_arrays(pools[:, 895:905]),
        "items": pl.DataFrame({"item": range(1_000), "brand": np.arange(1_000) % 17}),
        "rules": rs.Rules(max_per={"brand": 3} if capped else {}, pin={2: 5}),
    }
    for fields in ({"match": 0}, {"match": 1}) if method is rs.Density else ({"novelty": 0.1},):
        found, exact = (
            as_dict(kind(diversity=0.95, **fields).rerank(**inputs, embeddings=vectors, k=30))
            for kind in (method, Unscreened)
        )
        assert found == exact


@pytest.mark.parametrize("k", [1, 7, 200])
def test_at_no_diversity_the_slate_is_the_top_by_gain_and_terms(k):
    rng = np.random.default_rng(0)
    scores, worth = rng.random((20, 90), np.float32), rng.normal(1, 2, 90)
    found = rs.Cover(diversity=0, value=0.7).rerank(
        rs.ItemLists.from_arrays(np.tile(np.arange(90), (20, 1)), scores),
        rng.normal(size=(90, 4)),
        k,
        items=pl.DataFrame({"item": range(90), "worth": worth}),
        rules=rs.Rules(value="worth"),
    )
    for user, slate in as_dict(found).items():
        gain = gains(dict(enumerate(scores[user])))
        both = gain * (1 + 0.7 * worth / np.median(abs(worth)))
        assert set(slate) == set(np.argsort(-both)[:k])


def xquad_bonus(shares, wanted, picks):
    return shares @ (wanted * (1 - shares[picks]).prod(axis=0))


def calibrated_bonus(shares, wanted, picks):
    shown = (shares + shares[picks].sum(axis=0)) / (len(picks) + 1)
    return -rel_entr(wanted, 0.99 * shown + 0.01 * wanted).sum(axis=1)


@pytest.mark.parametrize("diversity", [0.1, 0.6, 1])
@pytest.mark.parametrize(
    ("method", "bonus"), [(rs.XQuAD, xquad_bonus), (rs.Calibrated, calibrated_bonus)]
)
def test_category_methods_pick_what_an_eager_search_does(method, bonus, diversity):
    vectors, pools = ragged(5, 4, longest=80)
    rng = np.random.default_rng(0)
    labels = [rng.choice(9, rng.integers(1, 4), replace=False) for _ in range(230)]
    shares = np.array([np.bincount(own, minlength=9) / len(own) for own in labels])
    items = pl.DataFrame({"item": range(230), "kind": ["|".join(map(str, own)) for own in labels]})
    seen = np.array([200 + rng.choice(30, 3, replace=False) for _ in pools])
    reranker = method(diversity=diversity, category="kind")
    slates = rerank(reranker, vectors, pools, 8, rs.ItemLists.from_arrays(seen), items=items)
    for user, pool in pools.items():
        of_picks = partial(bonus, shares[list(pool)], shares[seen[user]].mean(axis=0))
        check_greedy(slates[user], gains(pool), diversity, of_picks)


def density_cases(diversity, match, k, longest, tied):
    """Each user's slate, gains, and objective over sets of positions."""
    vectors, pools = ragged(k, 9, longest, tied=tied)
    # With one history for all, shrinkage leaves its density as the target.
    history = rs.ItemLists.from_arrays([[200, 201]] * len(pools))
    target = 0.3
    liked = np.zeros((2, 9))
    liked[0, 0], liked[1, :2] = 1, (target, np.sqrt(1 - target**2))
    reranker = rs.Density(diversity=diversity, match=match)
    slates = rerank(reranker, np.vstack([vectors, liked]), pools, k, history)
    discount = 1 / np.log2(np.arange(k) + 2)
    for user, pool in pools.items():
        own, gain = unit(vectors[list(pool)]), gains(pool)

        def objective(chosen, own=own, gain=gain):
            density = ((own[list(chosen)] @ own[list(chosen)].T).sum() - k) / (k * (k - 1))
            cost = (1 - match) * density + match * abs(density - target)
            worth = np.sort(gain[list(chosen)])[::-1] @ discount / discount.sum()
            return (1 - diversity) * worth - diversity * cost

        if len(pool) > k:
            yield slates[user], gain, objective


class WithoutSwaps(rs.Density):
    objective = replace(rs.Density.objective, improve=None)


class NeverSweeping(rs.Density):
    objective = replace(WithoutSwaps.objective, sweep=None)


@pytest.mark.parametrize("method", [WithoutSwaps, NeverSweeping])
@pytest.mark.parametrize("match", [0, 0.5, 1])
@pytest.mark.parametrize("diversity", [0.3, 0.9])
def test_densitys_greedy_picks_are_an_eager_searchs(method, match, diversity):
    (vectors, pools), k = ragged(0, 9, 120), 8
    history = rs.ItemLists.from_arrays([[200, 201]] * len(pools))
    vectors = np.vstack([vectors, np.eye(9)[0], np.ones(9)])
    slates, target = (
        rerank(method(diversity=diversity, match=match), vectors, pools, k, history),
        1 / 3,
    )
    discount = 1 / np.log2(np.arange(k) + 2)
    for user, pool in pools.items():
        slate, own = slates[user], unit(vectors[list(pool)])
        for step in range(1, len(slate)):
            picks, share = own[slate[:step]], 2 / len(slate)
            so_far = pair_cosines(picks).mean() if step > 1 else target
            density = (1 - share) * so_far + share * (own @ picks.T).mean(axis=1)
            cost = (1 - match) * density + match * abs(density - target)
            worth = gains(pool) * discount[step] / discount.sum()
            check_greedy(slate[: step + 1], worth, diversity, lambda _, cost=cost: -cost, step)


@pytest.mark.parametrize("method", [rs.MMR, rs.MSD, rs.DPP, WithoutSwaps, NeverSweeping])
def test_of_twins_the_earlier_is_picked(method):
    rng = np.random.default_rng(0)
    vectors, scores = np.tile(rng.normal(0.3, 1, (30, 50)), (2, 1)), np.tile(rng.random(30), 2)
    slate = rs.diversify(vectors, scores, 12, method, 0.8).tolist()
    assert all(pick < 30 or pick - 30 in slate[:at] for at, pick in enumerate(slate))


@pytest.mark.parametrize("match", [0, 0.5, 0.8, 1])
@pytest.mark.parametrize("diversity", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("k", [2, 6])
def test_no_single_swap_improves_density(k, diversity, match):
    for slate, gain, objective in density_cases(diversity, match, k, longest=40, tied=True):
        assert len(set(slate)) == k
        assert (np.diff(gain[slate]) <= 0).all()
        others = set(range(len(gain))) - set(slate)
        best = max(objective(set(slate) - {out} | {new}) for out in slate for new in others)
        assert best <= objective(slate) + ROUNDING


@pytest.mark.parametrize("match", [0, 0.5, 1])
@pytest.mark.parametrize("diversity", [0.2, 0.5, 0.8])
def test_density_is_close_to_exhaustive_search(diversity, match):
    """Swaps find a local optimum, which is mostly the global one."""
    gaps = np.array(
        [
            max(map(objective, combinations(range(len(gain)), 4))) - objective(slate)
            for slate, gain, objective in density_cases(diversity, match, 4, 10, tied=False)
        ]
    )
    # Hitting a target from both sides is like subset sum, and has more local optima.
    least_exact, most_gap = (0.6, 0.03) if match == 1 else (0.75, 0.005)
    assert (gaps < ROUNDING).mean() >= least_exact
    assert gaps.mean() < most_gap


def test_match_1_brings_slates_to_the_breadth_of_the_history():
    vectors, _ = ragged(0, 9, 5)
    history = rs.ItemLists.from_arrays([np.argsort(unit(vectors) @ vectors[50])[-40::2]])
    pool = rs.ItemLists.from_arrays([np.arange(200)], [np.linspace(1, 0, 200)])
    slates = rs.Density(diversity=0.95, match=1).rerank(pool, vectors, 8, history=history)
    wanted = pair_cosines(vectors[as_dict(history)[0]]).mean()
    assert pair_cosines(vectors[as_dict(slates)[0]]).mean() == pytest.approx(wanted, abs=0.02)
