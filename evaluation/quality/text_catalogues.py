"""How often an item's ten text neighbours share its audience, or its held-out genres.

Run: python -m evaluation.quality.text_catalogues DATA [--words SOURCE]... [--half dev]
"""

import argparse
import logging
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from evaluation.quality.text_sets import Task, catalogue_tasks
from evaluation.quality.text_systems import print_row, systems, unit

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


def joined(task: Task) -> list[str]:
    text = pl.concat_str(pl.exclude("item"), separator=" ", ignore_nulls=True)
    return task.texts.select(text).to_series().to_list()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--words", action="append", default=[])
    parser.add_argument("--half", choices=["dev", "test"], default="test")
    given = parser.parse_args()
    logging.disable()
    tasks = list(catalogue_tasks(given.data))
    trials = [(Judge(task, given.half), joined(task)) for task in tasks]
    print_row("Vectors", *(task.name for task in tasks), "Geometric mean", header=True)
    print_row("Chance", *with_mean([100 * judge.alike.mean() for judge, _ in trials]))
    for name, encode in systems(given.words):
        print_row(name, *with_mean([judge.score(encode(texts)) for judge, texts in trials]))


def with_mean(scores: list[float]) -> list[str]:
    return [f"{score:.1f}" for score in (*scores, np.exp(np.log(scores).mean()))]


if __name__ == "__main__":
    main()
