"""Features of each item, of each user, and of the two together."""

import numpy as np

from recsys.base.arrays import Doubles, Floats, Indices, Offsets
from recsys.base.kernels.jit import leaf_kernel
from recsys.rerank.gain.layout import FADE, NAMES, OF_ITEMS, OF_USERS, RELATIVE

_ITEMS, _USERS = (NAMES.index(names[0]) for names in (OF_ITEMS, OF_USERS))
_WIDTH, _POPULARITY, _TREND = len(OF_ITEMS), *map(OF_ITEMS.index, ("popularity", "trend_fast"))
_GAP, _RANK, _Z = map(NAMES.index, ("popularity_gap", "log_rank", f"{RELATIVE[0]}_z"))
_RELATIVE = tuple(map(NAMES.index, RELATIVE))


@leaf_kernel
def describe_profiles(
    offsets: Offsets,
    items: Indices,
    past_offsets: Offsets,
    past_items: Indices,
    counts: Floats,
    tables: Floats,
    moments: Offsets,
    densities: Doubles,
    log_head: float,
    out: Floats,
) -> None:
    """After the other features. `counts` says how often each past item was had, unless empty.

    `tables` is (moments, items, `OF_ITEMS`), and its last item serves any past its end. Each list
    reads the table of its own moment, or the first if `moments` is empty.
    """
    last = tables.shape[1] - 1
    for user in range(len(offsets) - 1):
        start, stop = np.uint64(offsets[user]), np.uint64(offsets[user + 1])
        moment = np.uint64(moments[user] if len(moments) else 0)
        popularity = trend = weight = events = length = 0.0
        for past in range(past_offsets[user], past_offsets[user + 1]):
            row, length = np.uint32(min(past_items[past], last)), length + 1
            popularity += tables[moment, row, _POPULARITY]
            trend, weight = trend * FADE + tables[moment, row, _TREND], weight * FADE + 1
            events += counts[past] if len(counts) else 1.0
        popularity /= length
        of_user = (
            np.log(max(length, 1.0)),
            densities[user, 1],
            popularity,
            trend / weight,
            np.log(events / length),
        )
        for entry in range(start, stop):
            row = np.uint32(min(items[entry], last))
            for column in range(_WIDTH):
                out[_ITEMS + column, entry] = tables[moment, row, column]
            for column in range(len(of_user)):
                out[_USERS + column, entry] = of_user[column]
            out[_GAP, entry] = abs(tables[moment, row, _POPULARITY] - popularity)
        # Z-scores, against the values at the head of the list that are not NaN.
        for feature in range(len(_RELATIVE)):
            own, count, total, square = np.uint64(_RELATIVE[feature]), 0, 0.0, 0.0
            for entry in range(start, stop):
                value = np.float64(out[own, entry])
                if out[_RANK, entry] <= log_head and value == value:
                    count, total, square = count + 1, total + value, square + value * value
            mean = total / max(count, 1)
            variance = square / count - mean * mean
            factor = 1 / np.sqrt(variance) if variance > 1e-11 else 0.0
            for entry in range(start, stop):
                out[_Z + feature, entry] = (out[own, entry] - mean) * factor


@leaf_kernel
def describe_repeats(
    offsets: Offsets,
    items: Indices,
    past_offsets: Offsets,
    past_items: Indices,
    counts: Floats,
    times: Doubles,
    marks: Indices,
    first: int,
    out: Floats,
) -> None:
    """Whether and how often the user has had each candidate, and how many other items since.

    `times` are the latest. `marks` has a 0 for each candidate's number, and is left so.
    """
    for user in range(len(offsets) - 1):
        for entry in range(offsets[user], offsets[user + 1]):
            marks[items[entry]], out[first, entry] = entry + 1, 0
            out[first + 1, entry] = out[first + 2, entry] = out[first + 3, entry] = np.nan
        own = times[past_offsets[user] : past_offsets[user + 1]]
        for past in range(past_offsets[user], past_offsets[user + 1]):
            if past_items[past] < len(marks) and marks[past_items[past]]:
                entry, since = marks[past_items[past]] - 1, 0
                for index in range(len(own)):
                    since += own[index] > times[past]
                out[first, entry] = 1
                out[first + 1, entry] = np.log(max(counts[past], 1)) if len(counts) else 0
                out[first + 2, entry], out[first + 3, entry] = np.log(since + 1), since / len(own)
        for entry in range(offsets[user], offsets[user + 1]):
            marks[items[entry]] = 0
