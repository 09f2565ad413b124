"""Where each candidate lies relative to its user's history and candidate pool."""

from typing import Any

import numpy as np

from recsys.base.arrays import Doubles, Floats, Indices, Offsets
from recsys.base.jit import inner_kernel, kernel
from recsys.base.lanes import LANES, prefetch
from recsys.base.vectors import dot, project
from recsys.density.statistic import pair_mean

# The rows of `layout.GEOMETRY`, then two for scratch.
_CENTROID, _RECENT, _POOL, _LAST, _NEAREST, _NEAREST_3, _CLOSE, _THIRD, _COSINE = range(9)
FADE = 0.85
"""What each item of a history weighs, against the next one, in the features of recent taste."""
# Beyond so many items, their faded weight is below float32's precision.
_FADED = 128


@kernel
def describe_geometry(
    offsets: Offsets,
    items: Indices,
    past_offsets: Offsets,
    past_items: Indices,
    rows: Indices,
    vectors: Floats,
    latest: int,
    out: Floats,
    densities: Doubles,
) -> None:
    """Fill `out`, (len(GEOMETRY), entries), and `densities`, (lists, 3).

    Those are the history's number of vectors, its density and the pool's. If `out` has only two
    rows, they get the directions of the `latest` items. `rows` has each item's row in `vectors`,
    or -1, which gives NaN; its last value serves all items past its end.
    """
    longest = longest_past = 0
    for user in range(len(offsets) - 1):
        longest = max(longest, offsets[user + 1] - offsets[user])
        longest_past = max(longest_past, past_offsets[user + 1] - past_offsets[user])
    own, past = np.empty(longest, np.uint32), np.empty(longest_past, np.uint32)
    found = np.empty((_COSINE + 1, longest), np.float32)
    centres, is_brief = np.empty((3, vectors.shape[1]), np.float32), len(out) == 2
    for user in range(len(offsets) - 1):
        listed, stop = items[offsets[user] : offsets[user + 1]], past_offsets[user + 1]
        start = max(past_offsets[user], stop - latest) if is_brief else past_offsets[user]
        n, count = _gather(listed, rows, own), _gather(past_items[start:stop], rows, past)
        for row in own[:n]:  # A request finds none of them in the cache.
            for column in range(0, vectors.shape[1], LANES):
                prefetch(vectors, np.int64(row) * vectors.shape[1] + column)
        square = _direction(past[:count], 1.0, vectors, centres, _CENTROID)
        _direction(past[max(0, count - _FADED) : count], FADE, vectors, centres, _RECENT)
        if not is_brief:
            densities[user, 0], densities[user, 1] = count, pair_mean(square, count, count)
            densities[user, 2] = pair_mean(_direction(own[:n], 1.0, vectors, centres, _POOL), n, n)
        # One loop, so that `project` is compiled in once: the directions, then the latest items.
        for step in range(2 if is_brief else 3 + min(count, latest)):
            right, row = (
                (centres, step) if step < 3 else (vectors, np.int64(past[count + 2 - step]))
            )
            project(vectors, own, n, right, row, found[step if step <= _LAST else _COSINE])
            if step >= _LAST:
                _note_cosines(found[_LAST if step == _LAST else _COSINE], n, step == _LAST, found)
        if count and not is_brief:
            _sum_up(n, min(count, latest), found)
        for feature in range(len(out)):
            written, values = out[feature][offsets[user] :], found[feature]
            is_defined, at = count > 0 or feature == _POOL, 0
            if is_defined and n == len(listed):
                for index in range(n):
                    written[index] = values[index]
                continue
            for index in range(len(listed)):
                has_vector = rows[min(listed[index], len(rows) - 1)] >= 0
                written[index] = values[at] if is_defined and has_vector else np.nan
                at += has_vector


@inner_kernel
def _gather(items: Indices, rows: Indices, out: Any) -> int:
    """The rows of those that have a vector, and their number."""
    count = 0
    for item in items:
        row = rows[min(item, len(rows) - 1)]
        out[count] = row
        count += row >= 0
    return count


@inner_kernel
def _note_cosines(cosines: Floats, n: int, is_first: bool, found: Floats) -> None:
    """Of all candidates to one past item, so that the passes are vectorised."""
    first, second, third, close = found[_NEAREST], found[_NEAREST_3], found[_THIRD], found[_CLOSE]
    for index in range(n if is_first else 0):
        first[index], second[index], third[index], close[index] = -1, -1, -1, 0
    for index in range(n):
        cosine = cosines[index]
        third[index] = max(third[index], min(second[index], cosine))
        second[index] = max(second[index], min(first[index], cosine))
        first[index] = max(first[index], cosine)
        square = max(cosine, np.float32(0)) * cosine
        close[index] += square * square


@inner_kernel
def _sum_up(n: int, count: int, found: Floats) -> None:
    first, second, third, close = found[_NEAREST], found[_NEAREST_3], found[_THIRD], found[_CLOSE]
    for index in range(n):
        best_three = first[index] + second[index] * (count > 1) + third[index] * (count > 2)
        second[index] = best_three / np.float32(min(count, 3))
        close[index] = np.sqrt(np.sqrt(close[index] / np.float32(count)))


@inner_kernel
def _direction(rows: Any, fade: float, vectors: Floats, centres: Floats, centre: int) -> float:
    """The unit vector along the rows' sum, in which each row fades those before it.

    Returns the sum's squared length.
    """
    total = centres[centre]
    for column in range(len(total)):
        total[column] = 0
    for row in rows:
        for column in range(len(total)):
            total[column] = total[column] * np.float32(fade) + vectors[row, column]
    square = dot(centres, centre, centres, centre)
    length = max(np.sqrt(square), np.float32(1e-20))
    for column in range(len(total)):
        total[column] /= length
    return np.float64(square)
