"""The plug-in guide's classes. tests/test_guides.py runs its commands."""

import re
from pathlib import Path

import numpy as np
import polars as pl

import recsys as rs
from tests.helpers import as_dict, events, ranked

GUIDE = (Path(__file__).parents[2] / "docs" / "guide-own-reranker.md").read_text(encoding="utf-8")


def defined(name):
    blocks, names = re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL), {"__name__": "guide"}
    exec(next(code for code in blocks if name in code), names)
    return names[name]


def test_the_reranker_sees_the_items_table():
    items = pl.DataFrame({"item": range(4), "year": [1950, None, 2025, 2000]})
    found = defined("Recent")(diversity=0.9).rerank(
        ranked({"u": [0, 3, 2, 1]}), np.eye(4), items=items
    )
    assert as_dict(found) == {"u": [2, 1, 3, 0]}


def test_the_metric_counts_obscure_items_and_keeps_the_contract():
    history = events({user: [9] if user == 3 else [1] for user in range(25)})
    slates = {"mine": ranked({3: [0, 1, 2, 3]})}
    found = rs.evaluate(slates, history=history, metrics=[defined("obscure")])
    assert found["mine"]["obscure"] == 0.75
    contract = defined("TestObscure")()
    for check in (name for name in dir(contract) if name.startswith("test_")):
        getattr(contract, check)()
