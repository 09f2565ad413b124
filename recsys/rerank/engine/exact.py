"""Branch and bound for small pools, where an item that a rule shuts out has no close substitute.

It needs an objective for whole slates. `Density` has one, and so has any method at diversity 0:
the discounted gain.
"""

import numpy as np

from recsys.base.kernels.jit import hook_kernel, inner_kernel
from recsys.base.kernels.vectors import dot
from recsys.rerank.engine.arranging import arrange, clashes, minimums_can_follow, release
from recsys.rerank.engine.limits import fits, occupy
from recsys.rerank.engine.state import CAP, OPEN, TAKEN, Pool, PoolPointer, SlatePointer, SlateState
from recsys.rerank.methods.compactness import cost

# Candidates × ranks, and how many tries such a pool gets.
_SMALL, _TRIES = 160, 10_000
# The pairs that are still to come are hoped to be this much less alike than the best slate's.
_HOPED = 0.15
# Columns of `swap_terms`, by depth: the weight, the sums so far, and the best slate's item.
_WEIGHT, _WORTH, _COSINES, _BEST = range(4)


@hook_kernel
def arrange_best(
    pools: PoolPointer,
    slates: SlatePointer,
    n: int,
    fixed: int,
    filled: int,
    free: int,
    diversity: float,
) -> bool:
    """`arrange`, and then the search. A negative `diversity` says that there is no objective."""
    pool, slate = pools[0], slates[0]
    small, shut_out = diversity >= 0 and 0 < n * free <= _SMALL, False
    for candidate in range(n if small else 0):
        small &= not (diversity and slate.no_vector[candidate])
        shut_out |= slate.status[candidate] != OPEN and slate.status[candidate] != TAKEN
    kept = arrange(slate, n, fixed, filled, free)
    if small and kept:
        for depth in range(free):
            shut_out |= slate.ranked[slate.free_ranks[depth]] != slate.picks[fixed + depth]
        if shut_out:
            _branch_and_bound(pool, slate, n, fixed, free, diversity)
    return kept


@inner_kernel
def _branch_and_bound(
    pool: Pool, slate: SlateState, n: int, fixed: int, free: int, diversity: float
) -> None:
    table, ranks, cursors, size = slate.swap_terms, slate.free_ranks, slate.cursors, fixed + free
    pairs, most_extra = max(size * (size - 1) / 2, 1), -np.inf
    for candidate in range(n):
        slate.status[candidate], slate.order[candidate] = OPEN, candidate
        most_extra = max(most_extra, slate.extra[candidate])
    weights = discounts = among_fixed = 0.0
    for index in range(fixed):
        slate.status[slate.picks[index]] = TAKEN
        among_fixed += _cosines(pool, slate, index, diversity)
    for depth in range(free):
        weights += slate.weight[fixed + depth]
        discounts += 1 / np.log2(ranks[depth] + 2)
    best, cosines = 0.0, among_fixed
    for depth in range(free):
        table[depth, _WEIGHT] = weights / discounts / np.log2(ranks[depth] + 2)
        pick = slate.ranked[ranks[depth]]
        table[depth, _BEST], slate.picks[fixed + depth] = pick, pick
        best += table[depth, _WEIGHT] * slate.gain[pick] + slate.extra[pick]
        cosines += _cosines(pool, slate, fixed + depth, diversity)
        slate.ranked[ranks[depth]], cursors[depth] = -1, 0
    density = cosines / pairs
    best -= diversity * cost(pool, density) if diversity else 0.0
    depth, tries, table[0, _WORTH], table[0, _COSINES] = 0, _TRIES, 0.0, among_fixed
    while depth >= 0:
        candidate = cursors[depth]
        if candidate == n or tries <= 0:
            cursors[depth], depth = 0, depth - 1
            if depth >= 0:
                release(slate, slate.ranked[ranks[depth]])
                slate.ranked[ranks[depth]] = -1
            continue
        cursors[depth] += 1
        if slate.status[candidate] == TAKEN:
            continue
        tries -= 1
        if not fits(slate, candidate, CAP) or clashes(slate, candidate, ranks[depth]):
            continue
        slate.status[candidate], slate.picks[fixed + depth] = TAKEN, candidate
        occupy(slate, candidate, 1)
        worth = table[depth, _WORTH] + table[depth, _WEIGHT] * slate.gain[candidate]
        worth += slate.extra[candidate]
        cosines = table[depth, _COSINES] + _cosines(pool, slate, fixed + depth, diversity)
        hope, other = worth, 0
        for later in range(depth + 1, free):
            while slate.status[other] == TAKEN:
                other += 1
            hope, other = hope + table[later, _WEIGHT] * slate.gain[other] + most_extra, other + 1
        to_come = pairs - (fixed + depth + 1) * (fixed + depth) / 2
        if diversity:
            likely = (cosines + to_come * density) / pairs
            hope -= diversity * (cost(pool, likely) - _HOPED * to_come / pairs)
        if hope > best + 1e-7 and minimums_can_follow(slate, n, depth + 1, free, -1):
            if depth + 1 < free:
                slate.ranked[ranks[depth]], depth = candidate, depth + 1
                table[depth, _WORTH], table[depth, _COSINES] = worth, cosines
                continue
            best, density = hope, cosines / pairs
            for at in range(free):
                table[at, _BEST] = slate.picks[fixed + at]
        release(slate, candidate)
    for depth in range(free):
        slate.ranked[ranks[depth]] = table[depth, _BEST]


@inner_kernel
def _cosines(pool: Pool, slate: SlateState, index: int, diversity: float) -> float:
    """One pick's summed cosine to the picks before it."""
    total, row = 0.0, pool.rows[slate.picks[index]]
    for before in range(index if diversity else 0):
        total += float(dot(pool.vectors, row, pool.vectors, pool.rows[slate.picks[before]]))
    return total
