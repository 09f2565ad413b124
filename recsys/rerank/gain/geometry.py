"""Where each candidate lies relative to its user's history and candidate pool."""

import numpy as np

from recsys.base.arrays import Floats, Indices, Offsets
from recsys.base.jit import inner_kernel, kernel
from recsys.data.vectors import dot

NAMES = ("centroid", "recent", "last", "nearest", "nearest_3", "close_share", "pool")
_CENTROID, _RECENT, _LAST, _NEAREST, _NEAREST_3, _CLOSE, _POOL = range(len(NAMES))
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
    latest = np.empty(_LATEST, np.uint32)
    for user in range(len(offsets) - 1):
        past = past_rows[past_offsets[user] : past_offsets[user + 1]]
        own = rows[offsets[user] : offsets[user + 1]]
        _direction(past, 1.0, vectors, centres, 0)
        _direction(past, _FADE, vectors, centres, 1)
        _direction(own, 1.0, vectors, centres, 2)
        count = 0
        for row in past[::-1]:
            if row >= 0 and count < _LATEST:
                latest[count] = row
                count += 1
        for entry in range(offsets[user], offsets[user + 1]):
            row = rows[entry]
            for feature in range(len(out)):
                out[feature, entry] = np.nan
            if row >= 0:
                out[_POOL, entry] = dot(vectors, row, centres, 2)
            if row < 0 or count == 0:
                continue
            first = second = third = np.float32(-1)
            close = np.float32(0)
            for index in range(count):
                cosine = dot(vectors, row, vectors, latest[index])
                third = max(third, min(second, cosine))
                second, first = max(second, min(first, cosine)), max(first, cosine)
                square = max(cosine, np.float32(0)) * cosine
                close += square * square
            out[_CENTROID, entry] = dot(vectors, row, centres, 0)
            out[_RECENT, entry] = dot(vectors, row, centres, 1)
            out[_LAST, entry] = dot(vectors, row, vectors, latest[0])
            out[_NEAREST, entry] = first
            out[_NEAREST_3, entry] = (first + second * (count > 1) + third * (count > 2)) / min(
                count, 3
            )
            out[_CLOSE, entry] = np.sqrt(np.sqrt(close / count))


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
