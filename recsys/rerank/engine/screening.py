"""Ruling candidates out by a coarse copy of a pool that is too big for the cache.

At a high weight, old bonuses rule little out, and every step would read the whole pool. The copy
has one byte a number. Its errors are measured, so whoever could win is still scored exactly.
"""

from typing import Any

import numpy as np

from recsys.base.arrays import Floats
from recsys.base.kernels.dots import byte_dots
from recsys.base.kernels.jit import hook_kernel, inner_kernel
from recsys.base.kernels.vectors import dot
from recsys.rerank.engine.picking import WINDOW, enqueue
from recsys.rerank.engine.state import (
    PAIR_ERROR,
    ROW_ERROR,
    SUM_ERROR,
    Pool,
    PoolPointer,
    SlatePointer,
    SlateState,
)

_ROW_LEVELS, _QUERY_LEVELS, _ZERO = np.float32(127), np.float32(63), np.float32(128)
# Covers float32 rounding in one cosine.
_ROUNDING = 2e-5
# In exact dot products for each candidate: making the copy, one pass over it, and a whole step.
_COPY, _PASS, _STEP = 2.0, 0.11, 0.16


@inner_kernel
def is_screening(pool: Pool) -> bool:
    return bool(pool.coarse.errors[ROW_ERROR] >= 0)


@inner_kernel
def pays(work: int, n: int, step: int, steps_left: int) -> bool:
    """Whether to screen from here on, after so many exact dot products in so many steps."""
    usual = (work / n - 1) / step  # Any pool may need to be read once.
    return steps_left * (usual - _STEP) > _COPY + _PASS * step


@inner_kernel
def links_error(pool: Pool, row: int) -> float:
    """How far off `coarse.links` may be, where this row of `sums` holds the picks' sum."""
    errors, length = pool.coarse.errors, np.sqrt(dot(pool.sums, row, pool.sums, row))
    return float(errors[ROW_ERROR] * length + errors[SUM_ERROR] + _ROUNDING * len(pool.picked))


@hook_kernel
def note(pointer: PoolPointer, n: int, pick: int, place: int) -> None:
    """Add each candidate's cosine to this pick to its links, and keep it in a row of `cosines`.

    What rounding leaves out of one pick is carried into the next, so that errors do not add up.
    """
    pool = pointer[0]
    if not is_screening(pool):
        _copy(pool, n)
    coarse, vectors, row = pool.coarse, pool.vectors, pool.rows[pick]
    for column in range(vectors.shape[1]):
        coarse.carried[0, column] += vectors[row, column]
    scale = _QUERY_LEVELS / _largest(coarse.carried, 0)
    unit, total, left, off = np.float32(1) / scale, np.float32(0), np.float32(0), np.float32(0)
    for column in range(vectors.shape[1]):
        level = np.rint(coarse.carried[0, column] * scale)
        rest = coarse.carried[0, column] - level * unit
        miss = vectors[row, column] - level * unit
        coarse.query[0, column], coarse.carried[0, column] = np.int32(level), rest
        total, left, off = total + level, left + rest * rest, off + miss * miss
    errors, longest = coarse.errors, 1 + coarse.errors[ROW_ERROR]
    errors[SUM_ERROR] = longest * np.sqrt(left)
    errors[PAIR_ERROR] = max(errors[PAIR_ERROR], errors[ROW_ERROR] + longest * np.sqrt(off))
    offset = np.int32(np.int32(_ZERO) * np.int32(total))
    for group in range((n + 7) // 8):
        at = 8 * group
        eight = (at, at + 1, at + 2, at + 3, at + 4, at + 5, at + 6, at + 7)
        products = byte_dots(coarse.copies, eight, coarse.query, (0,))
        for lane in range(8):
            pool.queue[np.uint64(at + lane)] = products[lane]
    for candidate in range(n):
        levels = np.int32(np.int32(pool.queue[candidate]) - offset)
        cosine = np.float32(levels) * coarse.units[candidate] * unit
        coarse.links[candidate] += cosine
        byte = np.int32(cosine * _ROW_LEVELS + _ZERO)
        coarse.cosines[place, candidate] = min(max(byte, np.int32(0)), np.int32(255))
    coarse.places[pick] = place


@inner_kernel
def most_cosine(pool: Pool, level: Any) -> float:
    """The most that a cosine can be, from its level in `cosines` or `nearest`."""
    return float((level + 1 - _ZERO) / _ROW_LEVELS + pool.coarse.errors[PAIR_ERROR])


@inner_kernel
def find_nearest(pool: Pool, slate: SlateState, n: int, size: int) -> None:
    """Each candidate's highest level of cosine to a pick."""
    coarse = pool.coarse
    for candidate in range(n):
        coarse.nearest[candidate] = 0
    for pick in slate.picks[:size]:
        place = coarse.places[pick]
        for candidate in range(0 if slate.no_vector[pick] else n):
            level = coarse.cosines[place, candidate]
            coarse.nearest[candidate] = max(coarse.nearest[candidate], level)


@inner_kernel
def _copy(pool: Pool, n: int) -> None:
    coarse, vectors, worst = pool.coarse, pool.vectors, np.float32(0)
    for candidate in range(n):
        row, square = pool.rows[candidate], np.float32(0)
        scale = _ROW_LEVELS / _largest(vectors, row)
        unit = np.float32(1) / scale
        for column in range(vectors.shape[1]):
            exact = vectors[row, column] * scale
            level = np.rint(exact)
            coarse.copies[candidate, column] = np.int32(level + _ZERO)
            square += (exact - level) * (exact - level)
        worst = max(worst, square * unit * unit)
        coarse.units[candidate], coarse.links[candidate] = unit, 0
    for column in range(coarse.query.shape[1]):
        coarse.query[0, column] = 0
    for column in range(vectors.shape[1]):
        coarse.carried[0, column] = 0
    coarse.errors[ROW_ERROR], coarse.errors[PAIR_ERROR] = np.sqrt(worst) + _ROUNDING, 0


@inner_kernel
def _largest(matrix: Floats, row: Any) -> np.float32:
    """The largest size in a row."""
    largest = np.float32(1e-20).view(np.int32)
    for column in range(matrix.shape[1]):
        largest = max(largest, np.float32(abs(matrix[row, column])).view(np.int32))
    return np.int32(largest).view(np.float32)


@hook_kernel
def shortlist(
    pools: PoolPointer, slates: SlatePointer, n: int, weight: float, diversity: float, error: float
) -> int:
    """Queue all who could be the best, when each estimate is within `error`. Returns how many."""
    pool, slate = pools[0], slates[0]
    values, top = pool.estimate, np.int32(-(2**31))
    for index in range(n):
        value = np.float32(weight * slate.gain[index] + slate.open_extra[index])
        values[index] = value = value + np.float32(diversity) * values[index]
        top = max(top, _in_order(np.float32(value).view(np.int32)))
    best = np.int32(_in_order(top)).view(np.float32)
    least = np.float32(best - 2 * diversity * error - 1e-6 * abs(best))
    count = 0
    for start in range(0, n, WINDOW):
        marks = np.uint64(0)
        for bit in range(np.uint64(min(WINDOW, n - start))):
            marks |= np.uint64(values[np.uint64(start) + bit] >= least) << bit
        count = enqueue(pool, count, start, marks)
    return count


@inner_kernel
def _in_order(bits: Any) -> np.int32:
    """From a float's bits to an integer that sorts as the float does, and back."""
    return np.int32(bits ^ (bits >> 31 & 0x7FFFFFFF))
