"""How many distinct clusters a group of vectors holds, and a typical member of each."""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from recsys.base.arrays import Floats, Offsets
from recsys.data.items.embeddings import Embeddings

_MOST_MODES, _MOST_CLUSTERED = 10, 400
_LEAST_SHARE, _LEAST_SILHOUETTE, _LEAST_GAP = 0.04, 0.15, 0.1
_CHANCE_TRIALS = 19


@dataclass(frozen=True)
class Modes:
    """Largest first."""

    labels: Offsets
    """Each row's mode, or -1 for a row without a vector."""
    typical: Offsets
    """For each mode, the row nearest to its centre."""
    shares: list[float]

    def __len__(self) -> int:
        return len(self.typical)


def find_modes(vectors: ArrayLike, seed: int = 0) -> Modes:
    """Ward's clustering, cut where the cosine silhouette is highest.

    A group is one mode unless that silhouette beats what one round cloud of its size reaches by
    chance. A mode needs two members and 4% of the group.
    """
    space = Embeddings(vectors)
    rows, labels = np.flatnonzero(space.has_vector), np.full(len(space), -1)
    if not len(rows):
        return Modes(labels, rows, [])
    unit = some = space.vectors[rows]
    if len(unit) > _MOST_CLUSTERED:
        some = unit[np.random.default_rng(seed).choice(len(unit), _MOST_CLUSTERED, replace=False)]
    silhouette, centres = _best_cut(some)
    # Chance is simulated for a few sizes only, and is higher for the smaller one.
    size = max(4, 1 << (len(some).bit_length() - 1))
    if silhouette < _LEAST_SILHOUETTE or silhouette <= _by_chance(size, space.dimensions):
        centres = unit.sum(axis=0, keepdims=True)
    cosines = unit @ Embeddings(centres).vectors.T
    nearest = cosines.argmax(axis=1)
    sizes = np.bincount(nearest, minlength=len(centres))
    order = np.argsort(-sizes, kind="stable")
    labels[rows], order = np.argsort(order)[nearest], order[: np.count_nonzero(sizes)]
    typical = np.where(nearest[:, None] == order, cosines[:, order], -2).argmax(axis=0)
    return Modes(labels, rows[typical], (sizes[order] / len(rows)).tolist())


def _best_cut(unit: Floats) -> tuple[float, Floats]:
    """The best silhouette, and the sums of that cut's clusters that are large enough."""
    from scipy.cluster.hierarchy import linkage

    n, best = len(unit), (0.0, unit[:1])
    if n < 4:
        return best
    distance = np.maximum(1 - unit @ unit.T, 0)
    np.fill_diagonal(distance, 0)
    merges = linkage(np.sqrt(distance[~np.tri(n, dtype=np.bool_)]), "ward")[:, :2].astype(np.int64)
    inside = np.eye(2 * n - 1, n, dtype=np.float32)
    for step, (left, right) in enumerate(merges.tolist()):
        inside[n + step] = inside[left] + inside[right]
    clusters, everyone = [2 * n - 2], np.arange(n)
    for step in range(n - 2, n - 1 - min(_MOST_MODES, n - 1), -1):
        clusters.remove(n + step)
        clusters += merges[step].tolist()
        members = inside[clusters]
        sizes, own, summed = members.sum(axis=1), members.argmax(axis=0), members @ distance
        within = summed[own, everyone] / np.maximum(sizes[own] - 1, 1)
        between = np.where(members > 0, np.inf, summed / sizes[:, None]).min(axis=0)
        large = sizes >= max(2, _LEAST_SHARE * n)
        gap = (between - within) * large[own]
        silhouette = float(np.mean(gap / np.maximum(np.maximum(within, between), 1e-6)))
        if silhouette > best[0] and large.sum() > 1 and gap.mean() >= _LEAST_GAP:
            best = silhouette, members[large] @ unit
    return best


@functools.cache
def _by_chance(n: int, dimensions: int) -> float:
    clouds = np.random.default_rng(0).normal(size=(_CHANCE_TRIALS, n, min(dimensions, 64)))
    return float(np.quantile([_best_cut(Embeddings(cloud).vectors)[0] for cloud in clouds], 0.9))
