"""How often an item's ten text neighbours share its audience, or its held-out genres.

Run: python -m evaluation.text_catalogues DATA [--words SOURCE]... [--half dev]
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

import recsys as rs
from evaluation.text_sets import Task, catalogue_tasks
from recsys.embed.text.splitting import Splitter, tokenise

NEIGHBOURS, ALIKE, LEAST_USERS, MOST_QUERIES = 10, 50, 5, 1_000


class Judge:
    """Two items are alike if one is among the other's 50 nearest by the cosine of their users.

    For genres, they are alike if that cosine is at least 0.5.
    """

    def __init__(self, task: Task, half: str) -> None:
        by_genre = task.name.endswith("genres")
        worded = pl.any_horizontal(pl.exclude("item", "index").str.contains(r"\w"))
        rows = task.texts.with_row_index().filter(worded).select("item", "index")
        truth = task.truth.drop_nulls().unique().join(rows, on="item")
        truth = truth.filter(pl.len().over("item") >= (1 if by_genre else LEAST_USERS))
        self.rows, item = np.unique(truth["index"], return_inverse=True)
        label = truth["label"].rank("dense").to_numpy()
        labels = unit(sparse.csr_array((np.ones(len(item)), (item, label))))
        # Shuffled, so that ties do not go to neighbours in the file, which are often alike.
        order = np.random.default_rng(0).permutation(len(self.rows))
        self.rows, labels = self.rows[order], labels[order]
        self.queries = np.arange(half == "test", len(order), 2)[:MOST_QUERIES]
        cosines = self._cosines(labels)
        least = 0.499 if by_genre else -np.partition(-cosines, ALIKE - 1)[:, [ALIKE - 1]]
        self.alike = (cosines >= least) & (cosines > 0)

    def score(self, vectors: Any) -> float:
        nearest = np.argpartition(-self._cosines(unit(vectors[self.rows])), NEIGHBOURS)
        return 100 * np.take_along_axis(self.alike, nearest[:, :NEIGHBOURS], axis=1).mean()

    def _cosines(self, vectors: Any) -> np.ndarray:
        cosines = vectors[self.queries] @ vectors.T
        cosines = cosines.toarray() if sparse.issparse(cosines) else cosines
        cosines[np.arange(len(self.queries)), self.queries] = -2
        return cosines


def unit(matrix: Any) -> Any:
    lengths = np.sqrt((matrix * matrix).sum(axis=1))
    return sparse.diags_array(1 / np.maximum(lengths, 1e-30)) @ matrix


def tfidf(texts: list[str]) -> Any:
    """Sublinear counts and smoothed IDF, as scikit-learn has them, on our own tokens."""
    tokens, words = tokenise(texts, Splitter())
    entries = (np.ones(len(tokens.ids)), tokens.ids, tokens.offsets)
    matrix = sparse.csr_array(entries, shape=(len(texts), len(words)))
    matrix.sum_duplicates()
    idf = 1 + np.log((1 + len(texts)) / (1 + np.bincount(matrix.indices)))
    matrix.data = (1 + np.log(matrix.data)) * idf[matrix.indices]
    return matrix


def joined(task: Task) -> list[str]:
    text = pl.concat_str(pl.exclude("item"), separator=" ", ignore_nulls=True)
    return task.texts.select(text).to_series().to_list()
