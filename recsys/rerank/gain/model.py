"""A ridge logistic regression on the features, their squares and some of their products."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from recsys.base.arrays import Doubles, Floats, Offsets
from recsys.base.jit import kernel, leaf_kernel
from recsys.base.settings import Settings
from recsys.rerank.gain.features import USER_FEATURES, Columns

# Every feature's effect may change with each of these.
CONTEXT = (*USER_FEATURES, "log_rank", "popularity")
# In hits' worth of evidence. Second-order terms are scaled down, and so held back more.
_RIDGE, _SECOND_ORDER = 400.0, 0.3
_CLIP = np.float32(4)
_TILE = 512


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
        """(names, entries). What is not known counts as average."""
        z = np.zeros((len(self.names), len(features["log_rank"])), np.float32)
        for name, mean, deviation, out in zip(
            self.names, self.means, self.deviations, z, strict=True
        ):
            if name in features:
                _standardise(features[name], mean, deviation, out)
        return z

    def terms(self, z: Floats) -> Floats:
        """(entries, terms): what the intercept and `weights` multiply, in their order."""
        products = [z * z[at] for at in self.context]
        second = [np.float32(_SECOND_ORDER) * part for part in (*products, z * z - 1)]
        return np.vstack([np.ones((1, z.shape[1]), np.float32), z, *second]).T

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


@leaf_kernel
def _standardise(values: Floats, mean: float, deviation: float, out: Floats) -> None:
    for entry in range(len(values)):
        z = np.float32((values[entry] - mean) / deviation)
        out[entry] = 0 if np.isnan(z) else min(max(z, -_CLIP), _CLIP)


@kernel
def _predict(z: Floats, weights: Floats, context: Offsets, intercept: float) -> Floats:
    """Not by a matrix product, since its last bits depend on the size of the batch."""
    chances, sums = np.empty(z.shape[1], np.float32), np.empty((len(weights), _TILE), np.float32)
    for start in range(0, z.shape[1], _TILE):
        size = min(_TILE, z.shape[1] - start)
        for term in range(len(weights)):
            for at in range(size):
                sums[term, at] = 0
        for feature in range(len(z)):
            values = z[feature][start:]
            for term in range(len(weights)):
                weight, is_square = weights[term, feature], term == len(weights) - 1
                for at in range(size):
                    value = values[at] * values[at] - np.float32(1) if is_square else values[at]
                    sums[term, at] += weight * value
        for term in range(len(context)):
            values = z[context[term]][start:]
            for at in range(size):
                sums[-1, at] += values[at] * sums[term + 1, at]
        for at in range(size):
            logit = np.float32(intercept + sums[0, at] + _SECOND_ORDER * sums[-1, at])
            chances[start + at] = 1 / (1 + np.exp(-logit))
    return chances
