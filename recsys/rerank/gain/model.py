"""A ridge logistic regression on the features, their squares and some of their products."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Self

import numpy as np

from recsys.base.arrays import Doubles, Floats, Offsets
from recsys.base.kernels.jit import kernel
from recsys.base.kernels.lanes import LANES, load, spread, store, times_plus
from recsys.base.settings import Settings

CONTEXT = (
    *("history_length", "history_density", "history_popularity", "history_trend"),
    *("log_rank", "fused", "popularity", "had"),
)
"""Every feature's effect may change with each of these."""
# In hits' worth of evidence. Second-order terms are scaled down, and so held back more.
_RIDGE, _SECOND_ORDER = 250.0, np.float32(0.3)
_CLIP, _UNKNOWN = np.float32(4), np.float32(0)
_CURVATURE_ROWS = 8_000


class Logistic(Settings):
    """With z the standardised features, logit = intercept + Σⱼ tⱼ · (weights[j] @ z).

    t is 1, then the context features; the last row of `weights` is for z² − 1. A feature that is
    not known counts as average.
    """

    names: tuple[str, ...]
    means: tuple[float, ...]
    deviations: tuple[float, ...]
    context: tuple[int, ...]
    intercept: float = 0
    weights: tuple[tuple[float, ...], ...] = ()

    def shifted(self, drift: Mapping[str, float]) -> Self:
        """The same model for features that have all moved by so much."""
        means = zip(self.names, self.means, strict=True)
        return self.model_copy(
            update={"means": tuple(mean + drift.get(name, 0) for name, mean in means)}
        )

    def predictor(self, names: Sequence[str], scale: float = 1.0) -> Callable[[Floats], Floats]:
        """For (features, entries) matrices whose rows have these names; it gives scale · chance."""
        rows = np.array([names.index(name) for name in self.names])
        numbers = np.array([self.means, np.reciprocal(self.deviations), *self.weights], np.float32)
        context = np.array(self.context, np.int64)
        return partial(_predict, rows, numbers, context, float(self.intercept), float(scale))


class Regression:
    """One sample, to be fitted under several weightings. Targets are in [0, 1]."""

    def __init__(
        self, sample: dict[str, Floats], targets: Floats, weights: Doubles, context: Sequence[str]
    ) -> None:
        spreads = {}
        for name, values in sample.items():
            known = values[~np.isnan(values)]
            if len(known) and (deviation := known.std(dtype=np.float64)) > 1e-6:
                spreads[name] = (float(known.mean(dtype=np.float64)), float(deviation))
        names, (means, deviations) = tuple(spreads), zip(*spreads.values(), strict=True)
        at = tuple(names.index(name) for name in context if name in names)
        self.blank = Logistic(names=names, means=means, deviations=deviations, context=at)
        z = np.array([(sample[name] - mean) / unit for name, (mean, unit) in spreads.items()])
        self.z = np.clip(np.where(np.isnan(z), 0, z), -_CLIP, _CLIP)
        self.squares = _SECOND_ORDER * (self.z * self.z - 1)
        self.factors = np.vstack([np.ones_like(z[0]), _SECOND_ORDER * self.z[list(at)]])
        self.targets, self.weights = targets, weights.astype(np.float32)
        # A hit is worth less than 1, so the ridge is scaled to keep its meaning.
        self.ridge = np.full(
            1 + len(names) * (len(at) + 2), _RIDGE * targets[targets > 0].mean(dtype=float)
        )
        self.ridge[0] = 1e-6

    def fit(self, subsets: Sequence[np.ndarray] = ()) -> list[Logistic]:
        """A model of the whole sample, then one of each subset, which is a mask."""
        start, usual = 0 * self.ridge, np.average(self.targets, weights=self.weights)
        start[0] = np.log(usual)
        # Scaled by the curvature, L-BFGS needs few steps. It is largest around the hits.
        basis = self._basis((self.targets + usual) / 2)
        whole = self._minimise(start, basis, self.weights)
        others = [self._minimise(whole, basis, self.weights * subset) for subset in subsets]
        shape = (-1, len(self.z))
        return [
            self.blank.model_copy(
                update={
                    "intercept": float(beta[0]),
                    "weights": tuple(map(tuple, beta[1:].reshape(shape).tolist())),
                }
            )
            for beta in (whole, *others)
        ]

    def _basis(self, chances: Floats) -> Doubles:
        """In which the Hessian is about the identity; from rows drawn by their part in it."""
        from scipy.linalg import cholesky, solve_triangular

        mass = np.cumsum(self.weights * chances, dtype=np.float64)
        rows = np.searchsorted(mass, np.linspace(0, mass[-1], _CURVATURE_ROWS, endpoint=False))
        z = self.z.take(rows, axis=1)
        products = [z * factor for factor in self.factors.take(rows, axis=1)]
        terms = np.vstack([np.ones_like(z[0]), *products, self.squares.take(rows, axis=1)])
        hessian = terms @ terms.T * (mass[-1] / len(rows)) + np.diag(self.ridge + 1e-2)
        return np.asarray(solve_triangular(cholesky(hessian), np.eye(len(hessian))))

    def _minimise(self, start: Doubles, basis: Doubles, weights: Floats) -> Doubles:
        from scipy.optimize import minimize

        # The products are never laid out: z is a tenth of their size, and stays in the cache.
        def loss(step: Doubles) -> tuple[float, Doubles]:
            beta = start + basis @ step
            rows = beta[1:].reshape(-1, len(self.z)).astype(np.float32)
            logits = np.einsum("ij,ij->j", rows[:-1] @ self.z, self.factors)
            logits = np.minimum(logits + rows[-1] @ self.squares + float(beta[0]), 50)
            odds = np.exp(logits)
            losses = weights * (np.log1p(odds) - self.targets * logits)
            misses = weights * (odds / (1 + odds) - self.targets)
            slopes = [
                [misses.sum()],
                ((self.factors * misses) @ self.z.T).ravel(),
                self.squares @ misses,
            ]
            value = losses.sum(dtype=np.float64) + self.ridge @ beta**2 / 2
            return float(value), basis.T @ (np.concatenate(slopes) + self.ridge * beta)

        best = minimize(loss, 0 * start, jac=True, method="L-BFGS-B", options={"ftol": 1e-5})
        return np.asarray(start + basis @ best.x)


@kernel
def _predict(
    rows: Offsets,
    numbers: Floats,
    context: Offsets,
    intercept: float,
    unit: float,
    features: Floats,
) -> Floats:
    """In tiles of one size, not by a matrix product, whose last bits depend on the batch's size."""
    size, width = features.shape[1], len(rows)
    # The last row takes the logits.
    chances, z = np.empty(size, np.float32), np.empty((width + 1, LANES), np.float32)
    for start in range(0, size, LANES):
        count, second = min(LANES, size - start), spread(0.0)
        for feature in range(width):
            store(z, feature * LANES, spread(0.0))
            row, mean, scale = np.uint64(rows[feature]), numbers[0, feature], numbers[1, feature]
            for at in range(count):
                value = (features[row, np.uint64(start + at)] - mean) * scale
                z[feature, at] = min(max(value, -_CLIP), _CLIP) if value == value else _UNKNOWN
            own, weight = load(z, feature * LANES), spread(numbers[-1, feature])
            second = times_plus(weight, times_plus(own, own, spread(-1.0)), second)
        for term in range(len(context), -1, -1):
            total = spread(0.0)
            for feature in range(width):
                total = times_plus(
                    spread(numbers[2 + term, feature]), load(z, feature * LANES), total
                )
            if term:
                second = times_plus(load(z, context[term - 1] * LANES), total, second)
            else:
                store(z, width * LANES, times_plus(spread(_SECOND_ORDER), second, total))
        for at in range(count):
            chances[start + at] = unit / (1 + np.exp(-np.float32(intercept) - z[width, at]))
    return chances
