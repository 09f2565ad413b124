"""Carrying a series of densities across a change of encoder."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from recsys.base.arrays import Doubles
from recsys.base.errors import InputError
from recsys.data.ids import as_series
from recsys.data.items.embeddings import Embeddings
from recsys.data.items.provenance import Provenance
from recsys.density.stream import DensityStream, GroupSums, density_of_sums

_LEAST_GROUPS = 5
_RIDGE = 1e-3


@dataclass(frozen=True, eq=False)
class Bridge:
    """New density ≈ `intercept` + `slope` · old density, give or take `error`."""

    old: Provenance
    new: Provenance
    intercept: float
    slope: float
    error: float
    """The standard deviation of the control groups around that line."""
    directions: Doubles
    """The affine map from old vectors to new ones; its last row is the constant."""

    @classmethod
    def fit(cls, groups: Any, old: Embeddings, new: Embeddings) -> Self:
        """From a control sample: the same rows, in the same groups, encoded both ways."""
        names = as_series(groups)
        if not len(names) == len(old) == len(new):
            raise InputError("the control sample needs a group and both vectors for each row")
        both = old.has_vector & new.has_vector
        before, after = (
            GroupSums.of(names.filter(both), Embeddings(space.vectors[both]))
            for space in (old, new)
        )
        x, y = (density_of_sums(each.n, each.sums)[each.n > 1] for each in (before, after))
        if len(x) < _LEAST_GROUPS or x.std() < 1e-6:
            raise InputError(
                f"the control sample needs {_LEAST_GROUPS} groups or more, of differing density"
            )
        slope, intercept = np.polyfit(x, y, 1).tolist()
        error = float(np.std(y - intercept - slope * x, ddof=2))
        terms = np.column_stack([before.unit, np.ones(len(before.unit))])
        gram = terms.T @ terms + _RIDGE * np.eye(terms.shape[1])
        directions = np.linalg.solve(gram, terms.T @ after.unit)
        return cls(old.provenance, new.provenance, intercept, slope, error, directions)

    def densities(self, old: ArrayLike) -> Doubles:
        """Past densities on the new encoder's scale."""
        return np.asarray(np.clip(self.intercept + self.slope * np.asarray(old, np.float64), -1, 1))

    def carry(self, stream: DensityStream) -> DensityStream:
        """A state that takes the new encoder's vectors, with each density carried over."""
        self.old.require_same(stream.provenance or self.old)
        carried, n = DensityStream(self.new), stream.n
        if not len(n):
            return carried
        if stream.sums.shape[1] != len(self.directions) - 1:
            raise InputError("the state and the control's old vectors differ in their dimensions")
        density = np.nan_to_num(self.densities(density_of_sums(n, stream.sums)))
        length = np.sqrt(np.maximum(n + n * (n - 1.0) * density, 0))
        sums = np.column_stack([stream.sums, n]) @ self.directions
        sums *= (length / np.maximum(np.linalg.norm(sums, axis=1), 1e-30))[:, None]
        carried.ids, carried.n, carried.sums = stream.ids, n.copy(), sums
        return carried
