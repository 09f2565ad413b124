import numpy as np
import pytest

from recsys.candidates.taste import fit_taste, popularity_bins, without_popularity
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists


@pytest.mark.parametrize(
    "rows", [[[0]], [[0, 1]], [[0], [0]], [[0, 1], [0, 1]], [[0, 1], [1, 2], [2, 3]]]
)
def test_every_liked_item_of_a_tiny_log_has_a_unit_vector(rows):
    space = fit_taste(ItemLists.from_arrays(np.array(rows)))
    assert np.allclose(np.linalg.norm(space.vectors, axis=1), 1, atol=1e-5)


def test_two_audiences_of_a_tiny_log_are_told_apart():
    vectors = fit_taste(ItemLists.from_arrays(np.array([[0, 1, 2]] * 3 + [[3, 4, 5]] * 3))).vectors
    assert vectors[0] @ vectors[1] > 0.9
    assert vectors[0] @ vectors[3] < 0


def test_bins_keep_ties_together_and_are_never_tiny():
    counts = np.random.default_rng(0).zipf(1.7, 3000).clip(max=900) - 1
    bins = popularity_bins(counts)
    assert all(len(set(bins[counts == count])) == 1 for count in set(counts))
    assert np.bincount(bins, counts > 0).min() >= 10
    assert 10 < bins.max() < 30
    assert (np.diff(bins[np.argsort(-counts)]) >= 0).all()


def test_a_direction_that_only_marks_popularity_is_taken_out():
    rng = np.random.default_rng(0)
    chance = 1 / np.arange(10, 610)
    rows = [rng.choice(600, 20, replace=False, p=chance / chance.sum()) for _ in range(500)]
    history = ItemLists.from_arrays(np.array(rows))
    raw = np.column_stack(
        [np.sqrt(history.item_counts), rng.normal(size=(len(history.item_ids), 16))]
    )
    space = Embeddings(raw, history.item_ids)

    def mean_cosine(vectors):
        return np.square(np.average(vectors, axis=0, weights=history.item_counts)).sum()

    assert mean_cosine(space.vectors) > 0.4
    assert mean_cosine(without_popularity(space, history).vectors) < 0.002
