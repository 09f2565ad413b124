"""The last stage of `Density`: swap candidates in until no swap improves the objective.

Free picks stay in order of gain, so a swap shifts the picks between the two items. That change in
discounted gain splits into a term for the newcomer and one for the leaver, and so does a bound on
the change in cost, since the cost is convex. Most candidates are therefore dismissed in O(1).
"""

from typing import Any

import numpy as np

from recsys.base.kernels.jit import hook_kernel, inner_kernel
from recsys.base.kernels.vectors import dot
from recsys.density.statistic import pair_mean
from recsys.rerank.engine.limits import needing
from recsys.rerank.engine.screening import find_nearest, is_screening, most_cosine
from recsys.rerank.engine.state import (
    OPEN,
    TAKEN,
    Pool,
    PoolPointer,
    SlatePointer,
    SlateState,
)
from recsys.rerank.methods.compactness import cost
from recsys.rerank.methods.running_sum import add_latest_pick

# Columns of `swap_terms`, which has a row for each pick. Each pair is for a leaver ahead of the
# newcomer and for one behind it: the gain that shifts, what leaving loses, and the least such loss
# (with the bound on the cost) from this row outward.
# `_LEAST_SPARE` passes over the picks that a minimum cannot do without.
_SHIFT, _LOSS, _LEAST, _LEAST_SPARE, _LINKS = 0, 2, 4, 6, 8
_AHEAD, _BEHIND = 0, 1
# A swap must gain more than float32 rounding could, or two slates might take turns for ever.
_LEAST_GAIN = 3e-7
_MOST_SWAPS_PER_PICK = 20


@hook_kernel
def swap(
    pools: PoolPointer,
    slates: SlatePointer,
    n: int,
    fixed: int,
    size: int,
    diversity: float,
    note: Any,
    exchange: Any,
) -> None:
    pool, slate = pools[0], slates[0]
    stand_in, start = _stand_in_cosine(pool, slate, n), 0
    for swaps_left in range(_MOST_SWAPS_PER_PICK * size, -1, -1):
        _sort_free_picks(slate, fixed, size)
        if size < 2 or size == n or fixed == size or not swaps_left:
            return
        newcomer, place = _find_swap(
            pool, slate, slates, exchange, n, fixed, size, diversity, stand_in, start
        )
        if place < 0:
            return
        leaver = np.int64(slate.picks[place])
        if _is_limited(slate):
            exchange(slates, leaver, newcomer, True)
        if is_screening(pool) and not slate.no_vector[newcomer]:
            note(pools, n, newcomer, _free_row(pool, slate, size, leaver))
        slate.status[leaver], slate.status[newcomer] = OPEN, TAKEN
        slate.picks[place], start = newcomer, newcomer


@inner_kernel
def _free_row(pool: Pool, slate: SlateState, size: int, leaver: Any) -> int:
    """Of `coarse.cosines`, which has one for each pick with a vector."""
    if not slate.no_vector[leaver]:
        return int(pool.coarse.places[leaver])
    row, at = 0, 0
    while at < size:
        pick = slate.picks[at]
        taken = not slate.no_vector[pick] and pool.coarse.places[pick] == row
        row, at = row + taken, 0 if taken else at + 1
    return row


@inner_kernel
def _is_limited(slate: SlateState) -> bool:
    return len(slate.limits.groups) + len(slate.needed) > 0


@inner_kernel
def _find_swap(
    pool: Pool,
    slate: SlateState,
    slates: SlatePointer,
    exchange: Any,
    n: int,
    fixed: int,
    size: int,
    diversity: float,
    stand_in: float,
    start: int,
) -> tuple[int, int]:
    """Going round from `start`, the first candidate that helps, and its best place (or -1)."""
    terms, weight, pairs = slate.swap_terms, slate.weight, size * (size - 1) / 2
    square, present = _sum_rows(pool, slate, slate.picks, size)
    unknown_links, density = stand_in * (size - present), 0.0
    for place in range(size):
        pick = slate.picks[place]
        links = _links(pool, slate, pick, size, stand_in, unknown_links)
        terms[place, _LINKS] = links - (stand_in if slate.no_vector[pick] else 1.0)
        density += terms[place, _LINKS] / (2 * pairs)
    slope = 1.0 if density > pool.params[0] else 1 - 2.0 * pool.params[1]
    price = diversity * slope / pairs  # The least that one more unit of cosine costs.
    tight = needing(slate, 0)
    _write_swap_terms(slate, fixed, size, price, tight)
    most_saved = abs(price) * (np.sqrt(square) + abs(unknown_links) + abs(stand_in) * size)
    coarse, screening = pool.coarse, is_screening(pool) and price > 0
    if screening:
        find_nearest(pool, slate, n, size)
    behind = fixed
    for turn in range(n):
        newcomer = start + turn if start + turn < n else start + turn - n
        behind = behind if newcomer else fixed
        while behind < size and slate.picks[behind] <= newcomer:
            behind += 1
        if slate.status[newcomer] == TAKEN:
            continue
        gain, extra = slate.gain[newcomer], slate.extra[newcomer]
        worth_ahead = worth_behind = hope = -np.inf
        least = _LEAST if tight and slate.counts_for[newcomer] & tight else _LEAST_SPARE
        if behind < size:
            worth_behind = weight[behind] * gain + terms[behind, _SHIFT + _BEHIND] + extra
            hope = worth_behind - terms[behind, least + _BEHIND]
        # Without a vector, a candidate may only replace one of lower gain.
        if behind > fixed and not slate.no_vector[newcomer]:
            worth_ahead = weight[behind - 1] * gain + terms[behind - 1, _SHIFT + _AHEAD] + extra
            hope = max(hope, worth_ahead - terms[behind - 1, least + _AHEAD])
        on_leaver = abs(price)  # The most that its cosine to the leaver can save.
        if screening and not slate.no_vector[newcomer]:
            on_leaver = price * max(most_cosine(pool, coarse.nearest[newcomer]), stand_in)
        if hope + on_leaver + most_saved <= _LEAST_GAIN:
            continue
        links = _links(pool, slate, newcomer, size, stand_in, unknown_links)
        allowance = on_leaver - price * links
        if hope + allowance <= _LEAST_GAIN:
            continue
        best, best_change = -1, _LEAST_GAIN
        # Nearest first on each side, since `_LEAST` then says when no place further out can help.
        side, place = _AHEAD, behind
        while True:
            place += 2 * side - 1
            worth = worth_behind if side else worth_ahead
            row = np.uint32(place)
            if not (
                fixed <= place < size and worth + allowance - terms[row, least + side] > best_change
            ):
                if side == _BEHIND:
                    break
                side, place = _BEHIND, behind - 1
                continue
            leaver, cosine = slate.picks[row], stand_in
            if not (slate.no_vector[leaver] or slate.no_vector[newcomer]):
                if screening:
                    most = most_cosine(pool, coarse.cosines[coarse.places[leaver], newcomer])
                    saved = price * (most + terms[row, _LINKS] - links)
                    if worth - terms[row, _LOSS + side] + saved <= best_change:
                        continue
                cosine = float(
                    dot(pool.vectors, pool.rows[newcomer], pool.vectors, pool.rows[leaver])
                )
            after = density + (links - cosine - terms[row, _LINKS]) / pairs
            change = worth - terms[row, _LOSS + side]
            change -= diversity * (cost(pool, after) - cost(pool, density))
            if change > best_change and not (
                _is_limited(slate)
                and (
                    slate.counts_for[leaver] & tight & ~slate.counts_for[newcomer]
                    or not exchange(slates, np.int64(leaver), newcomer, False)
                )
            ):
                best, best_change = place, change
        if best >= 0:
            return newcomer, best
    return -1, -1


@inner_kernel
def _write_swap_terms(slate: SlateState, fixed: int, size: int, price: float, tight: int) -> None:
    terms, weight = slate.swap_terms, slate.weight
    up, down, least, spare = 0.0, 0.0, np.inf, np.inf
    for place in range(fixed, size):
        pick = slate.picks[place]
        if place > fixed:
            fall = weight[place - 1] - weight[place]
            up += fall * slate.gain[pick]
            down += fall * slate.gain[slate.picks[place - 1]]
        worth = weight[place] * slate.gain[pick] + slate.extra[pick]
        loss = worth + up - price * terms[place, _LINKS]
        least, spare = (
            min(least, loss),
            spare if slate.counts_for[pick] & tight else min(spare, loss),
        )
        terms[place, _SHIFT + _AHEAD], terms[place, _SHIFT + _BEHIND] = up, down
        terms[place, _LOSS + _AHEAD], terms[place, _LOSS + _BEHIND] = worth + up, worth + down
        terms[place, _LEAST + _AHEAD], terms[place, _LEAST_SPARE + _AHEAD] = least, spare
    least = spare = np.inf
    for place in range(size - 1, fixed - 1, -1):
        pick = slate.picks[place]
        loss = terms[place, _LOSS + _BEHIND] - price * terms[place, _LINKS]
        least, spare = (
            min(least, loss),
            spare if slate.counts_for[pick] & tight else min(spare, loss),
        )
        terms[place, _LEAST + _BEHIND], terms[place, _LEAST_SPARE + _BEHIND] = least, spare


@inner_kernel
def _links(
    pool: Pool, slate: SlateState, candidate: Any, size: int, stand_in: float, unknown_links: float
) -> float:
    """The candidate's summed cosine to the whole slate."""
    if slate.no_vector[candidate]:
        return stand_in * size
    return float(dot(pool.vectors, pool.rows[candidate], pool.sums, 0)) + unknown_links


@inner_kernel
def _sort_free_picks(slate: SlateState, fixed: int, size: int) -> None:
    for index in range(fixed + 1, size):
        pick, place = slate.picks[index], index
        while place > fixed and slate.picks[place - 1] > pick:
            slate.picks[place] = slate.picks[place - 1]
            place -= 1
        slate.picks[place] = pick


@inner_kernel
def _sum_rows(pool: Pool, slate: SlateState, members: Any, count: int) -> tuple[float, int]:
    """Sum the members' vectors into `sums[0]`. Returns its squared length and their number."""
    add_latest_pick(pool, 0)
    present = 0
    for index in range(count):
        if not slate.no_vector[members[index]]:
            row, present = pool.rows[members[index]], present + 1
            for column in range(pool.sums.shape[1]):
                pool.sums[0, column] += pool.vectors[row, column]
    return float(dot(pool.sums, 0, pool.sums, 0)), present


@inner_kernel
def _stand_in_cosine(pool: Pool, slate: SlateState, n: int) -> float:
    """The pool's mean cosine, which stands in for the cosines of a candidate without a vector."""
    missing = 0
    for candidate in range(n):
        pool.queue[candidate] = candidate
        missing += slate.no_vector[candidate]
    if missing == 0 or n - missing < 2:
        return 0.0
    square, present = _sum_rows(pool, slate, pool.queue, n)
    return pair_mean(square, present, present)
