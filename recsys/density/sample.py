"""One group's vectors, summed within each document or visit that they came from."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from recsys.base.arrays import Doubles, Mask
from recsys.base.errors import InputError
from recsys.base.kernels.jit import kernel
from recsys.data.items.embeddings import Embeddings
from recsys.density.intervals import Estimates, floored
from recsys.density.jackknife import jackknife
from recsys.density.statistic import SAMPLED_PAIRS, checked_weights, pair_mean


@dataclass(frozen=True, eq=False)
class Sample:
    """Clusters of unit vectors. Only pairs from different clusters count toward the density.

    Pairs within a cluster are alike for reasons of its own, and their share depends on the
    clusters' sizes, so counting them would set apart groups that differ in nothing else.
    """

    n: int
    sums: Doubles
    sizes: Doubles
    labels: NDArray[Any] | None
    """The clusters' names, sorted; None when every vector stands alone."""

    @classmethod
    def of(
        cls, vectors: ArrayLike, clusters: ArrayLike | None = None, weights: ArrayLike | None = None
    ) -> Self:
        """Rows of any length; a row of zeros or a weight of 0 is left out."""
        space = Embeddings(vectors)
        shares = np.ones(len(space)) if weights is None else checked_weights(weights, len(space))
        if clusters is not None and np.shape(clusters) != (len(space),):
            raise InputError("clusters must be one label for each vector")
        kept = np.flatnonzero(space.has_vector & (shares > 0))
        if clusters is None:
            return cls(len(kept), space.vectors[kept] * shares[kept, None], shares[kept], None)
        from scipy.sparse import csr_array

        labels, cluster = np.unique(np.asarray(clusters)[kept], return_inverse=True)
        members = csr_array((shares[kept], (cluster, kept)), (len(labels), len(space)))
        sizes = np.bincount(cluster, shares[kept]).astype(np.float64)
        return cls(len(kept), members @ space.vectors, sizes, labels)

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def jackknife(self) -> tuple[float, Doubles]:
        """The density, and each cluster's influence: their squares add up to its variance."""
        along, own = self.sums @ self.sums.sum(axis=0), np.einsum("ij,ij->i", self.sums, self.sums)
        influence, everyone = np.empty(len(self)), np.ones(len(self), np.bool_)
        return leave_one_out(along, own, self.sizes, everyone, influence), influence

    @property
    def density(self) -> float:
        return self.jackknife[0]

    @cached_property
    def effective(self) -> int:
        """Kish's count: a few large clusters are worth less than as many equal ones."""
        return round(self.sizes.sum() ** 2 / (self.sizes @ self.sizes)) if len(self) else 0

    @cached_property
    def error(self) -> float:
        if len(self) < 3:
            return np.nan
        half = len(self) // 2
        first = np.arange(0, half, 1 + half // (SAMPLED_PAIRS + 1))
        products = self.sizes[first] * self.sizes[first + half]
        cosines = np.einsum("ij,ij->i", self.sums[first], self.sums[first + half]) / products
        variance = np.average((cosines - self.density) ** 2, weights=products)
        return float(floored(np.linalg.norm(self.jackknife[1]), variance, self.effective))


def estimates_of(samples: Iterable[Sample]) -> Estimates:
    table = np.array([(one.n, one.effective, one.density, one.error) for one in samples])
    n, effective, density, error = table.reshape(-1, 4).T
    return Estimates(n.astype(np.int64), effective.astype(np.int64), density, error)


@kernel
def leave_one_out(
    along: Doubles, own: Doubles, sizes: Doubles, member: Mask, influence: Doubles
) -> float:
    """The members' density; fills in their `influence`, and 0 for the others.

    For a cluster with sum U, `along` is U·S, S being the sum of all members, and `own` is U·U.
    """
    across, weight, squared, lost_pairs = 0.0, 0.0, 0.0, np.empty(len(sizes))
    for at in range(len(sizes)):
        size, influence[at] = sizes[at] * member[at], 2 * (along[at] - own[at]) * member[at]
        across, weight, squared = across + influence[at] / 2, weight + size, squared + size * size
    for at in range(len(sizes)):
        lost_pairs[at] = 2 * sizes[at] * (weight - sizes[at]) * member[at]
    jackknife(across, weight * weight - squared, influence, lost_pairs, len(sizes))
    return pair_mean(across + squared, weight, squared)
