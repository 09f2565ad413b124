"""Features of the models' scores. None depends on their units, so a retraining keeps them."""

import numpy as np

from recsys.base.arrays import Doubles, Floats, Indices, Offsets
from recsys.base.jit import inner_kernel, kernel
from recsys.data.ragged import sort_range
from recsys.rerank.gain.layout import NAMES

_SHARE, _FUSED, _Z, _RANK = map(NAMES.index, ("score_share", "fused", "score_z", "log_rank"))
FUSION = 10
"""The constant of reciprocal rank fusion (Cormack, Clarke and Büttcher, 2009)."""
_LEAST_SHARE = 0.03
_COUNTED = 1_000


@kernel
def describe_scores(offsets: Offsets, scores: Floats, head: int, logs: Floats, out: Floats) -> None:
    """`scores` is (sources, entries), the lists' own first, and `logs[i]` is log(i + 1).

    A source's z-score is against its own best `head`. What it gave no score ranks last, and what
    it scored alike shares a rank, except in the first source, where the earlier entry wins.
    """
    longest = 0
    for user in range(len(offsets) - 1):
        longest = max(longest, offsets[user + 1] - offsets[user])
    values, ranks = np.empty(longest, np.float32), np.empty(longest, np.int32)
    keys, order, spare = np.empty(longest), np.empty(longest, np.int64), np.empty(longest, np.int64)
    for user in range(len(offsets) - 1):
        start, n = offsets[user], offsets[user + 1] - offsets[user]
        fused, share = out[_FUSED][start:], out[_SHARE][start:]
        for index in range(n):
            fused[index] = 0
        for source in range(len(scores)):
            own, known = scores[source][start:], 0
            z, log_ranks = out[_Z + 2 * source][start:], out[_RANK + 2 * source][start:]
            for index in range(n):
                is_known = np.isfinite(own[index])
                values[index], known = own[index] if is_known else -np.inf, known + is_known
            if not known:
                for index in range(n):
                    z[index] = log_ranks[index] = np.nan
                continue
            if source and n <= _COUNTED:
                _rank_by_counting(values, n, ranks)
            else:
                _rank_by_sorting(values, n, source > 0, keys, order, spare, ranks)
            best, last, lowest, mean, deviation = _head(values, ranks, n, min(head, known))
            factor = 1 / deviation if deviation > 0 else 0.0
            for index in range(n):
                z[index] = (max(values[index], lowest) - mean) * factor
                fused[index] += np.float32(1) / np.float32(ranks[index] + 1 + FUSION)
            for index in range(n):
                log_ranks[index] = logs[np.uint32(ranks[index])]
            factor = 1 / (best - last) if best > last else 0.0
            for index in range(n if source == 0 else 0):
                above = max(values[index] - last, 0.0) * factor
                share[index] = np.log(np.float32(above + _LEAST_SHARE))
        for index in range(n):
            fused[index] = np.log(fused[index] / np.float32(len(scores)))


@inner_kernel
def _rank_by_counting(values: Floats, n: int, ranks: Indices) -> None:
    """Quadratic, but vectorised, and so the faster way for a usual pool."""
    for index in range(n):
        ranks[index] = 0
    for other in range(0, n - 1, 2):
        first, second = values[other], values[other + 1]
        for index in range(n):
            ranks[index] += np.int32(first > values[index]) + np.int32(second > values[index])
    for index in range(n if n % 2 else 0):
        ranks[index] += np.int32(values[n - 1] > values[index])


@inner_kernel
def _rank_by_sorting(
    values: Floats,
    n: int,
    ties_share: bool,
    keys: Doubles,
    order: Offsets,
    spare: Offsets,
    ranks: Indices,
) -> None:
    for index in range(n):
        keys[index], order[index] = -values[index], index
    sort_range(keys, order, spare, 0, n)
    rank = 0
    for place in range(n):
        if not ties_share or keys[order[place]] != keys[order[rank]]:
            rank = place
        ranks[order[place]] = rank


@inner_kernel
def _head(values: Floats, ranks: Indices, n: int, size: int) -> tuple[float, ...]:
    """The best value, the last of the best `size`, the lowest known, and the head's moments."""
    best, last, lowest = -np.inf, np.inf, np.inf
    for index in range(n):
        value = np.float64(values[index])
        best, last = max(best, value), min(last, value if ranks[index] < size else np.inf)
        lowest = min(lowest, value if value > -np.inf else np.inf)
    # Measured from the last, whose ties then add nothing, however many there are.
    total = square = 0.0
    for index in range(n):
        above = max(values[index] - last, 0.0)
        total, square = total + above, square + above * above
    return best, last, lowest, last + total / size, np.sqrt(square / size - (total / size) ** 2)
