import os
import sys

import polars as pl
import pytest

import recsys as rs
from recsys.analytics.confidence.nli import label_order


def test_labels_are_found_in_any_order_and_case():
    assert label_order({0: "CONTRADICTION", 1: "entailment", 2: "Neutral"}) == [1, 2, 0]
    with pytest.raises(rs.InputError, match="LABEL_0"):
        label_order({at: f"LABEL_{at}" for at in range(3)})


def test_a_missing_folder_and_a_missing_extra_are_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(rs.InputError, match="neither a folder"):
        rs.NLI(str(tmp_path / "typo"))
    with pytest.raises(rs.InputError, match=r"\[nli\]"):
        rs.NLI(tmp_path)


@pytest.mark.skipif(not os.environ.get("SLATEWISE_TEST_NLI"), reason="run by .ci/nli")
def test_the_real_model():
    model, premise = rs.NLI(), "A man is eating pizza."
    others = ["A man eats.", "The man is eating with his wife.", "Nobody eats."]
    assert model([(premise, other) for other in others]).argmax(axis=1).tolist() == [0, 1, 2]
    long = "Here is some background. " * 200
    assert model([(long + premise, "A man eats.")]).argmax() == 0

    answers = ["It is red.", "Its colour is red.", "It is blue."]
    table = pl.DataFrame({"answer": answers}).with_columns(
        prompt=pl.lit("What colour is the hat?"), logprob=-2.0, tokens=4
    )
    found = rs.confidence(table, nli=model).answers
    assert found["semantic_density"].to_list() == pytest.approx([2 / 3, 2 / 3, 1 / 3], abs=0.1)
    assert found["meaning"][0] == found["meaning"][1] != found["meaning"][2]
