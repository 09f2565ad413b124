"""The greedy loop is half of what a first run compiles, and is not needed until it tunes."""

from contextlib import AbstractContextManager

import numpy as np

from recsys.base.kernels.ahead import compiling_ahead
from recsys.rerank.engine.greedy import fill_slates
from recsys.rerank.engine.state import Lists
from recsys.rerank.methods.density import Density
from recsys.rerank.methods.mmr import MMR


def compiling_engine() -> AbstractContextManager[None]:
    return compiling_ahead(fill_slates, exercise_engine)


def exercise_engine() -> None:
    """With the two methods that every default run begins with."""
    items, vectors = np.arange(2, dtype=np.int32), np.eye(2, dtype=np.float32)
    for method in (MMR(), Density()):
        lists = Lists(np.array([0, 2]), items, vectors[0], *method.same_for_all())
        method.bare_plan(2, items, vectors).choose(lists)
