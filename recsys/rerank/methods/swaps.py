"""The polish of `Density`: swap candidates in until no swap improves the objective.

Free picks stay in order of gain, so a swap shifts the picks between the two items. That change in
discounted gain splits into a term for the newcomer and one for the leaver, and so does a bound on
the change in cost, since the cost is convex. Most candidates are therefore dismissed in O(1).
"""

from typing import Any

import numpy as np

from recsys.base.jit import hook_kernel, inner_kernel
from recsys.base.vectors import dot
from recsys.density.statistic import pair_mean
from recsys.rerank.constraints.caps import fits, occupy
from recsys.rerank.engine.objective import OPEN, TAKEN, Pool, SlateState
from recsys.rerank.methods.compactness import cost
from recsys.rerank.methods.running_sum import add_latest_pick

# Columns of the ledger, which has a row for each pick. Each pair is for a leaver ahead of the
# newcomer and for one behind it: the gain that shifts, what leaving loses, and the least such loss
# (with the bound on the cost) from this row outward.
_SHIFT, _LOSS, _LEAST, _LINKS = 0, 2, 4, 6
_AHEAD, _BEHIND = 0, 1
# A swap must gain more than float32 rounding could, or two slates might take turns for ever.
_LEAST_GAIN = 3e-7
_MOST_SWAPS_PER_PICK = 20


@hook_kernel
def swap(pool: Pool, board: SlateState, n: int, pinned: int, size: int, diversity: float) -> None:
    _sort_free_picks(board, pinned, size)
    if size < 2 or size == n or pinned == size:
        return
    stand_in, start = _stand_in_cosine(pool, board, n), 0
    for _ in range(_MOST_SWAPS_PER_PICK * size):
        newcomer, place = _find_swap(pool, board, n, pinned, size, diversity, stand_in, start)
        if place < 0:
            return
        occupy(board, board.slate[place], -1)
        occupy(board, newcomer, 1)
        board.state[board.slate[place]], board.state[newcomer] = OPEN, TAKEN
        board.slate[place], start = newcomer, newcomer
        _sort_free_picks(board, pinned, size)


@inner_kernel
def _find_swap(
    pool: Pool,
    board: SlateState,
    n: int,
    pinned: int,
    size: int,
    diversity: float,
    stand_in: float,
    start: int,
) -> tuple[int, int]:
    """Going round from `start`, the first candidate that helps, and its best place (or -1)."""
    ledger, weight, pairs = board.ledger, board.weight, size * (size - 1) / 2
    square, present = _sum_rows(pool, board, board.slate, size)
    blind_links, density = stand_in * (size - present), 0.0
    for place in range(size):
        pick = board.slate[place]
        links = _links(pool, board, pick, size, stand_in, blind_links)
        ledger[place, _LINKS] = links - (stand_in if board.blind[pick] else 1.0)
        density += ledger[place, _LINKS] / (2 * pairs)
    slope = 1.0 if density > pool.settings[0] else 1 - 2.0 * pool.settings[1]
    price = diversity * slope / pairs  # The least that one more unit of cosine costs.
    _write_ledger(board, pinned, size, price)
    most_saved = abs(price) * (np.sqrt(square) + abs(blind_links) + abs(stand_in) * size)
    behind = pinned
    for turn in range(n):
        newcomer = start + turn if start + turn < n else start + turn - n
        behind = behind if newcomer else pinned
        while behind < size and board.slate[behind] <= newcomer:
            behind += 1
        if board.state[newcomer] == TAKEN:
            continue
        gain, extra = board.gain[newcomer], board.extra[newcomer]
        worth_ahead = worth_behind = hope = -np.inf
        if behind < size:
            worth_behind = weight[behind] * gain + ledger[behind, _SHIFT + _BEHIND] + extra
            hope = worth_behind - ledger[behind, _LEAST + _BEHIND]
        # Without a vector, a candidate may only replace one of lower gain.
        if behind > pinned and not board.blind[newcomer]:
            worth_ahead = weight[behind - 1] * gain + ledger[behind - 1, _SHIFT + _AHEAD] + extra
            hope = max(hope, worth_ahead - ledger[behind - 1, _LEAST + _AHEAD])
        if hope + abs(price) + most_saved <= _LEAST_GAIN:
            continue
        links = _links(pool, board, newcomer, size, stand_in, blind_links)
        allowance = abs(price) - price * links
        if hope + allowance <= _LEAST_GAIN:
            continue
        best, best_change = -1, _LEAST_GAIN
        # Nearest first on each side, since `_LEAST` then says when no place further out can help.
        for side, worth, places in (
            (_AHEAD, worth_ahead, range(behind - 1, pinned - 1, -1)),
            (_BEHIND, worth_behind, range(behind, size, 1)),
        ):
            for place in places:
                row = np.uint32(place)
                if worth + allowance - ledger[row, _LEAST + side] <= best_change:
                    break
                leaver, cosine = board.slate[row], stand_in
                if not (board.blind[leaver] or board.blind[newcomer]):
                    rows = pool.rows
                    cosine = float(dot(pool.vectors, rows[newcomer], pool.vectors, rows[leaver]))
                after = density + (links - cosine - ledger[row, _LINKS]) / pairs
                change = worth - ledger[row, _LOSS + side]
                change -= diversity * (cost(pool, after) - cost(pool, density))
                if change > best_change:
                    occupy(board, leaver, -1)
                    if fits(board, newcomer):
                        best, best_change = place, change
                    occupy(board, leaver, 1)
        if best >= 0:
            return newcomer, best
    return -1, -1


@inner_kernel
def _write_ledger(board: SlateState, pinned: int, size: int, price: float) -> None:
    ledger, weight = board.ledger, board.weight
    up, down, least = 0.0, 0.0, np.inf
    for place in range(pinned, size):
        pick = board.slate[place]
        if place > pinned:
            fall = weight[place - 1] - weight[place]
            up += fall * board.gain[pick]
            down += fall * board.gain[board.slate[place - 1]]
        worth = weight[place] * board.gain[pick] + board.extra[pick]
        least = min(least, worth + up - price * ledger[place, _LINKS])
        ledger[place, _SHIFT + _AHEAD], ledger[place, _SHIFT + _BEHIND] = up, down
        ledger[place, _LOSS + _AHEAD], ledger[place, _LOSS + _BEHIND] = worth + up, worth + down
        ledger[place, _LEAST + _AHEAD] = least
    least = np.inf
    for place in range(size - 1, pinned - 1, -1):
        least = min(least, ledger[place, _LOSS + _BEHIND] - price * ledger[place, _LINKS])
        ledger[place, _LEAST + _BEHIND] = least


@inner_kernel
def _links(
    pool: Pool, board: SlateState, candidate: Any, size: int, stand_in: float, blind_links: float
) -> float:
    """The candidate's summed cosine to the whole slate."""
    if board.blind[candidate]:
        return stand_in * size
    return float(dot(pool.vectors, pool.rows[candidate], pool.steps, 0)) + blind_links


@inner_kernel
def _sort_free_picks(board: SlateState, pinned: int, size: int) -> None:
    for index in range(pinned + 1, size):
        pick, place = board.slate[index], index
        while place > pinned and board.slate[place - 1] > pick:
            board.slate[place] = board.slate[place - 1]
            place -= 1
        board.slate[place] = pick


@inner_kernel
def _sum_rows(pool: Pool, board: SlateState, members: Any, count: int) -> tuple[float, int]:
    """Sum the members' vectors into `steps[0]`. Returns its squared length and their number."""
    add_latest_pick(pool, 0)
    present = 0
    for index in range(count):
        if not board.blind[members[index]]:
            row, present = pool.rows[members[index]], present + 1
            for column in range(pool.steps.shape[1]):
                pool.steps[0, column] += pool.vectors[row, column]
    return float(dot(pool.steps, 0, pool.steps, 0)), present


@inner_kernel
def _stand_in_cosine(pool: Pool, board: SlateState, n: int) -> float:
    """The pool's mean cosine, which stands in for the cosines of a candidate without a vector."""
    blind = 0
    for candidate in range(n):
        pool.asked[candidate] = candidate
        blind += board.blind[candidate]
    if blind == 0 or n - blind < 2:
        return 0.0
    square, present = _sum_rows(pool, board, pool.asked, n)
    return pair_mean(square, present, present)
