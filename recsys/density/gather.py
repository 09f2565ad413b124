"""Arithmetic on scattered rows of a matrix, which is what measuring a list comes down to.

Rows go four at a time, since setting up a loop costs more than one row does, and are asked for
early, since a catalogue's vectors outgrow the core's own cache. Unsigned indices spare numba's
check for negative ones.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from recsys.base.arrays import Doubles, Floats, Indices
from recsys.base.jit import inner_kernel
from recsys.base.lanes import coming, prefetch

UNWEIGHTED = np.empty(0, np.float32)

Room = tuple[NDArray[np.uint32], Doubles, Doubles, Doubles]
"""For one list at a time: its rows, their shares, their dot products, and their sum."""


def room_for(longest: int, dimensions: int) -> Room:
    shares, dots = np.empty((2, longest + 4))
    return np.empty(longest + 4, np.uint32), shares, dots, np.empty(dimensions)


@inner_kernel
def pick(
    items: Indices,
    weights: Floats,
    rows: Indices,
    vectors: Floats,
    start: Any,
    stop: Any,
    room: Room,
) -> int:
    """Put into `room` the entries that have a row and a weight, and return how many they are."""
    chosen, shares, n = room[0], room[1], 0
    for entry in range(start, stop):
        prefetch(vectors, rows[coming(items, entry)] * vectors.shape[1])
        row = rows[np.uint32(items[np.uint64(entry)])]
        share = weights[np.uint64(entry)] if len(weights) else np.float32(1)
        if row >= 0 and share > 0:
            chosen[np.uint64(n)], shares[np.uint64(n)] = row, share
            n += 1
    for spare in range(4):
        chosen[np.uint64(n + spare)], shares[np.uint64(n + spare)] = 0, 0
    return n


@inner_kernel
def _four(values: NDArray[Any], first: int) -> Any:
    return values[first], values[first + 1], values[first + 2], values[first + 3]


@inner_kernel
def add_up(vectors: Floats, n: int, room: Room) -> None:
    """The picked rows times their shares, into the room's sum."""
    chosen, shares, _, total = room
    for at in range(len(total)):
        total[at] = 0
    for first in range(0, n, 4):
        a, b, c, d = _four(chosen, first)
        p, q, r, s = _four(shares, first)
        for at in range(len(total)):
            total[at] += (
                p * vectors[a, at] + q * vectors[b, at] + r * vectors[c, at] + s * vectors[d, at]
            )


@inner_kernel
def dot_each(vectors: Floats, n: int, room: Room) -> None:
    """Each picked row times the room's sum, into the room's dot products."""
    chosen, _, dots, total = room
    for first in range(0, n, 4):
        a, b, c, d = _four(chosen, first)
        p = q = r = s = 0.0
        for at in range(len(total)):
            p, q = p + total[at] * vectors[a, at], q + total[at] * vectors[b, at]
            r, s = r + total[at] * vectors[c, at], s + total[at] * vectors[d, at]
        dots[first], dots[first + 1], dots[first + 2], dots[first + 3] = p, q, r, s


@inner_kernel
def squared_length(vector: Doubles) -> float:
    total = 0.0
    for at in range(len(vector)):
        total += vector[at] * vector[at]
    return total
