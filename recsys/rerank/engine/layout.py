"""Laying out one list for the greedy loop: its candidates, its earlier pages and its pins."""

import numpy as np

from recsys.base.arrays import Doubles
from recsys.base.kernels.jit import inner_kernel
from recsys.data.ragged import sort_range
from recsys.rerank.engine.state import (
    OPEN,
    ROW_ERROR,
    SCALES,
    TAKEN,
    Lists,
    Pool,
    SlateState,
    Tables,
)

_ZSCORE, _RAW = SCALES.index("zscore"), SCALES.index("raw")


@inner_kernel
def lay_out(
    tables: Tables, lists: Lists, row: int, pool: Pool, slate: SlateState
) -> tuple[int, int]:
    """By falling, scaled gain. Returns the count, and how many of those were shown."""
    base, n = lists.offsets[row], lists.offsets[row + 1] - lists.offsets[row]
    gains, items = lists.gains[base : base + n], lists.items[base : base + n]
    for index in range(n):
        slate.source[index], slate.extra[index] = index, -gains[index]
    rises = 0
    for index in range(n - 1):
        rises += gains[index] < gains[index + 1]
    if rises:
        sort_range(slate.extra, slate.source, slate.order, 0, n)
    for index in range(n):
        entry = np.uint32(slate.source[index])
        item = np.uint32(items[entry])
        vector = tables.rows[item]
        slate.source[index], slate.items[index] = base + entry, item
        slate.gain[index] = gains[entry]
        slate.extra[index] = tables.extra[item] if len(tables.extra) else 0.0
        slate.no_vector[index], pool.rows[index] = vector < 0, max(vector, 0)
    if n and len(tables.extra_per_hit):
        _add_expected(tables, lists, n, slate)
    if n and tables.scale != _RAW:
        _scale(slate.gain, n, tables.scale)
    for index in range(n):
        slate.status[index], pool.updated[index] = OPEN, 0
        slate.open_extra[index] = -np.inf if slate.no_vector[index] else slate.extra[index]
        pool.bonus[index] = np.nan if slate.no_vector[index] else 0
    for index in range(len(pool.slack)):
        pool.slack[index] = 0
    for index in range(len(pool.params)):
        pool.params[index] = lists.params[min(row, len(lists.params) - 1), index]
    pool.coarse.errors[ROW_ERROR] = -1
    shown = _append_shown(tables, lists, row, n, pool, slate) if n and len(lists.shown) else 0
    return n + shown, shown


@inner_kernel
def _add_expected(tables: Tables, lists: Lists, n: int, slate: SlateState) -> None:
    """With no chances given, the gain scaled to [0, 1] stands in."""
    low, spread = slate.gain[n - 1], slate.gain[0] - slate.gain[n - 1]
    factor, flat = 1 / spread if spread > 0 else 0.0, spread == 0
    for index in range(np.uint32(n)):
        chance = (slate.gain[index] - low) * factor + flat
        if len(lists.chances):
            chance = lists.chances[slate.source[index]]
        slate.extra[index] += chance * tables.extra_per_hit[np.uint32(slate.items[index])]


@inner_kernel
def _scale(gain: Doubles, n: int, scale: int) -> None:
    centre, spread = gain[n - 1], gain[0] - gain[n - 1]
    if scale == _ZSCORE and spread > 0:
        total, square = 0.0, 0.0
        for index in range(n):
            total += gain[index] - centre
            square += (gain[index] - centre) ** 2
        centre, spread = centre + total / n, np.sqrt(square / n - (total / n) ** 2)
    factor = 1 / spread if spread > 0 else 0.0
    for index in range(n):
        gain[index] = (gain[index] - centre) * factor


@inner_kernel
def _append_shown(
    tables: Tables, lists: Lists, row: int, n: int, pool: Pool, slate: SlateState
) -> int:
    """Earlier pages are the first picks, so that every method diversifies against them."""
    shown = 0
    for entry in range(lists.shown_offsets[row], lists.shown_offsets[row + 1]):
        vector = tables.rows[lists.shown[entry]]
        if vector >= 0:
            at = n + shown
            slate.items[at], slate.source[at], slate.counts_for[at] = lists.shown[entry], 0, 0
            slate.gain[at], slate.extra[at], slate.open_extra[at] = slate.gain[n - 1], 0.0, -np.inf
            slate.status[at], slate.no_vector[at], slate.picks[shown] = TAKEN, False, at
            pool.rows[at], pool.updated[at], pool.bonus[at] = vector, 0, 0
            shown += 1
    return shown


@inner_kernel
def rank_pins(lists: Lists, row: int, n: int, slate: SlateState) -> int:
    """Put the list's pins in `ranked`, where they are candidates. Returns how many it has."""
    pins = 0
    for rank in range(len(slate.ranked)):
        slate.ranked[rank], pin = -1, lists.pins[row, rank] if len(lists.pins) else -1
        if pin >= 0:
            pins += 1
            for candidate in range(n if rank < n else 0):
                if slate.items[candidate] == pin:
                    slate.ranked[rank] = candidate
                    break
    return pins


@inner_kernel
def weigh_ranks(tables: Tables, shown: int, length: int, worth: float, slate: SlateState) -> int:
    """Make the pins the next picks, and weigh the others by the ranks that are left.

    Returns the number of picks so far.
    """
    fixed, free = shown, 0
    for rank in range(length):
        if slate.ranked[rank] >= 0:
            slate.picks[fixed] = slate.ranked[rank]
            fixed += 1
    for rank in range(length):
        if slate.ranked[rank] < 0:
            slate.free_ranks[free], slate.weight[fixed + free] = rank, worth * tables.discount[rank]
            free += 1
    return fixed
