"""Names that polars would take for patterns are plain names."""

import json

import numpy as np
import polars as pl
import pytest

from recsys.cli.main import main


@pytest.mark.parametrize(
    "words",
    [
        "breadth --embeddings e.npy --by NAME --compare 0 1 --window year",
        "density --embeddings e.npy --by NAME lot --compare a b",
        "density --embeddings e.npy --by NAME --state STATE",
        "density --embeddings e.npy --by lot --cluster NAME",
        "density --embeddings e.npy --by user --label NAME",
        "drift --text text --term cat --by NAME",
    ],
)
def test_results_equal_those_under_another_name(words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rng, user = np.random.default_rng(0), np.arange(300) // 10
    np.save("e.npy", rng.normal(size=(50, 4)))
    columns = {
        "user": user,
        "item": rng.integers(50, size=300),
        "timestamp": rng.integers(1.70e9, 1.71e9, 300),
        "lot": rng.choice(["a", "b"], 300),
        "text": [" ".join(row) for row in rng.choice(["cat", "dog", "hen", "owl"], (300, 4))],
    }
    found = []
    for at, name in enumerate(("plain", "*", "^g.*$")):
        pl.DataFrame(columns | {name: user % 2}).write_csv("log.csv")
        command, *flags = (
            {"NAME": name, "STATE": f"{at}.parquet"}.get(w, w) for w in words.split()
        )
        assert main([command, "log.csv", *flags, "--json"]) == 0
        found.append(json.loads(capsys.readouterr().out.replace(name, "plain")))
        assert main([command, "log.csv", *flags]) == 0
        capsys.readouterr()
    assert found[0] == found[1] == found[2]
