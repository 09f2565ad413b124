"""Loading and serving in a forked child, as under `gunicorn --preload`."""

import faulthandler
import multiprocessing
import pickle
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import recsys as rs
from recsys.base.kernels.blocks import map_blocks
from recsys.data.items.blend import Blend
from tests.tuned.shop import DENSITY, EVERY_RULE, ITEMS, shop

pytestmark = [
    pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork"),
    pytest.mark.filterwarnings("ignore:.*fork"),
]
FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format1" / "run"


def in_child(task):
    """After the parent has used polars' threads and ours."""
    pl.DataFrame({"a": np.arange(200_000)}).lazy().group_by("a").len().sort("a").collect()
    map_blocks(lambda start, stop: None, 100, 10**6)
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)

    def run():
        faulthandler.dump_traceback_later(15, file=sys.__stderr__)
        theirs.send(task())

    child = context.Process(target=run)
    child.start()
    theirs.close()
    try:
        assert ours.poll(20), "the child hangs"
        return ours.recv()
    finally:
        child.kill()
        child.join()


def serve(tuned, space, ids):
    """No history, a long one, new items, many candidates, a user's own rules and a second page."""
    new = [f"new {at}" for at in range(2_100)]
    requests = [
        {},
        {"history": ids[40:] + new, "user": 3},
        {"history": ids[:3] * 2, "shown": ids[5:9], "block": ids[9:11], "k": 8},
        {"shown": {ids[5]: 100.0}, "now": 200.0},
        {"candidates": ids + new, "scores": None},
        {"candidates": new[:3], "scores": [1e9 + 2, 1e9 + 1, 1e9]},
    ]
    usual = {"candidates": ids[:40], "scores": np.linspace(1, 0, 40), "embeddings": space}
    return [tuned.rerank_one(**usual | request) for request in requests]


@pytest.mark.parametrize("method", [DENSITY, rs.Calibrated()], ids=repr)
def test_every_rule_and_any_history(method, tmp_path):
    ids, other = shop().space.ids.values.to_list(), [f"i{at}" for at in range(9, ITEMS + 9)]
    facet = rs.Embeddings(np.eye(5)[np.arange(ITEMS) % 5], other)
    tuned = shop().tuned(method, EVERY_RULE, blend=Blend({"text": facet}, {"text": 0.3}))
    tuned.save(tmp_path)
    shop().space.save(file := tmp_path / "items.parquet")
    pickled = pickle.dumps(tuned)

    def load_and_serve():
        return serve(rs.Tuned.load(tmp_path), rs.Embeddings.load(file), ids)

    expected = load_and_serve()
    assert in_child(load_and_serve) == expected
    assert in_child(lambda: serve(tuned, shop().space, ids)) == expected
    assert in_child(lambda: serve(pickle.loads(pickled), shop().space, ids)) == expected


def test_a_file_of_format_1():
    def load_and_serve():
        space = rs.Embeddings.load(FORMAT_1 / "embeddings.parquet")
        return serve(rs.Tuned.load(FORMAT_1), space, space.ids.values.to_list())

    expected = load_and_serve()
    assert in_child(load_and_serve) == expected


@pytest.mark.parametrize("kind", [int, float])
def test_many_numbered_items_from_numpy(kind, tmp_path):
    rng = np.random.default_rng(0)
    ids = rng.permutation(200_000).astype(kind)
    np.savez(file := tmp_path / "items.npz", vectors=rng.normal(size=(len(ids), 2)), ids=ids)

    def load_and_serve():
        return serve(rs.Tuned.load(FORMAT_1), rs.Embeddings.load(file), ids[:3_000].tolist())

    expected = load_and_serve()
    assert in_child(load_and_serve) == expected
