"""Nearest neighbours by cosine. FAISS enters only here."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from recsys.base.arrays import Floats, Offsets
from recsys.base.progress import track

Search = Literal["auto", "exact", "approximate"]

# In multiplications: about 80,000 items of 64 dimensions.
_MOST_EXACT_WORK = 4e11
_LEAST_APPROXIMATE, _BATCH = 200, 32_768
# Above the 0.95 that is promised, by more than the sample's error.
_WANTED_RECALL, _RECALL_SAMPLE = 0.97, 1_000


def search_exact(vectors: Floats, queries: Floats, k: int) -> tuple[Floats, Offsets]:
    """(queries, min(k, vectors)) cosines and rows, nearest first. All rows must have length 1."""
    import faiss

    cosines, rows = faiss.knn(
        queries, vectors, min(int(k), len(vectors)), faiss.METRIC_INNER_PRODUCT
    )
    return np.clip(cosines, -1, 1, out=cosines), rows


@dataclass(frozen=True)
class Neighbours:
    """For each vector, its nearest others: (vectors, k) cosines and rows, nearest first."""

    cosines: Floats
    rows: Offsets
    recall: float | None = None
    """Of approximate search, on a sample; None when the search was exact."""


def neighbours_within(
    vectors: Floats, k: int, search: Search = "auto", seed: int = 0
) -> Neighbours:
    """Every unit vector's k nearest others, by an inverted file if exact search would be slow."""
    n, everyone = len(vectors), np.arange(len(vectors))
    large = n * vectors.size > _MOST_EXACT_WORK
    index = None
    if (search == "approximate" and n >= _LEAST_APPROXIMATE) or (search == "auto" and large):
        drawn = np.random.default_rng(seed).choice(n, min(n, 2 * _RECALL_SAMPLE), replace=False)
        tuning, checking = np.array_split(drawn, 2)
        index = _inverted_file(vectors, k, tuning, seed)
    # Scanning this much of the catalogue list by list is no faster than one matrix product.
    if index is None or (search == "auto" and index.nprobe > index.nlist / 3):
        return Neighbours(*_without_self(*search_exact(vectors, vectors, k + 1), everyone))
    cosines, rows = np.empty((n, k), np.float32), np.empty((n, k), np.int64)
    # Queries from one cell follow each other, so the lists that they scan stay in the cache.
    by_cell = np.argsort(index.quantizer.assign(vectors, 1).ravel(), kind="stable")
    for start in track(range(0, n, _BATCH), "Searching for neighbours"):
        batch = by_cell[start : start + _BATCH]
        cosines[batch], rows[batch] = _search_index(index, vectors, batch, k)
    return Neighbours(cosines, rows, _recall(cosines[checking], _kth_cosine(vectors, checking, k)))


def _inverted_file(vectors: Floats, k: int, sample: Offsets, seed: int) -> Any:
    """Set to probe as few cells as give the wanted recall on the sample."""
    import faiss

    dimensions, cells = vectors.shape[1], min(int(2 * len(vectors) ** 0.5), len(vectors) // 40)
    index: Any = faiss.index_factory(dimensions, f"IVF{cells},Flat", faiss.METRIC_INNER_PRODUCT)
    index.cp.seed, index.cp.max_points_per_centroid, index.cp.spherical = seed % 2**31, 64, True
    index.train(vectors)
    index.add(vectors)
    least = _kth_cosine(vectors, sample, k)
    while index.nprobe < cells:
        if _recall(_search_index(index, vectors, sample, k)[0], least) >= _WANTED_RECALL:
            break
        index.nprobe = min(cells, 1 + int(1.25 * index.nprobe))
    return index


def _search_index(index: Any, vectors: Floats, own: Offsets, k: int) -> tuple[Floats, Offsets]:
    cosines, rows = index.search(vectors[own], int(k) + 1)
    if (padded := rows[:, -1] < 0).any():
        cosines[padded], rows[padded] = search_exact(vectors, vectors[own[padded]], k + 1)
    return _without_self(cosines.clip(-1, 1), rows, own)


def _without_self(cosines: Floats, rows: Offsets, own: Offsets) -> tuple[Floats, Offsets]:
    """By id, since a twin may come first; among many twins the query itself may be absent."""
    other = rows != own[:, None]
    other[other.all(axis=1), -1] = False
    return cosines[other].reshape(len(own), -1), rows[other].reshape(len(own), -1)


def _kth_cosine(vectors: Floats, own: Offsets, k: int) -> Floats:
    return search_exact(vectors, vectors[own], k + 1)[0][:, -1:]


def _recall(cosines: Floats, least: Floats) -> float:
    """A neighbour is right if it is as near as the true kth, so ties do not count against it."""
    return float(np.mean(cosines >= least - 1e-6))
