"""Where each candidate lies relative to its user's history and candidate pool."""

from typing import Any

import numpy as np

from recsys.base.arrays import Floats, Indices, Offsets
from recsys.base.jit import inner_kernel, kernel
from recsys.base.vectors import dot, project

NAMES = ("centroid", "recent", "pool", "last", "nearest", "nearest_3", "close_share")
# The last two are scratch.
_CENTROID, _RECENT, _POOL, _LAST, _NEAREST, _NEAREST_3, _CLOSE, _THIRD, _COSINE = range(9)
_FADE = 0.85
# Bounds the cost of the nearest items at O(candidates) for a user with a huge history.
_LATEST = 128


@kernel
def describe_candidates(
    offsets: Offsets,
    rows: Indices,
    past_offsets: Offsets,
    past_rows: Indices,
    vectors: Floats,
    out: Floats,
) -> None:
    """Fill `out`, (len(NAMES), entries). Rows index `vectors`; what has none (-1) gives NaN."""
    centres = np.empty((3, vectors.shape[1]), np.float32)
    longest = 0
    for user in range(len(offsets) - 1):
        longest = max(longest, offsets[user + 1] - offsets[user])
    known, found = np.empty(longest, np.uint32), np.empty((_COSINE + 1, longest), np.float32)
    for user in range(len(offsets) - 1):
        past = past_rows[past_offsets[user] : past_offsets[user + 1]]
        own = rows[offsets[user] : offsets[user + 1]]
        for index in range(len(own)):
            known[index] = max(own[index], 0)
        _direction(past, 1.0, vectors, centres, _CENTROID)
        _direction(past, _FADE, vectors, centres, _RECENT)
        _direction(own, 1.0, vectors, centres, _POOL)
        for feature in range(len(centres)):
            project(vectors, known, len(own), centres, feature, found[feature])
        count = _compare_with_past(vectors, known, len(own), past, found)
        for feature in range(len(out)):
            written, defined = out[feature][offsets[user] :], count > 0 or feature == _POOL
            for index in range(len(own)):
                written[index] = found[feature, index] if defined and own[index] >= 0 else np.nan


@inner_kernel
def _compare_with_past(vectors: Floats, rows: Any, n: int, past: Indices, found: Floats) -> int:
    """One past item at a time, so that passes are vectorised. Returns how many there were."""
    first, second, third = found[_NEAREST], found[_NEAREST_3], found[_THIRD]
    close, cosines, count = found[_CLOSE], found[_COSINE], 0
    for index in range(n):
        first[index], second[index], third[index], close[index] = -1, -1, -1, 0
    for row in past[::-1]:
        if row < 0 or count == _LATEST:
            continue
        project(vectors, rows, n, vectors, row, cosines)
        for index in range(n if count == 0 else 0):
            found[_LAST, index] = cosines[index]
        for index in range(n):
            cosine = cosines[index]
            third[index] = max(third[index], min(second[index], cosine))
            second[index] = max(second[index], min(first[index], cosine))
            first[index] = max(first[index], cosine)
            square = max(cosine, np.float32(0)) * cosine
            close[index] += square * square
        count += 1
    for index in range(n):
        best_three = first[index] + second[index] * (count > 1) + third[index] * (count > 2)
        second[index] = best_three / min(count, 3)
        close[index] = np.sqrt(np.sqrt(close[index] / count))
    return count


@inner_kernel
def _direction(rows: Indices, fade: float, vectors: Floats, centres: Floats, centre: int) -> None:
    """The unit vector along the rows' sum, in which each row fades those before it."""
    for column in range(vectors.shape[1]):
        centres[centre, column] = 0
    for row in rows:
        if row >= 0:
            for column in range(vectors.shape[1]):
                centres[centre, column] = (
                    centres[centre, column] * np.float32(fade) + vectors[row, column]
                )
    length = max(np.sqrt(dot(centres, centre, centres, centre)), np.float32(1e-20))
    for column in range(vectors.shape[1]):
        centres[centre, column] /= length
