"""Small lists written by hand, and plain NumPy references."""

import numpy as np
import polars as pl

import recsys as rs


def events(by_user):
    """{"u": "abc"} as a frame of events."""
    rows = [(user, item) for user, items in by_user.items() for item in items]
    return pl.DataFrame(rows, ["user", "item"], orient="row")


def ranked(by_user):
    """The same, with falling scores."""
    return events(by_user).with_columns(score=-pl.int_range(pl.len()).cast(pl.Float64))


def as_dict(lists):
    frame = lists if isinstance(lists, pl.DataFrame) else lists.to_frame()
    found = {}
    for user, item in frame.select("user", "item").rows():
        found.setdefault(user, []).append(item)
    return found


def space_of(ids):
    return rs.Embeddings(np.random.default_rng(0).normal(size=(len(ids), 5)), ids=list(ids))


def unit(vectors):
    vectors = np.asarray(vectors, np.float64)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def pair_cosines(vectors):
    return (unit(vectors) @ unit(vectors).T)[np.triu_indices(len(vectors), 1)]
