"""Nearest neighbours by cosine. FAISS enters only here."""

import numpy as np

from recsys.base.arrays import Floats, Offsets


def search_exact(vectors: Floats, queries: Floats, k: int) -> tuple[Floats, Offsets]:
    """(queries, min(k, vectors)) cosines and rows, nearest first. All rows must have length 1."""
    import faiss

    cosines, rows = faiss.knn(
        queries, vectors, min(int(k), len(vectors)), faiss.METRIC_INNER_PRODUCT
    )
    return np.clip(cosines, -1, 1, out=cosines), rows
