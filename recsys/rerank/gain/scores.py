"""Features of the models' scores. None depends on their units, so a retraining keeps them."""

import numpy as np

from recsys.base.arrays import Floats, Offsets
from recsys.base.jit import kernel
from recsys.data.ragged import sort_range
from recsys.rerank.gain.layout import NAMES

_SHARE, _FUSED, _Z, _RANK = map(NAMES.index, ("score_share", "fused", "score_z", "log_rank"))
FUSION = 10
"""The constant of reciprocal rank fusion (Cormack, Clarke and Büttcher, 2009)."""
_LEAST_SHARE = 0.03


@kernel
def describe_scores(offsets: Offsets, scores: Floats, head: int, logs: Floats, out: Floats) -> None:
    """`scores` is (sources, entries), the lists' own first, and `logs[i]` is log(i + 1).

    A source's z-score is against its own best `head`. What it gave no score ranks last, and what
    it scored alike shares a rank, except in the first source, where the earlier entry wins.
    """
    longest = 0
    for user in range(len(offsets) - 1):
        longest = max(longest, offsets[user + 1] - offsets[user])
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
                keys[index], order[index] = -own[index] if is_known else np.inf, index
                known += is_known
            if not known:
                for index in range(n):
                    z[index] = log_ranks[index] = np.nan
                continue
            sort_range(keys, order, spare, 0, n)
            top, best, lowest = min(head, known), keys[order[0]], keys[order[known - 1]]
            total, square, rank = 0.0, 0.0, 0
            for place in range(n):
                entry = np.uint64(order[place])
                if source == 0 or keys[entry] != keys[np.uint64(order[rank])]:
                    rank = place
                log_ranks[entry] = logs[rank]
                fused[entry] += np.float32(1) / np.float32(rank + 1 + FUSION)
                behind = keys[entry] - best if place < top else 0.0
                total, square = total + behind, square + behind * behind
            variance = square / top - (total / top) ** 2
            mean, factor = best + total / top, 1 / np.sqrt(variance) if variance > 0 else 0.0
            for index in range(n):
                z[index] = (mean - min(keys[index], lowest)) * factor
            if source == 0:
                last = keys[order[top - 1]]
                factor = 1 / (last - best) if last > best else 0.0
                for index in range(n):
                    above = max(last - keys[index], 0.0) * factor
                    share[index] = np.log(np.float32(above + _LEAST_SHARE))
        for index in range(n):
            fused[index] = np.log(fused[index] / np.float32(len(scores)))
