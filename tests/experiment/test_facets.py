import numpy as np
import polars as pl
import pytest

import recsys as rs
from recsys.data.log.synthetic import generate
from recsys.experiment.config import SpaceOptions
from recsys.experiment.pipeline.content import Content
from recsys.experiment.pipeline.facets import balanced_weights, narrowed, reflects_interests
from recsys.experiment.pipeline.spaces import Spaces
from tests.helpers import as_dict, ranked


@pytest.fixture(scope="module")
def history(log):
    return rs.ItemLists.from_frame(log)


def noise(ids, dimensions):
    return rs.Embeddings(np.random.default_rng(0).normal(size=(len(ids), dimensions)), ids)


def test_facets_weigh_inversely_to_how_much_their_cosines_vary(history):
    # Random unit vectors' cosines have a deviation of 1 / √dimensions.
    facets = {"narrow": noise(history.item_ids, 4), "wide": noise(history.item_ids, 36)}
    expected = {"narrow": 0.25, "wide": 0.75}
    assert balanced_weights(facets, history) == pytest.approx(expected, abs=0.02)


def test_text_counts_only_if_one_users_items_are_alike_in_it(history):
    assert reflects_interests(rs.taste_space(history), history)
    assert not reflects_interests(noise(history.item_ids, 32), history)


@pytest.mark.parametrize(("space", "facets"), [(None, ["taste"]), ("blend", ["taste", "text"])])
def test_text_that_says_nothing_is_diversified_in_only_on_request(history, space, facets):
    content, options = (
        Content(vectors=noise(history.item_ids, 32)),
        {"text": "title", "space": space},
    )
    assert list(Spaces.fit(content, history, SpaceOptions(**options)).weights) == facets


def test_narrowing_keeps_the_cosines_of_a_space_of_low_rank(history):
    small = noise(history.item_ids, 10).vectors
    wide = rs.Embeddings(small @ np.random.default_rng(1).normal(size=(10, 200)))
    found = narrowed(wide).vectors
    assert found.shape[1] < 50
    assert found @ found.T == pytest.approx(wide.vectors @ wide.vectors.T, abs=1e-4)


def test_a_genre_column_is_found_and_slates_span_more_genres():
    events, items = generate(600, 500, 15_000)
    result = rs.run(events=events, items=items, source="knn", method="density", trials=12, keep=0.8)
    systems = result.summary["systems"]
    assert list(result.summary["facets"]) == ["taste", "categories"]
    for name in ("categories", "ild_taste"):
        assert systems["tuned"][name] > 1.1 * systems["base"][name]
    assert result.summary["chosen"]["fields"].keys() == {
        *("diversity", "novelty", "exposure", "versatility")
    }


@pytest.mark.parametrize(("weight", "first"), [(0.9, "a"), (1.1, "b")])
def test_versatility_grows_with_the_logarithm_of_an_items_categories(weight, first):
    # Scaled to [0, 1], b's score is 0.5 behind, and it has 2 categories of the most 4.
    items = pl.DataFrame({"item": list("abcd"), "genres": ["w", "w|x", "w", "w|x|y|z"]})
    space, method = rs.Embeddings(np.eye(4), list("abcd")), rs.MMR(diversity=0, versatility=weight)
    assert as_dict(method.rerank(ranked({"u": "abc"}), space, 1, items=items)) == {"u": [first]}
    with pytest.raises(rs.InputError, match="categories"):
        method.rerank(ranked({"u": "abc"}), space)
