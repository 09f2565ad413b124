"""A ridge logistic regression on the features, their squares and some of their products."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from recsys.base.arrays import Doubles, Floats, Offsets
from recsys.base.jit import kernel
from recsys.base.settings import Settings
from recsys.data.vectors import dot
from recsys.rerank.gain.features import USER_FEATURES, Columns

# Every feature's effect may change with each of these.
CONTEXT = (*USER_FEATURES, "log_rank", "popularity")
# In hits' worth of evidence. Second-order terms are scaled down, and so held back more.
_RIDGE, _SECOND_ORDER = 400.0, 0.3
_CLIP = 4.0


class Logistic(Settings):
    """With z the standardised features, logit = intercept + Σⱼ tⱼ · (weights[j] @ z).

    t is 1, then the context features; the last row of `weights` is for z² − 1.
    """

    names: tuple[str, ...]
    means: tuple[float, ...]
    deviations: tuple[float, ...]
    context: tuple[int, ...]
    intercept: float = 0
    weights: tuple[tuple[float, ...], ...] = ()

    @classmethod
    def blank(cls, sample: Columns, weights: Doubles, context: Sequence[str] = CONTEXT) -> Self:
        """Knows how to standardise the features that vary, and nothing else yet."""
        spreads = {}
        for name, values in sample.items():
            if (known := ~np.isnan(values)).any():
                mean = np.average(values[known], weights=weights[known])
                deviation = np.average((values[known] - mean) ** 2, weights=weights[known]) ** 0.5
                if deviation > 1e-6:
                    spreads[name] = (mean, deviation)
        names, (means, deviations) = tuple(spreads), zip(*spreads.values(), strict=True)
        at = tuple(names.index(name) for name in context if name in names)
        return cls(names=names, means=means, deviations=deviations, context=at)

    def standardised(self, features: Columns) -> Floats:
        """(entries, names). What is not known counts as average."""
        z = np.empty((len(self.names), len(features["log_rank"])), np.float32)
        for at, name in enumerate(self.names):
            z[at] = features.get(name, np.nan)
        z -= np.array(self.means, np.float32)[:, None]
        z /= np.array(self.deviations, np.float32)[:, None]
        z[np.isnan(z)] = 0
        return np.ascontiguousarray(np.clip(z, -_CLIP, _CLIP, out=z).T)

    def terms(self, z: Floats) -> Floats:
        """The columns that the intercept and `weights` multiply, in their order."""
        products = [z * z[:, [at]] for at in self.context]
        second = [np.float32(_SECOND_ORDER) * part for part in (*products, z * z - 1)]
        return np.hstack([np.ones((len(z), 1), np.float32), z, *second])

    def fit(self, terms: Floats, targets: Doubles, weights: Doubles) -> Self:
        """Targets are in [0, 1]. Starts from this model's own weights, if it has any."""
        from scipy.optimize import minimize
        from scipy.special import expit

        # A hit is worth less than 1, so the ridge is scaled to keep its meaning.
        ridge = np.full(terms.shape[1], _RIDGE * targets.sum() / np.count_nonzero(targets))
        ridge[0] = 1e-6
        start = np.append(self.intercept, np.ravel(self.weights) if self.weights else 0 * ridge[1:])
        if not self.weights:
            start[0] = np.log(np.average(targets, weights=weights))
        # Scaled by the curvature at the start, L-BFGS needs few steps and no further Hessian.
        chance = expit(terms @ start.astype(np.float32))
        scaled = terms * np.sqrt(weights * chance * (1 - chance), dtype=np.float32)[:, None]
        whiten = np.linalg.inv(np.linalg.cholesky(scaled.T @ scaled + np.diag(ridge + 1e-2))).T

        def loss(step: Doubles) -> tuple[float, Doubles]:
            beta = start + whiten @ step
            logits = (terms @ beta.astype(np.float32)).astype(np.float64)
            value = weights @ (np.logaddexp(0, logits) - targets * logits) + ridge @ beta**2 / 2
            misses = (weights * (expit(logits) - targets)).astype(np.float32)
            return float(value), whiten.T @ (misses @ terms + ridge * beta)

        best = minimize(loss, 0 * start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6})
        beta = start + whiten @ best.x
        rows = tuple(map(tuple, beta[1:].reshape(-1, len(self.names)).tolist()))
        return self.model_copy(update={"intercept": float(beta[0]), "weights": rows})

    def predict(self, features: Columns) -> Floats:
        weights, context = np.array(self.weights, np.float32), np.array(self.context, np.int64)
        return _predict(self.standardised(features), weights, context, self.intercept)


@kernel
def _predict(z: Floats, weights: Floats, context: Offsets, intercept: float) -> Floats:
    """Row by row, since a matrix product's last bits depend on the size of the batch."""
    chances = np.empty(len(z), np.float32)
    for entry in range(len(z)):
        first = second = np.float32(0)
        for column in range(z.shape[1]):
            value = z[entry, column]
            first += weights[0, column] * value
            second += weights[len(context) + 1, column] * (value * value - np.float32(1))
        for term in range(len(context)):
            second += z[entry, context[term]] * dot(weights, term + 1, z, entry)
        chances[entry] = 1 / (1 + np.exp(-intercept - first - _SECOND_ORDER * second))
    return chances
