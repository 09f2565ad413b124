"""Whether two groups' centres lie apart, which equal densities can hide."""

import numpy as np

from recsys.density.comparison import ENOUGH_LARGER, SHUFFLES_A_BATCH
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
    parts, shares = np.zeros((len(labels), len(centre))), np.zeros(len(labels))
    for side, sign, own in ((a, 1, a.labels), (b, -1, b.labels)):
        rows = np.searchsorted(labels, own)
        parts[rows] += sign * (side.sums - side.sizes[:, None] * centre) / side.n
        shares[rows] += side.sizes / (a.n + b.n)
    observed = np.square(parts.sum(axis=0)).sum()
    # A large cluster pulls the centre toward itself, and would look less noisy than it is.
    parts /= 1 - shares[:, None]
    lots = np.array_split(rng.permutation(len(parts)), min(len(parts), _MOST_LOTS))
    sums = np.array([parts[lot].sum(axis=0) for lot in lots])
    larger = done = 0
    while done < flips and larger < ENOUGH_LARGER:
        signs = rng.choice([-1.0, 1.0], (SHUFFLES_A_BATCH, len(sums)))
        # A difference as small as float32's rounding is none.
        larger += int(np.count_nonzero(np.square(signs @ sums).sum(axis=1) >= observed - 1e-10))
        done += SHUFFLES_A_BATCH
    return float(observed - np.vdot(parts, parts)), (larger + 1) / (done + 1)
