"""The one greedy loop. It lays out each pool, and owns short lists, pins and caps."""

from typing import Any, NamedTuple

import numpy as np

from recsys.base.arrays import Doubles, Floats, Indices, Offsets
from recsys.base.jit import inner_kernel, kernel
from recsys.base.vectors import aligned
from recsys.data.ragged import sort_range
from recsys.rerank.constraints.caps import fits, occupy
from recsys.rerank.engine.objective import CAPPED, OPEN, TAKEN, Pool, SlateState
from recsys.rerank.engine.picking import best_lazily, best_of_all

SCALES = ("range", "zscore", "raw")
_RANGE, _ZSCORE = 0, 1
# A pool of up to this many numbers stays in the cache from one sweep to the next.
_SWEPT_NUMBERS = 40_000


class GreedyProblem(NamedTuple):
    """A batch of users. `diversity` and `settings` have a row for each user, or one for all."""

    offsets: Offsets
    items: Indices
    gains: Floats
    rows: Indices  # Each item's row in `vectors`, or -1.
    vectors: Floats
    scale: int  # An index into SCALES.
    discount: Doubles  # The worth of each of the k positions.
    diversity: Doubles
    settings: Floats
    extra: Doubles  # A bonus for each item; may be empty.
    note_width: int
    pins: Indices  # (users, k): the item pinned to each position, or -1; may have no rows.
    group_offsets: Offsets
    groups: Indices
    caps: Indices
    may_sweep: bool


@kernel
def fill_slates(problem: GreedyProblem, hooks: Any, chosen: Offsets, start: int, stop: int) -> None:
    """Write each user's picks to a row of `chosen`, as entries of `job.items`, then -1."""
    k, longest = len(problem.discount), 0
    for user in range(start, stop):
        longest = max(longest, problem.offsets[user + 1] - problem.offsets[user])
    pool = Pool(
        problem.vectors,
        np.empty(longest, np.uint32),
        np.empty(k, np.uint32),
        np.empty(longest + 3, np.uint32),
        np.empty(longest, np.float32),
        np.empty(longest, np.uint32),
        np.empty(k + 1, np.float32),
        np.empty(problem.settings.shape[1], np.float32),
        aligned(k + 1, problem.vectors.shape[1]),
        np.empty((longest + 1, problem.note_width), np.float32),
    )
    board = SlateState(
        np.empty(longest, np.int32),
        np.empty(longest, np.int64),
        np.empty(longest),
        np.empty(longest),
        np.empty(longest),
        np.empty(longest, np.uint8),
        np.empty(longest, np.bool_),
        np.empty(k, np.uint32),
        np.empty(k),
        np.empty((k, 8)),
        problem.group_offsets,
        problem.groups,
        np.empty(len(problem.caps), np.int32),
    )
    for group in range(len(problem.caps)):
        board.room[group] = problem.caps[group]
    spare = np.empty(longest, np.int64)
    _fill_block(
        problem,
        hooks.advance,
        hooks.refresh,
        hooks.sweep,
        hooks.polish,
        pool,
        board,
        spare,
        chosen,
        start,
        stop,
    )


@inner_kernel
def _fill_block(
    problem: GreedyProblem,
    advance: Any,
    refresh: Any,
    sweep: Any,
    polish: Any,
    pool: Pool,
    board: SlateState,
    spare: Offsets,
    chosen: Offsets,
    start: int,
    stop: int,
) -> None:
    k = len(problem.discount)
    for user in range(start, stop):
        n = problem.offsets[user + 1] - problem.offsets[user]
        most_extra = _load(problem, user, n, pool, board, spare)
        size, diversity = min(k, n), problem.diversity[min(user, len(problem.diversity) - 1)]
        pinned = _place_pins(problem, user, n, size, diversity, board, chosen)
        ceiling = advance(pool, 0, n, size)
        filled, step, first, sweeping = 0, 0, 0, False
        may_sweep = problem.may_sweep and n * problem.vectors.shape[1] <= _SWEPT_NUMBERS
        while filled < size:
            if filled >= pinned:
                while first < n and board.state[first] != OPEN:
                    first += 1
                if first == n:
                    break
                weight, reach = board.weight[filled], most_extra + diversity * ceiling
                if not sweeping or board.blind[first]:
                    pick = best_lazily(
                        refresh, pool, board, first, n, step, weight, diversity, reach, may_sweep
                    )
                    sweeping = pick < 0
                if sweeping:
                    sweep(pool, step, n)
                    pick = best_of_all(pool, board, spare, n, step, weight, diversity)
                board.slate[filled] = pick
            pick = board.slate[filled]
            _take(board, pick, n)
            filled += 1
            if not board.blind[pick] and filled < size:
                pool.picked[step] = pick
                step += 1
                ceiling = advance(pool, step, n, size)
        polish(pool, board, n, pinned, filled, diversity)
        free = pinned
        for position in range(k):
            if chosen[user, position] < 0 and free < filled:
                chosen[user, position] = board.source[board.slate[free]]
                free += 1
        for index in range(filled):
            occupy(board, board.slate[index], -1)


@inner_kernel
def _load(
    problem: GreedyProblem, user: int, n: int, pool: Pool, board: SlateState, spare: Offsets
) -> float:
    """Lay out a user's candidates by falling, scaled gain. Returns the largest extra."""
    base = problem.offsets[user]
    gains, items = problem.gains[base : base + n], problem.items[base : base + n]
    for index in range(n):
        board.source[index], board.extra[index] = index, -gains[index]
    rises = 0
    for index in range(n - 1):
        rises += gains[index] < gains[index + 1]
    if rises:
        sort_range(board.extra, board.source, spare, 0, n)
    most_extra = 0.0
    for index in range(n):
        entry = np.uint32(board.source[index])
        item = np.uint32(items[entry])
        extra = problem.extra[item] if len(problem.extra) else 0.0
        row = problem.rows[item]
        most_extra = max(most_extra, extra)
        board.source[index], board.items[index] = base + entry, item
        board.gain[index], board.extra[index] = gains[entry], extra
        board.blind[index], pool.rows[index] = row < 0, max(row, 0)
        board.offer[index] = -np.inf if row < 0 else extra
    for index in range(n):
        board.state[index], pool.fresh[index] = OPEN, 0
        pool.bonus[index] = np.nan if board.blind[index] else 0
    for index in range(len(pool.slack)):
        pool.slack[index] = 0
    for index in range(len(pool.settings)):
        pool.settings[index] = problem.settings[min(user, len(problem.settings) - 1), index]
    if n and problem.scale in (_RANGE, _ZSCORE):
        _scale(board.gain, n, problem.scale)
    return most_extra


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
def _place_pins(
    problem: GreedyProblem,
    user: int,
    n: int,
    size: int,
    diversity: float,
    board: SlateState,
    chosen: Offsets,
) -> int:
    """Put pinned items first in the slate, and weigh the other picks by the positions left."""
    pinned = 0
    for position in range(len(problem.discount)):
        chosen[user, position] = -1
        if len(problem.pins) and position < size and problem.pins[user, position] >= 0:
            for candidate in range(n):
                if board.items[candidate] == problem.pins[user, position] and fits(
                    board, candidate
                ):
                    chosen[user, position], board.slate[pinned] = board.source[candidate], candidate
                    occupy(board, candidate, 1)
                    pinned += 1
    for index in range(pinned):
        occupy(board, board.slate[index], -1)
    free = pinned
    for position in range(size):
        if chosen[user, position] < 0:
            board.weight[free] = (1 - diversity) * problem.discount[position]
            free += 1
    return pinned


@inner_kernel
def _take(board: SlateState, pick: Any, n: int) -> None:
    board.state[pick], board.offer[pick] = TAKEN, -np.inf
    occupy(board, pick, 1)
    if not fits(board, pick):
        for candidate in range(n):
            if board.state[candidate] == OPEN and not fits(board, candidate):
                board.state[candidate], board.offer[candidate] = CAPPED, -np.inf
