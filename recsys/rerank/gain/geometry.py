"""Where each candidate lies relative to its user's history.

`rows` has each item's row in `vectors`, or -1, which gives NaN. Its last value serves all items
past its end. A kernel fills the rows of `out` from `first` on.
"""

import numpy as np

from recsys.base.arrays import Doubles, Floats, Indices, Offsets
from recsys.base.kernels.dots import dots
from recsys.base.kernels.jit import kernel
from recsys.base.kernels.lanes import LANES, prefetch
from recsys.base.kernels.vectors import project
from recsys.density.statistic import pair_mean
from recsys.rerank.gain.layout import FADE

_LATEST, _FETCHED = 128, 256


@kernel
def describe_directions(
    offsets: Offsets,
    items: Indices,
    past_offsets: Offsets,
    past_items: Indices,
    rows: Indices,
    vectors: Floats,
    first: int,
    out: Floats,
    densities: Doubles,
) -> None:
    """The cosines to the history's sum, and to a sum in which each item fades those before it.

    The first two columns of `densities` get each history's number of vectors and its density.
    """
    sums, last = np.empty((2, vectors.shape[1]), np.float32), len(rows) - 1
    for user in range(len(offsets) - 1):
        count = 0
        for entry in range(offsets[user], offsets[user + (len(offsets) == 2)]):
            # A lone list is a request, which finds none of its vectors in the cache.
            for column in range(0, min(sums.shape[1], _FETCHED), LANES):
                prefetch(vectors, rows[min(items[entry], last)] * sums.shape[1] + column)
        for column in range(sums.shape[1]):
            sums[0, column] = sums[1, column] = 0
        for entry in range(past_offsets[user], past_offsets[user + 1]):
            row = rows[min(past_items[entry], last)]
            if row >= 0:
                count += 1
                for column in range(sums.shape[1]):
                    value = vectors[row, column]
                    sums[0, column] += value
                    sums[1, column] = sums[1, column] * np.float32(FADE) + value
        whole, _, _, faded = dots(sums, (0, 1), sums, (0, 1))
        densities[user, 0], densities[user, 1] = count, pair_mean(np.float64(whole), count, count)
        whole, faded = 1 / np.sqrt(max(whole, 1e-30)), 1 / np.sqrt(max(faded, 1e-30))
        for entry in range(offsets[user], offsets[user + 1]):
            row, centroid, recent = rows[min(items[entry], last)], np.nan, np.nan
            if row >= 0 and count:
                centroid, recent = dots(vectors, (row,), sums, (0, 1))
            out[first, entry], out[first + 1, entry] = centroid * whole, recent * faded


@kernel
def describe_nearest(
    offsets: Offsets,
    items: Indices,
    past_offsets: Offsets,
    past_items: Indices,
    rows: Indices,
    vectors: Floats,
    first: int,
    out: Floats,
) -> None:
    """Of the cosines to the latest items: the last one's, the best, the mean of the best three,
    and the power mean of order 4. Last comes the third of these as a z-score within its list."""
    own, found = np.empty(len(items), np.uint32), np.empty((6, len(items)), np.float32)
    cosines, last, best, second, third, close = (
        found[0],
        found[1],
        found[2],
        found[3],
        found[4],
        found[5],
    )
    for user in range(len(offsets) - 1):
        n = count = 0
        for entry in range(offsets[user], offsets[user + 1]):
            row = rows[min(items[entry], len(rows) - 1)]
            own[n], best[n], second[n], third[n], close[n] = row, -1, -1, -1, 0
            n += row >= 0
        for entry in range(past_offsets[user + 1] - 1, past_offsets[user] - 1, -1):
            row = rows[min(past_items[entry], len(rows) - 1)]
            if row < 0 or count == _LATEST:
                continue
            latest, count = cosines if count else last, count + 1
            project(vectors, own, n, vectors, row, latest)
            for index in range(n):
                cosine = latest[index]
                third[index] = max(third[index], min(second[index], cosine))
                second[index] = max(second[index], min(best[index], cosine))
                best[index] = max(best[index], cosine)
                close[index] += (max(cosine, np.float32(0)) * cosine) ** 2
        total = square = 0.0
        for index in range(n):
            three = best[index] + second[index] * (count > 1) + third[index] * (count > 2)
            second[index] = three / min(count, 3)
            total, square = total + second[index], square + np.float64(second[index]) ** 2
        variance, index = square / n - (total / n) ** 2, 0
        factor = variance**-0.5 if variance > 1e-12 else 0.0
        for entry in range(offsets[user], offsets[user + 1]):
            values = np.nan, np.nan, np.nan, np.nan, np.nan
            if count and rows[min(items[entry], len(rows) - 1)] >= 0:
                mean, power = np.float64(second[index]), np.sqrt(np.sqrt(close[index] / count))
                z = (mean - total / n) * factor
                values = np.float64(last[index]), np.float64(best[index]), mean, power, z
                index += 1
            for feature in range(5):
                out[first + feature, entry] = values[feature]
