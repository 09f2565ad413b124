from dataclasses import replace

import numpy as np
import polars as pl
import pyndeval
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

import recsys as rs
from recsys.metrics import accuracy
from recsys.metrics.scoring import Reference, ScoredSlates
from tests.helpers import events, ranked

DOCUMENTS = [f"d{at}" for at in range(12)]
SOME = st.lists(st.sampled_from(DOCUMENTS), min_size=1, unique=True)
TOPIC = st.tuples(SOME, st.lists(SOME, min_size=1, max_size=4))


def scored(slates, truth, k, **more):
    reference = Reference(truth.key_ids, k, len(DOCUMENTS), truth, **more)
    return ScoredSlates.of(rs.ItemLists.from_frame(ranked(slates)), reference)


@given(st.lists(TOPIC, min_size=1, max_size=3), st.integers(2, 10))
def test_subtopic_metrics_equal_ndeval(topics, k):
    slates = {f"q{at}": slate for at, (slate, _) in enumerate(topics)}
    judged = [
        (query, str(subtopic), document, 1)
        for query, (_, subtopics) in zip(slates, topics, strict=True)
        for subtopic, documents in enumerate(subtopics)
        for document in documents
    ]
    table = pl.DataFrame(judged, ["key", "subtopic", "item", "grade"], orient="row").drop("grade")
    truth = rs.ItemLists.from_frame(table.select(user="key", item="item"))
    shown = scored(slates, truth, k, judgements=table)
    names = {f"alpha-nDCG@{k}": accuracy.alpha_ndcg, f"strec@{k}": accuracy.subtopic_recall}
    expected = pyndeval.ndeval(judged, ranked(slates).rows(), list(names))
    for name, metric in names.items():
        assert metric.values(shown) == pytest.approx([expected[query][name] for query in slates])


def test_categories_serve_as_subtopics():
    items = pl.DataFrame({"item": list("abcd"), "kind": ["x|y", "x", "z", None]})
    found = rs.evaluate(
        {"one": ranked({"u": "ba", "v": "d"})},
        truth=events({"u": "abc", "v": "d"}),
        items=items,
        category="kind",
        k=2,
    )["one"]
    assert found["subtopic_recall"] == pytest.approx(2 / 3)
    assert found["alpha_ndcg"] == pytest.approx((1 + 1.5 / np.log2(3)) / (2 + 1 / np.log2(3)))


@given(SOME, st.dictionaries(st.sampled_from(DOCUMENTS), st.integers(1, 4), min_size=1))
def test_graded_ndcg_equals_trec_eval(slate, grades):
    truth = rs.ItemLists.from_frame(events({"q": grades}))
    in_order = [grades[item] for item in truth.to_frame()["item"]]
    truth = replace(truth, columns={"grade": np.array(in_order, float)})
    run = {"q": {document: float(-rank) for rank, document in enumerate(slate)}}
    expected = pytrec_eval.RelevanceEvaluator({"q": grades}, {"ndcg_cut.5"}).evaluate(run)
    found = accuracy.ndcg.values(scored({"q": slate}, truth, 5))
    assert found == pytest.approx([expected["q"]["ndcg_cut_5"]])
