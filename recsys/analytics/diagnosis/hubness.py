"""Measures of hubness and of the shape of an embedding space."""

import functools

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from recsys.base.arrays import Floats, Mask, Offsets

_BLOCK = 65_536
# Looking for the libraries takes as long as searching a thousand items.
_thread_pools = functools.cache(ThreadpoolController)


def k_occurrence(neighbours: ArrayLike, items: int) -> Offsets:
    """How many of the (queries, k) neighbour lists hold each item."""
    return np.bincount(np.ravel(neighbours), minlength=items)


def is_hub(occurrence: Offsets) -> Mask:
    """At least twice the mean."""
    return np.asarray(occurrence * len(occurrence) >= 2 * occurrence.sum())


def hubness(occurrence: Offsets) -> dict[str, float]:
    """From each item's k-occurrence (Radovanović et al., 2010; Feldbauer et al., 2018)."""
    n, total, hubs = len(occurrence), occurrence.sum(), is_hub(occurrence)
    apart = occurrence - total / n
    variance = np.mean(apart**2)
    return {
        "skewness": float(np.mean(apart**3) / variance**1.5) if variance else 0.0,
        "gini": float(np.arange(1 - n, n, 2.0) @ np.sort(occurrence) / (n * total)),
        "robin_hood": float(abs(apart).sum() / (2 * total)),
        "antihub_share": float(np.mean(occurrence == 0)),
        "hub_share": float(hubs.mean()),
        "hub_occurrence": float(occurrence[hubs].sum() / total),
    }


def spectrum(vectors: Floats) -> dict[str, float]:
    """From the shares p of the variance along the principal axes; the effective rank is e^H(p)."""
    centre = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    blocks = (vectors[start : start + _BLOCK] - centre for start in range(0, len(vectors), _BLOCK))
    if len(vectors) < vectors.shape[1]:  # The smaller Gram matrix has the same eigenvalues.
        blocks = (block.T for block in blocks)
    # More threads gain nothing here, and would go on spinning beside FAISS's.
    with _thread_pools().limit(limits=1, user_api="blas"):
        variances = np.linalg.eigvalsh(
            sum((block.T @ block).astype(np.float64) for block in blocks)
        )
    if variances.sum() < 1e-10 * len(vectors):
        return {"effective_rank": 0.0, "top_axis_share": 1.0}
    shares = variances[variances > 0] / variances[variances > 0].sum()
    rank = np.exp(-shares @ np.log(shares))
    return {"effective_rank": float(rank), "top_axis_share": float(shares.max())}
