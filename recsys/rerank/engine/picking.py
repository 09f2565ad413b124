"""Finding the best open candidate at one step of the greedy loop, and breaking its ties."""

from typing import Any

import numpy as np

from recsys.base.jit import inner_kernel
from recsys.rerank.engine.state import Pool, SlateState

_NOTHING = -1e300
_LARGEST = np.iinfo(np.int64).max


@inner_kernel
def best_lazily(
    refresh: Any,
    pool: Pool,
    slate: SlateState,
    first: int,
    n: int,
    step: int,
    weight: float,
    diversity: float,
    reach: float,
    may_sweep: bool,
) -> int:
    """The best open candidate, found lazily: in growing windows, until gain alone cannot win.

    A candidate without a vector competes only when it has the best gain left, and then with the
    others' mean bonus, so it never gets ahead by seeming diverse.

    If it `may_sweep`, it gives up with -1 where gain cannot rule out even half of the candidates.
    """
    gain, open_extra, bonus, queue = slate.gain, slate.open_extra, pool.bonus, pool.queue
    best, best_value, count = first, _NOTHING, 0
    low, width = first, n if slate.no_vector[first] else 6
    while low < n and weight * gain[low] + reach >= best_value:
        if (
            may_sweep
            and step
            and low > first
            and weight * gain[(low + n) // 2] + reach >= best_value
        ):
            return -1
        high, count = min(n, low + width), 0
        for index in range(np.uint64(low), np.uint64(high)):
            hope = bonus[index] + pool.slack[pool.updated[index]]
            queue[np.uint64(count)] = index
            count += weight * gain[index] + open_extra[index] + diversity * hope >= best_value
        if count and step:
            refresh(pool, step, count)
        for entry in range(np.uint64(count)):
            candidate = queue[entry]
            pool.updated[candidate] = step
            value = weight * gain[candidate] + open_extra[candidate] + diversity * bonus[candidate]
            if value >= best_value and (
                value > best_value or (step and slate.source[candidate] < slate.source[best])
            ):
                best, best_value = candidate, value
        low, width = high, 3 * width
    if slate.no_vector[first] and count:
        usual = 0.0
        for entry in range(count):
            usual += bonus[queue[entry]] / count
        if weight * gain[first] + slate.extra[first] + diversity * usual >= best_value:
            return first
    return best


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
