"""Whether two groups differ in density: an interval and a studentised permutation test."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from recsys.base.arrays import Doubles, Mask, Offsets
from recsys.base.errors import InputError
from recsys.base.kernels.jit import kernel
from recsys.density.intervals import margin, two_sided, welch_freedom
from recsys.density.sample import Sample, leave_one_out

PERMUTATIONS = 9_999
# ΔD over its error has much the same distribution at any larger size, so a subsample gives it.
_MOST_PERMUTED = 150
# Besag and Clifford (1991): after this many larger values, p is known to a tenth of itself.
ENOUGH_LARGER = 100
SHUFFLES_A_BATCH = 500


@dataclass(frozen=True)
class Difference:
    """D(A) − D(B), its 95% interval, and the two-sided p-value; NaN where the data is too thin."""

    delta: float
    low: float = np.nan
    high: float = np.nan
    p_value: float = np.nan


def compare_densities(
    a: ArrayLike | Sample,
    b: ArrayLike | Sample,
    *,
    clusters: tuple[ArrayLike, ArrayLike] | tuple[None, None] = (None, None),
    permutations: int = PERMUTATIONS,
    seed: int = 0,
) -> Difference:
    """Compare two groups of vectors; `clusters` names each row's document or visit, on each side.

    Whole clusters are permuted, and one that is on both sides has its two parts swapped. The
    p-value is the larger of that test's and Welch's: shuffling is exact only when the groups are
    alike in every way, and is too ready to reject when they lie apart with equal densities.
    """
    first = a if isinstance(a, Sample) else Sample.of(a, clusters[0])
    second = b if isinstance(b, Sample) else Sample.of(b, clusters[1])
    if first.sums.shape[1] != second.sums.shape[1]:
        raise InputError("the two groups' vectors differ in their number of dimensions")
    delta = first.density - second.density
    if min(first.effective, second.effective) < 3:
        return Difference(delta)
    ours = theirs = np.empty(0, np.int64)
    if first.labels is not None and second.labels is not None:
        _, ours, theirs = np.intersect1d(first.labels, second.labels, return_indices=True)
    influences = first.jackknife[1], second.jackknife[1]
    shared = 2 * float(influences[0][ours] @ influences[1][theirs])
    error = np.sqrt(max(first.error**2 + second.error**2 - shared, 0))
    freedom = welch_freedom((first.error, second.error), (first.effective, second.effective))
    if len(ours):
        freedom = min(freedom, first.effective - 1, second.effective - 1)
    plain_variance = sum(float(each @ each) for each in influences) - shared
    observed = abs(delta) / np.sqrt(max(plain_variance, 1e-24))
    rng = np.random.default_rng(seed)
    shuffled = _permutation_p(first, second, ours, theirs, observed, permutations, rng)
    half = float(margin(error, freedom))
    p_value = max(shuffled, two_sided(delta, error, freedom))
    return Difference(delta, delta - half, delta + half, p_value)


def _permutation_p(
    first: Sample,
    second: Sample,
    ours: Offsets,
    theirs: Offsets,
    observed: float,
    permutations: int,
    rng: np.random.Generator,
) -> float:
    paired = rng.permutation(len(ours))[:_MOST_PERMUTED]
    alone = [
        rng.permutation(np.delete(np.arange(len(side)), both))[:_MOST_PERMUTED]
        for side, both in ((first, ours), (second, theirs))
    ]
    parts = (first, ours[paired]), (second, theirs[paired]), (first, alone[0]), (second, alone[1])
    sums = np.concatenate([side.sums[rows] for side, rows in parts])
    sizes = np.concatenate([side.sizes[rows] for side, rows in parts])
    gram, sides = sums @ sums.T, np.arange(len(alone[0]) + len(alone[1])) < len(alone[0])
    larger = done = 0
    while done < permutations and larger < ENOUGH_LARGER:
        batch = min(SHUFFLES_A_BATCH, permutations - done)
        swapped = rng.random((batch, len(paired))) < 0.5
        in_first = np.hstack([swapped, ~swapped, rng.permuted(np.tile(sides, (batch, 1)), axis=1)])
        found = _studentised(in_first @ gram, gram, sizes, in_first, len(paired))
        larger += int(np.count_nonzero(~(found < observed * (1 - 1e-6))))
        done += batch
    return (larger + 1) / (done + 1)


@kernel
def _studentised(
    along: Doubles, gram: Doubles, sizes: Doubles, in_first: Mask, pairs: int
) -> Doubles:
    """|ΔD| over its jackknife error for each shuffle. Clusters i and i + pairs are one's parts."""
    count = len(sizes)
    own, whole, other = np.empty(count), np.zeros(count), np.empty(count)
    ours, theirs = np.empty(count), np.empty(count)
    in_second, found = np.empty(count, np.bool_), np.empty(len(along))
    for at in range(count):
        own[at] = gram[at, at]
        for column in range(count):
            whole[at] += gram[at, column]
    for shuffle in range(len(along)):
        for at in range(count):
            other[at], in_second[at] = whole[at] - along[shuffle, at], not in_first[shuffle, at]
        delta = leave_one_out(along[shuffle], own, sizes, in_first[shuffle], ours)
        delta -= leave_one_out(other, own, sizes, in_second, theirs)
        variance = 0.0
        for at in range(count):
            ours[at] += theirs[at]
            variance += ours[at] ** 2
        for at in range(pairs):
            variance -= 2 * ours[at] * ours[at + pairs]
        found[shuffle] = abs(delta) / np.sqrt(max(variance, 1e-24))
    return found
