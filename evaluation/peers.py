"""Timing the peers. RecTools runs in an environment that uv makes for it on first use."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pyversity

import recsys as rs
from evaluation.speed.timing import best_time

_HERE = Path(__file__).parent
_SAMPLE = 2_000


def pyversity_seconds(pool: rs.ItemLists, space: rs.Embeddings) -> float:
    """A loop of MSD, its fastest strategy, over all the pools; timed on 2,000 of them."""
    sample = pool.sample(_SAMPLE, seed=0)
    vectors, cuts = (
        space.vectors[space.rows_of(sample.item_ids)[sample.items]],
        sample.offsets[1:-1],
    )
    lists = list(zip(np.split(vectors, cuts), np.split(sample.values, cuts), strict=True))
    loop = best_time(lambda: [pyversity.diversify(*one, 10, "msd", 0.3) for one in lists], 2)
    return loop * len(pool) / len(sample)


def rectools_metrics(
    slates: rs.ItemLists, truth: rs.ItemLists, history: rs.ItemLists, space: rs.Embeddings
) -> dict[str, dict[str, float]]:
    """The seconds and value of each of the five metrics. Ids must be row numbers."""
    tables = {"slates": slates, "truth": truth, "history": history}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "arrays.npz")
        columns = ("user", "item", "rank")
        arrays = {name: lists.to_frame()[columns].to_numpy() for name, lists in tables.items()}
        np.savez(file, vectors=space.vectors, **arrays)
        isolated = ["run", "--quiet", "--isolated", "--no-project", "--python", "3.11"]
        command = [_HERE.parent / "scripts" / "uv", *isolated, "--with", "rectools==0.19.0"]
        script = _HERE / "speed" / "rectools_side.py"
        output = subprocess.check_output([*command, "python", script, file])
    return json.loads(output)
