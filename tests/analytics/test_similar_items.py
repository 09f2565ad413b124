import json

import numpy as np
import polars as pl
import pytest
import pyversity

import recsys as rs
from recsys.analytics.similar.lists import similar_items
from recsys.cli.main import main

VECTORS = np.random.default_rng(0).normal(1, 1, size=(60, 6))
VECTORS[7] = 0
SPACE = rs.Embeddings(VECTORS, ids=[f"{row:03}" for row in range(60)])


def lists(frame):
    return dict(frame.sort("rank").group_by("item").agg("neighbour").rows())


def test_without_diversity_each_item_gets_its_nearest(caplog):
    found = similar_items(SPACE, k=4, diversity=0)
    assert "1 of 60 items" in caplog.text
    assert found["item"].n_unique() == 59
    for (item,), own in found.group_by("item"):
        nearest = rs.neighbours(SPACE, item=item, k=4)
        assert own["neighbour"].to_list() == nearest["item"].to_list()
        np.testing.assert_allclose(own["cosine"], nearest["cosine"], atol=1e-6)


def test_mmr_is_pyversitys_on_the_nearest():
    for item, own in lists(similar_items(SPACE, k=5, method="mmr", diversity=0.6, pool=20)).items():
        near = rs.neighbours(SPACE, item=item, k=20)
        vectors, cosines = SPACE.vectors[near["item"].cast(int)], near["cosine"].to_numpy()
        scores = (cosines - cosines.min()) / np.ptp(cosines)
        picks = pyversity.diversify(vectors, scores, 5, "mmr", 0.6).indices
        assert own == near["item"].gather(picks).to_list()


def test_by_default_copies_give_way():
    space = rs.Embeddings([[1, 0, 0], *[[5, 1, 0]] * 3, [5, 0, 2], [0, 1, 1]])
    assert len({1, 2, 3} & set(lists(similar_items(space, k=2))[0])) == 1
    assert set(lists(similar_items(space, k=2, diversity=0))[0]) <= {1, 2, 3}


def test_rules_hold_and_no_item_is_its_own_neighbour():
    items = pl.DataFrame({"item": SPACE.ids.values, "brand": [f"b{row % 5}" for row in range(60)]})
    rules = {"max_per": {"brand": 1}, "block": ["001"], "pin": {2: "002"}}
    found = lists(similar_items(SPACE, k=4, items=items, **rules))
    assert "001" in found
    for item, own in found.items():
        assert len({int(other) % 5 for other in own}) == 4
        assert not {item, "001"} & set(own)
        assert item == "002" or own[1] == "002"


def test_one_item_has_no_neighbours():
    with pytest.raises(rs.InputError, match="two or more items"):
        similar_items(rs.Embeddings([[1, 0], [0, 0]]))


def test_the_command_gives_one_item_the_list_that_it_gives_all(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    SPACE.save("space.parquet")
    assert main(["neighbours", "space.parquet", "--out", "similar.csv"]) == 0
    everyone = lists(pl.read_csv("similar.csv", infer_schema=False).cast({"rank": int}))
    assert everyone == lists(similar_items(SPACE))
    assert main(["neighbours", "space.parquet", "--item", "005", "--method", "dpp", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)["neighbours"]
    assert [row["item"] for row in printed] == everyone["005"]
    assert main(["neighbours", "space.parquet", "--out", "new/../space.parquet"]) == 2
    assert "also an input" in capsys.readouterr().err
