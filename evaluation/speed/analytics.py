"""Speed of the analytics: python -m evaluation.speed.analytics STUDY

STUDY is breadth, terms, exact, million, `logs DATA [SET...]`, or `recall FILE...` of real vectors.
"""

import logging
import sys
import time
from functools import partial
from pathlib import Path

import faiss
import numpy as np

import recsys as rs
from evaluation.datasets import STUDY_SETS, events_file
from recsys.data.log.synthetic import generate
from recsys.density.multiple import holm


def best_times(repeats, twice=False, **tasks):
    """In turns, so that a busy spell falls on all of them; `twice` lets each find warm memory."""
    best = dict.fromkeys(tasks, np.inf)
    for _ in range(repeats):
        for name, task in [pair for pair in tasks.items() for _ in range(1 + twice)]:
            start = time.perf_counter()
            task()
            best[name] = min(best[name], time.perf_counter() - start)
    first = next(iter(best.values()))
    for name, seconds in best.items():
        print(f"{name}: {seconds:.3f} s ({seconds / first:.2f}x)")


def clustered(items, clusters, spread=0.7):
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((clusters, 64), np.float32)
    noise = rng.standard_normal((items, 64), np.float32)
    return rs.Embeddings(centres[rng.integers(clusters, size=items)] + np.float32(spread) * noise)


def breadth(users=1_000_000, items=50_000):
    events = generate(int(users), int(items), 29 * int(users))[0].drop("timestamp")
    history, space = rs.ItemLists.from_frame(events), clustered(int(items), 100)
    matrix, vectors = history.to_csr(), space.for_items(history.item_ids).vectors
    print(history)
    best_times(
        3,
        twice=True,
        sparse_product=lambda: matrix @ vectors,
        breadth=lambda: rs.interest_breadth(history, space),
        with_summary=lambda: rs.breadth(history, space),
    )
    for n in (10_000, 100_000):
        one, own = rs.ItemLists.from_arrays(np.arange(n)), clustered(n, 3)
        task = {
            f"one user of {n:,}": lambda one=one, own=own: rs.interest_breadth(one, own, shape=True)
        }
        best_times(2, **task)


def logs(folder, *names):
    """From the file to the summary, in given embeddings and by default."""
    logging.disable(logging.WARNING)
    for name in names or STUDY_SETS:
        file = events_file(Path(folder), name)
        ids = rs.ItemLists.from_frame(file).item_ids
        given = rs.Embeddings(clustered(len(ids), 100).vectors, ids)
        print(name)
        best_times(3, given=partial(rs.breadth, file, given), default=partial(rs.breadth, file))


def terms(count=100, contexts=10_000, dimensions=256):
    """Every term differs, so that no test can stop early."""
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((2, contexts // 2, dimensions), np.float32)
    a[:, 0] += 8
    documents = np.arange(len(a)) // 4

    def test():
        found = rs.compare_densities(a, b, clusters=(documents, documents + len(a)))
        for side in (a, b):
            rs.mean_angle(side, side[4 * documents])
            rs.find_modes(side)
        return found.p_value

    test()
    best_times(1, all_terms=lambda: print(holm([test() for _ in range(count)]).max()))


def exact():
    for items in (3_000, 10_000, 30_000):
        space = clustered(items, 100)

        def bare(vectors=space.vectors):
            index = faiss.IndexFlatIP(64)
            index.add(vectors)
            index.search(vectors, 11)

        print(space)
        best_times(5, faiss=bare, diagnose=lambda space=space: rs.diagnose(space))


def million(clusters=1_000):
    space = clustered(1_000_000, int(clusters))
    best_times(1, diagnose=lambda: print("recall", rs.diagnose(space).figures["recall"]))


def recall(*files):
    """Over all items, beside the figure that is reported from a sample."""
    from recsys.analytics.diagnosis.knn import neighbours_within

    for file in files:
        space = rs.Embeddings.load(file)
        vectors = space.vectors[space.has_vector]
        found, true = (neighbours_within(vectors, 10, how) for how in ("approximate", "exact"))
        whole = np.mean(found.cosines >= true.cosines[:, -1:] - 1e-6)
        print(f"{space}: recall {whole:.3f}, reported {found.recall:.3f}")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (breadth, logs, terms, exact, million, recall)}
    studies[sys.argv[1]](*sys.argv[2:])
