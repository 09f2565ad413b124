"""Whether two groups' centres lie apart, which equal densities can hide."""

import numpy as np

from recsys.density.comparison import _BATCH, _ENOUGH_LARGER
from recsys.density.sample import Sample

# Beyond this many clusters, they are dealt into as many lots, which flip as one.
_MOST_LOTS = 200


def centre_shift(a: Sample, b: Sample, flips: int, seed: int) -> tuple[float, float]:
    """The squared distance between the mean vectors, less its noise, and its p-value.

    The test flips the sign of each cluster's part in the difference; one on both sides flips once.
    """
    if min(a.effective, b.effective) < 3:
        return np.nan, np.nan
    assert a.labels is not None and b.labels is not None
    rng, labels = np.random.default_rng(seed), np.union1d(a.labels, b.labels)
    centre = (a.sums.sum(axis=0) + b.sums.sum(axis=0)) / (a.n + b.n)
    parts = np.zeros((len(labels), len(centre)))
    parts[np.searchsorted(labels, a.labels)] += (a.sums - a.sizes[:, None] * centre) / a.n
    parts[np.searchsorted(labels, b.labels)] -= (b.sums - b.sizes[:, None] * centre) / b.n
    lots = np.array_split(rng.permutation(len(parts)), min(len(parts), _MOST_LOTS))
    sums = np.array([parts[lot].sum(axis=0) for lot in lots])
    observed = np.square(sums.sum(axis=0)).sum()
    larger = done = 0
    while done < flips and larger < _ENOUGH_LARGER:
        signs = rng.choice([-1.0, 1.0], (_BATCH, len(sums)))
        # A difference as small as float32's rounding is none.
        larger += int(np.count_nonzero(np.square(signs @ sums).sum(axis=1) >= observed - 1e-10))
        done += _BATCH
    return float(observed - np.vdot(parts, parts)), (larger + 1) / (done + 1)
