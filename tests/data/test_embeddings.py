import numpy as np
import pytest

import recsys as rs
from recsys.data.items.blend import Blend
from recsys.data.items.provenance import Provenance


def test_a_blends_cosines_are_the_weighted_mean_of_both():
    ours, theirs = (rs.Embeddings(np.random.default_rng(n).normal(size=(4, n))) for n in (3, 5))
    both = Blend({"text": theirs}, {"text": 0.3}).onto(ours)
    a, b, blend = (it.vectors @ it.vectors.T for it in (ours, theirs, both))
    assert blend == pytest.approx(0.7 * a + 0.3 * b, abs=1e-6)


@pytest.mark.parametrize("field", ["encoder", "tokenizer", "pooling", "normalisation"])
def test_a_recipe_outlives_its_corpus_and_nothing_else(field):
    recipe = Provenance(encoder="sif")
    recipe.require_same_recipe(recipe.model_copy(update={"corpus": "other"}))
    with pytest.raises(rs.InputError, match=field):
        recipe.require_same_recipe(recipe.model_copy(update={field: "other"}))
