import numpy as np
import polars as pl
import pytest
import pytrec_eval

import recsys as rs
from tests.helpers import events, pair_cosines, ranked, space_of


def random_lists(seed, longest, shortest=1):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(shortest, longest + 1, 80)
    return {user: rng.choice(50, n, replace=False).tolist() for user, n in enumerate(sizes)}


@pytest.mark.parametrize("k", [1, 3, 10, 40])
def test_accuracy_equals_trec_evals(k):
    slates, truth = random_lists(0, 25), random_lists(1, 15)
    names = {"recall": f"recall_{k}", "ndcg": f"ndcg_cut_{k}", "mrr": "recip_rank"}
    names |= {"precision": f"P_{k}", "map": f"map_cut_{k}", "hit_rate": f"success_{k}"}
    qrels = {str(user): dict.fromkeys(map(str, items), 1) for user, items in truth.items()}
    run = {
        str(user): {str(item): -float(rank) for rank, item in enumerate(items[:k])}
        for user, items in slates.items()
    }
    theirs = pytrec_eval.RelevanceEvaluator(qrels, set(names.values())).evaluate(run)
    shuffled = ranked(slates).sample(fraction=1, shuffle=True, seed=0)
    found = rs.evaluate({"mine": shuffled}, truth=events(truth), k=k, metrics=list(names))
    for ours, name in names.items():
        expected = [theirs[str(user)][name] for user in slates]
        assert found.per_user().sort("user")[ours].to_list() == pytest.approx(expected, abs=1e-9)
        assert found["mine"][ours] == pytest.approx(np.mean(expected), abs=1e-9)


def test_the_other_metrics_equal_their_definitions():
    slates, history = random_lists(2, 4, shortest=2), random_lists(3, 6, shortest=2)
    vectors = np.random.default_rng(0).normal(size=(64, 13))
    slates[0] = [60, 61]  # Items that nobody has seen.
    cut = {user: items[:3] for user, items in slates.items()}
    cosines = [pair_cosines(vectors[items]) for items in cut.values()]
    breadth = [pair_cosines(vectors[items]).mean() for items in history.values()]
    share = np.bincount(np.concatenate([*history.values()]), minlength=64).clip(1) / len(history)
    expected = {
        "ild": np.mean([1 - pairs.mean() for pairs in cosines]),
        "nearest_pair": np.mean([pairs.max() for pairs in cosines]),
        "breadth_gap": np.abs(np.subtract([pairs.mean() for pairs in cosines], breadth)).mean(),
        "coverage": len(set().union(*cut.values())) / 64,
        "novelty": np.mean([-np.log2(share[items]).mean() for items in cut.values()]),
        "short_share": np.mean([len(items) < 3 for items in cut.values()]),
    }
    inputs = {"history": events(history), "embeddings": vectors, "metrics": list(expected)}
    found = rs.evaluate({"mine": ranked(slates)}, k=3, **inputs)
    assert found["mine"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("slates", "truth", "k", "expected"),
    [
        ({"u": "abcde"}, {"u": "c"}, 5, {"recall": 1}),
        ({"u": "abc"}, {"u": "abc"}, 2, {"ndcg": 1, "recall": 2 / 3}),
        ({"u": "xab"}, {"u": "a"}, 3, {"ndcg": 1 / np.log2(3), "mrr": 0.5}),
        ({"u": "a"}, {"u": "a", "v": "a"}, 1, {"ndcg": 0.5, "empty_share": 0.5}),
        ({"u": "aab"}, {"u": "aa"}, 2, {"ndcg": 1, "recall": 1}),
        ({1: [7]}, {"1": ["7", "007"]}, 1, {"recall": 0.5}),
    ],
)
def test_small_cases(slates, truth, k, expected):
    found = rs.evaluate({"mine": ranked(slates)}, truth=events(truth), k=k, metrics=list(expected))
    assert found["mine"] == pytest.approx(expected)


def test_a_user_without_held_out_items_is_left_out_and_counted():
    found = rs.evaluate({"mine": ranked({"u": "a", "v": "b"})}, truth=events({"u": "a"}))
    assert found["mine"]["ndcg"] == found["mine"]["recall"] == 1
    assert found.to_dict()["users"]["without_truth"] == 1


def test_a_slate_of_one_has_no_ild_and_is_counted():
    space = rs.Embeddings(np.eye(2), ids=["a", "b"])
    found = rs.evaluate({"mine": ranked({"u": "a", "v": "ab"})}, embeddings=space)
    assert found.per_user()["ild"].to_list() == [None, 1]
    assert found["mine"]["ild"] == 1
    assert found.to_dict()["undefined"]["mine"]["ild"] == 1


def test_low_ratings_are_no_hits_by_the_threshold_of_the_history():
    history = events({"u": "z"}).with_columns(rating=5)
    truth = events({"u": "a", "v": "a"}).with_columns(rating=pl.Series([3, 4]))
    found = rs.evaluate({"mine": ranked({"u": "a", "v": "b"})}, truth=truth, history=history)
    assert found["mine"]["recall"] == 0


def test_users_that_do_not_join_are_refused():
    with pytest.raises(rs.InputError, match=r"'u1'.*'1'"):
        rs.evaluate({"mine": ranked({"u1": "ab"})}, truth=events({"1": "a"}))


def test_a_metric_without_its_input_names_it():
    with pytest.raises(rs.InputError, match="truth"):
        rs.evaluate({"mine": ranked({"u": "ab"})}, embeddings=space_of("ab"), metrics=["ndcg"])
