"""Running RecTools, in an environment that uv makes for it on first use."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import recsys as rs

_HERE = Path(__file__).parent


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
        output = subprocess.check_output([*command, "python", _HERE / "rectools_side.py", file])
    return json.loads(output)
