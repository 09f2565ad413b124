"""Finding the best open candidate at one step of the greedy loop, and breaking its ties."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from recsys.base.kernels.jit import inner_kernel
from recsys.rerank.engine.state import Pool, PoolPointer, SlateState

WINDOW = 64
"""So many candidates are looked at together, with a bit of one integer for each."""
_NOTHING = -1e300
_LARGEST = np.iinfo(np.int64).max


@inner_kernel
def best_lazily(
    refresh: Any,
    pointer: PoolPointer,
    pool: Pool,
    slate: SlateState,
    first: int,
    n: int,
    step: int,
    weight: float,
    diversity: float,
    reach: float,
    usual_reach: float,
) -> tuple[int, int]:
    """The best open candidate, and the work that it took: in windows, until gain cannot win.

    `reach` is the most that a candidate can add to its gain. It gives up with -1 where half of the
    candidates could win with `usual_reach`, as a sweep is then cheaper.

    A candidate without a vector competes only when it has the best gain left, and then with the
    others' mean bonus, so it never gets ahead by seeming diverse.
    """
    gain, open_extra, bonus, queue = slate.gain, slate.open_extra, pool.bonus, pool.queue
    best, best_value, count, work = first, _NOTHING, 0, 0
    low, width = first, n if slate.no_vector[first] else 6
    while low < n and weight * gain[low] + reach >= best_value:
        if step and low > first and weight * gain[(low + n) // 2] + usual_reach >= best_value:
            return -1, work
        high, count = min(low + width, n), 0
        for start in range(low, high, WINDOW):
            marks = np.uint64(0)
            for bit in range(np.uint64(min(WINDOW, high - start))):
                index = np.uint64(start) + bit
                hope = bonus[index] + pool.slack[pool.updated[index]]
                value = weight * gain[index] + open_extra[index] + diversity * hope
                marks |= np.uint64(value >= best_value) << bit
            count = enqueue(pool, count, start, marks)
        if count and step:
            work += refresh(pointer, step, count)
        best, best_value = best_queued(
            pool, slate, count, step, weight, diversity, best, best_value
        )
        low, width = high, min(3 * width, 2 * WINDOW)
    if slate.no_vector[first] and count:
        usual = 0.0
        for entry in range(count):
            usual += bonus[queue[entry]] / count
        if weight * gain[first] + slate.extra[first] + diversity * usual >= best_value:
            return first, work
    return best, work


@inner_kernel
def enqueue(pool: Pool, count: int, start: int, marks: Any) -> int:
    """Queue the candidates from `start` on whose bits are set, after the first `count`."""
    while marks:
        pool.queue[np.uint64(count)] = np.uint64(start) + trailing_zeros(marks)
        marks, count = marks & (marks - np.uint64(1)), count + 1
    return count


@inner_kernel
def best_queued(
    pool: Pool,
    slate: SlateState,
    count: int,
    step: int,
    weight: float,
    diversity: float,
    best: int,
    best_value: float,
) -> tuple[int, float]:
    """The best of the refreshed queue and the best so far. The earliest entry wins a tie."""
    for entry in range(np.uint64(count)):
        candidate = pool.queue[entry]
        pool.updated[candidate] = step
        value = weight * slate.gain[candidate] + slate.open_extra[candidate]
        value += diversity * pool.bonus[candidate]
        if value >= best_value and (
            value > best_value or (step and slate.source[candidate] < slate.source[best])
        ):
            best, best_value = candidate, value
    return best, best_value


@inner_kernel
def pick_top(slate: SlateState, n: int, size: int, most_extra: float) -> None:
    """All the picks at once, by gain and terms alone: an insertion sort that keeps `size`."""
    values, filled = slate.weight, 0  # At diversity 0 the weights are all 1.
    for candidate in range(np.uint64(n)):
        value = slate.gain[candidate] + slate.extra[candidate]
        if filled < size:
            filled += 1
        elif value <= values[size - 1]:
            if slate.gain[candidate] + most_extra <= values[size - 1]:
                break
            continue
        place = filled - 1
        while place and values[place - 1] < value:
            values[place], slate.picks[place] = values[place - 1], slate.picks[place - 1]
            place -= 1
        values[place], slate.picks[place] = value, candidate
    for place in range(size):
        values[place] = 1


@inner_kernel
def best_of_all(
    pool: Pool, slate: SlateState, n: int, step: int, weight: float, diversity: float
) -> int:
    """The same pick after a sweep, by passes that have no branch and so are vectorised."""
    keys, top, best = slate.order, -_LARGEST, _LARGEST
    for index in range(n):
        value = weight * slate.gain[index] + slate.open_extra[index] + diversity * pool.bonus[index]
        # An integer in the values' order, since LLVM vectorises no maximum of floats.
        bits = np.float64(value).view(np.int64)
        keys[index], pool.updated[index] = bits if bits >= 0 else -(bits & _LARGEST), step
        top = max(top, keys[index])
    for index in range(n):  # The earliest entry wins a tie; its number rides in the low bits.
        best = min(best, slate.source[index] << 16 | index if keys[index] == top else _LARGEST)
    return int(best & 0xFFFF)
