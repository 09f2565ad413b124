"""Features of each item, of each user, and of the two together."""

import numpy as np

from recsys.base.arrays import Doubles, Floats, Indices, Offsets
from recsys.base.jit import inner_kernel, leaf_kernel
from recsys.rerank.gain.geometry import FADE
from recsys.rerank.gain.layout import HAD, NAMES, OF_ITEMS, OF_USERS, RELATIVE

_ITEMS, _USERS, _HAD = (NAMES.index(names[0]) for names in (OF_ITEMS, OF_USERS, HAD))
_POPULARITY, _TREND = OF_ITEMS.index("popularity"), OF_ITEMS.index("trend_fast")
_GAP, _RANK, _Z = map(NAMES.index, ("popularity_gap", "log_rank", f"{RELATIVE[0]}_z"))
_RELATIVE = tuple(map(NAMES.index, RELATIVE))


@leaf_kernel
def describe_profiles(
    offsets: Offsets,
    rows: Indices,
    past_offsets: Offsets,
    past_rows: Indices,
    counts: Floats,
    table: Floats,
    densities: Doubles,
    log_head: float,
    out: Floats,
) -> None:
    """After the other features. `table` has `OF_ITEMS`; its last row serves any past its end.

    `counts` says how often each past item was had, and is empty if that is once.
    """
    last = len(table) - 1
    for entry in range(len(rows)):
        row = np.uint32(min(rows[entry], last))
        for column in range(table.shape[1]):
            out[_ITEMS + column, entry] = table[row, column]
    for user in range(len(offsets) - 1):
        start, stop = offsets[user], offsets[user + 1]
        popularity = trend = weight = events = 0.0
        for entry in range(past_offsets[user], past_offsets[user + 1]):
            row = np.uint32(min(past_rows[entry], last))
            popularity += table[row, _POPULARITY]
            trend, weight = trend * FADE + table[row, _TREND], weight * FADE + 1
            events += counts[entry] if len(counts) else 1.0
        length = np.float64(past_offsets[user + 1] - past_offsets[user])
        of_user = (
            np.log(max(length, 1.0)),
            densities[user, 1],
            densities[user, 2],
            popularity / length,
            trend / weight,
            np.log(events / length),
        )
        for feature in range(len(of_user)):
            written, value = out[_USERS + feature][start:stop], of_user[feature]
            for index in range(len(written)):
                written[index] = value
        gaps, own = out[_GAP][start:stop], out[_ITEMS + _POPULARITY][start:stop]
        for index in range(len(gaps)):
            gaps[index] = abs(own[index] - np.float32(popularity / length))
        for feature in range(len(_RELATIVE)):
            values, z = out[_RELATIVE[feature]][start:stop], out[_Z + feature][start:stop]
            _standardise(values, out[_RANK][start:stop], log_head, z)


@inner_kernel
def _standardise(values: Floats, log_ranks: Floats, log_head: float, out: Floats) -> None:
    """Against the values at the head of the list that are not NaN."""
    count, total, square = 0, 0.0, 0.0
    for index in range(len(values)):
        counted = (log_ranks[index] <= log_head) & (values[index] == values[index])
        count, total = count + counted, total + np.float64(values[index] if counted else 0.0)
    mean = total / max(count, 1)
    for index in range(len(values)):
        counted = (log_ranks[index] <= log_head) & (values[index] == values[index])
        square += (values[index] - mean) ** 2 if counted else 0.0
    factor = np.sqrt(count / square) if square > 0 else 0.0
    for index in range(len(values)):
        out[index] = (values[index] - mean) * factor


@leaf_kernel
def describe_repeats(
    offsets: Offsets,
    items: Indices,
    past_offsets: Offsets,
    past_items: Indices,
    counts: Floats,
    times: Doubles,
    marks: Indices,
    out: Floats,
) -> None:
    """How often the user has had each candidate, and how many other items since.

    `times` are the latest. `marks` has a 0 for each candidate's number, and is left so.
    """
    for user in range(len(offsets) - 1):
        for entry in range(offsets[user], offsets[user + 1]):
            marks[items[entry]], out[_HAD, entry] = entry + 1, 0
            out[_HAD + 1, entry] = out[_HAD + 2, entry] = out[_HAD + 3, entry] = np.nan
        own = times[past_offsets[user] : past_offsets[user + 1]]
        for past in range(past_offsets[user], past_offsets[user + 1]):
            if past_items[past] < len(marks) and marks[past_items[past]]:
                entry, since = marks[past_items[past]] - 1, 0
                for index in range(len(own)):
                    since += own[index] > times[past]
                out[_HAD, entry] = 1
                out[_HAD + 1, entry] = np.log(max(counts[past], 1)) if len(counts) else 0
                out[_HAD + 2, entry], out[_HAD + 3, entry] = np.log(since + 1), since / len(own)
        for entry in range(offsets[user], offsets[user + 1]):
            marks[items[entry]] = 0
