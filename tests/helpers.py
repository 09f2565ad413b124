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


def scored_files(folder, user=None, shuffled=False):
    """Files of 300 users' candidates, events and truth; `user` is an expression for their ids."""
    rng, paths = np.random.default_rng(0), {"embeddings": folder / "embeddings.parquet"}
    rs.Embeddings(rng.normal(0.2, 1, (150, 8))).save(paths["embeddings"])
    for name, length in (("candidates", 30), ("events", 16), ("truth", 4)):
        items = np.argsort(rng.random((300, 150)) * np.arange(20, 170))[:, :length].ravel()
        frame = pl.DataFrame({"user": np.repeat(np.arange(300), length), "item": items})
        if name == "candidates":
            frame = frame.with_columns(score=rng.random(len(frame)).round(2))
        else:
            ratings, times = rng.integers(2, 6, len(frame)), rng.integers(1e9, 2e9, len(frame))
            frame = frame.with_columns(rating=ratings, timestamp=times)
        frame = frame if user is None else frame.with_columns(user=user)
        paths[name] = folder / f"{name}.parquet"
        frame.sample(fraction=1, shuffle=shuffled, seed=0).write_parquet(paths[name])
    return paths


def assert_close(ours, theirs):
    """Nested results that differ at most by the order in which floats were added."""
    if isinstance(ours, dict):
        assert list(ours) == list(theirs)
        for key in ours:
            assert_close(ours[key], theirs[key])
    elif isinstance(ours, float):
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-12)
    else:
        assert ours == theirs
