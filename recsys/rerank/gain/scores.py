"""Features of the models' scores. None depends on their units, so a retraining keeps them."""

import numpy as np

from recsys.base.arrays import Floats, Offsets
from recsys.base.kernels.jit import leaf_kernel
from recsys.rerank.gain.layout import NAMES

_SHARE, _FUSED, _Z, _RANK = map(NAMES.index, ("score_share", "fused", "score_z", "log_rank"))
FUSION = 10
"""The constant of reciprocal rank fusion (Cormack, Clarke and Büttcher, 2009)."""
_LEAST_SHARE = 0.03
_ZERO, _ONE, _NONE = np.float32(0), np.float32(1), np.float32(-np.inf)


@leaf_kernel
def describe_scores(offsets: Offsets, scores: Floats, head: int, logs: Floats, out: Floats) -> None:
    """`scores` is (sources, entries), the lists' own first, and `logs[i]` is log(i + 1).

    A source's z-score is against its own best `head`. What it gave no score ranks last, and what
    it scored alike shares a rank, except in the first source, where the earlier entry wins.
    """
    for user in range(len(offsets) - 1):
        start, stop = np.uint64(offsets[user]), np.uint64(offsets[user + 1])
        for source in range(len(scores)):
            # Until the last loop, the source's two rows hold its values and its ranks from 0.
            z, rank = np.uint64(_Z + 2 * source), np.uint64(_RANK + 2 * source)
            known, best, lowest, in_order = 0, _NONE, -_NONE, source == 0
            for entry in range(start, stop):
                value = scores[source, entry]
                if abs(value) < np.inf:
                    in_order &= value <= lowest
                    known, best, lowest = known + 1, max(best, value), min(lowest, value)
                else:
                    value, in_order = _NONE, False
                out[z, entry], out[rank, entry] = value, 0 if source else entry - start
            # Counting is quadratic but vectorised: up to some 1,000 entries it beats a sort.
            for entry in range(start, start if source or in_order else stop):
                ties = _ZERO
                for earlier in range(start, entry):
                    ties += np.float32(out[z, earlier] == out[z, entry])
                out[rank, entry] = ties
            for other in range(offsets[user], offsets[user + (not in_order)], 4):
                left = offsets[user + 1] - other
                first, second = out[z, other], out[z, other + 1] if left > 1 else _NONE
                third = out[z, other + 2] if left > 2 else _NONE
                fourth = out[z, other + 3] if left > 3 else _NONE
                for entry in range(start, stop):
                    value = out[z, entry]
                    ahead = np.float32(first > value) + np.float32(second > value)
                    out[rank, entry] += (
                        ahead + np.float32(third > value) + np.float32(fourth > value)
                    )
            size, last, total, square, count = min(head, known), best, 0.0, 0.0, 0
            for entry in range(start, stop):
                if out[rank, entry] < size:
                    below = np.float64(best) - out[z, entry]
                    total, square, count = total + below, square + below * below, count + 1
                    last = min(last, out[z, entry])
            # Ties with the last may be any number, and only so many of them are in the head.
            span = np.float64(best) - last
            mean = (total - (count - size) * span) / size
            variance = (square - (count - size) * span * span) / size - mean * mean
            factor = 1 / np.sqrt(variance) if span > 0 else 0.0
            for entry in range(start, stop):
                value, place = max(out[z, entry], lowest), out[rank, entry]
                if source == 0:
                    share = max(np.float64(value) - last, 0.0) / span if span > 0 else 0.0
                    out[_SHARE, entry] = np.log(np.float32(share + _LEAST_SHARE))
                    out[_FUSED, entry] = 0
                out[z, entry] = out[rank, entry] = np.nan
                if known:
                    out[z, entry] = (np.float64(value) - best + mean) * factor
                    out[rank, entry] = logs[np.uint32(place)]
                    out[_FUSED, entry] += _ONE / (place + np.float32(1 + FUSION))
        for entry in range(start, stop):
            out[_FUSED, entry] = np.log(out[_FUSED, entry] / np.float32(len(scores)))
