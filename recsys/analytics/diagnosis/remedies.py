"""Remedies for hubness. Centring yields vectors; the others only choose other neighbours."""

from typing import Literal

import numpy as np

from recsys.analytics.diagnosis.knn import Neighbours
from recsys.base.arrays import Doubles, Floats, Offsets
from recsys.data.items.embeddings import Embeddings

Remedy = Literal["centre", "csls", "local-scaling", "mutual-proximity"]

# Below this length, what is left of a unit vector is rounding error and has no direction.
_NOTHING_LEFT = 1e-5


def centre(space: Embeddings) -> Embeddings:
    """Subtract the mean vector and scale to length 1 again (Suzuki et al., 2013).

    An item without a vector stays so, and one that lies on the mean loses its vector.
    """
    moved = space.vectors - space.centre
    moved *= (space.has_vector & (np.linalg.norm(moved, axis=1) > _NOTHING_LEFT))[:, None]
    steps = f"{space.provenance.normalisation}, centred"
    return Embeddings(
        moved, space.ids, space.provenance.model_copy(update={"normalisation": steps})
    )


def rescaled_neighbours(remedy: Remedy, vectors: Floats, wide: Neighbours, k: int) -> Offsets:
    """Each vector's k nearest under the remedy's distance, from among its `wide` nearest."""
    cosines, rows = wide.cosines, wide.rows
    distance = 1 - cosines
    if remedy == "csls":  # Conneau et al., 2018
        local = distance[:, :k].mean(axis=1)
        scaled = 2 * distance - local[:, None] - local[rows]
    elif remedy == "local-scaling":  # Zelnik-Manor and Perona, 2004; 1 − cos is half of |x − y|²
        reach = np.sqrt(np.maximum(distance[:, k - 1], 1e-6))
        scaled = distance / (reach[:, None] * reach[rows])
    else:  # Schnitzer et al., 2012, in the Gaussian form: −log P(both are further from a third)
        from scipy.special import log_ndtr

        mean, spread = _cosine_moments(vectors)
        scaled = -log_ndtr((cosines - mean[:, None]) / spread[:, None])
        scaled -= log_ndtr((cosines - mean[rows]) / spread[rows])
    return np.take_along_axis(rows, np.argsort(scaled, axis=1, kind="stable")[:, :k], axis=1)


def _cosine_moments(vectors: Floats) -> tuple[Doubles, Doubles]:
    """The mean and deviation of each vector's cosines to all others, without listing pairs."""
    others = len(vectors) - 1
    mean = (vectors @ vectors.sum(axis=0, dtype=np.float64) - 1) / others
    square = (np.einsum("ij,ij->i", vectors @ (vectors.T @ vectors), vectors) - 1) / others
    return mean, np.sqrt(np.maximum(square - mean**2, 1e-8))
