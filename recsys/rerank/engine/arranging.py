"""Ordering a slate under spacing and minimums, and mending it where its picks allow no order.

Each rank takes the first item, in the method's order, after which the other ranks can still be
filled. A depth-first search finds that, among the picks if it can and else in the whole pool.
"""

from typing import Any

from recsys.base.kernels.jit import hook_kernel, inner_kernel
from recsys.rerank.engine.limits import fits, groups_of, needing, occupy
from recsys.rerank.engine.state import APART, CAP, OPEN, TAKEN, WITHIN, SlateState

# A search gives up after trying so many candidates, and so many more for each rank.
_TRIES_AMONG_PICKS, _TRIES_IN_POOL, _TRIES_PER_RANK = 200, 6_000, 20


@inner_kernel
def arrange(slate: SlateState, n: int, fixed: int, filled: int, free: int) -> bool:
    """Fill the `free` ranks anew if they break a rule. Returns whether all rules are kept.

    `picks[fixed:filled]` stand in those ranks. Only the pins are occupied, before and after.
    """
    if filled - fixed == free and _keeps_rules(slate, free):
        return True
    picks, count = _order_pool(slate, n, fixed, filled, free)
    if picks < free and _search(slate, count, free, True):
        return True
    for depth in range(free):
        slate.ranked[slate.free_ranks[depth]] = -1
    return _give_way(slate, count, picks) and picks == free


@inner_kernel
def _give_way(slate: SlateState, count: int, free: int) -> bool:
    """Keep all that can be kept. Spacing gives way first, and then the later minimums."""
    needed, wanted, kept = slate.needed, slate.wanted, True
    for minimum in range(len(needed)):
        most = min(_available(slate, count, minimum), _depth_of(slate, minimum, free))
        kept &= needed[minimum] <= most
        needed[minimum] = wanted[minimum] = min(needed[minimum], most)
    if _fill(slate, count, free, True):
        return kept
    if not _fill(slate, count, free, False):
        for minimum in range(len(needed)):
            needed[minimum] = 0
        for minimum in range(len(needed)):
            needed[minimum] = wanted[minimum]
            while needed[minimum] > 0 and not _fill(slate, count, free, False):
                needed[minimum] -= 1
        if not (_fill(slate, count, free, True) or _fill(slate, count, free, False)):
            for depth in range(free):
                slate.ranked[slate.free_ranks[depth]] = slate.order[depth]
    return False


@hook_kernel
def _fill(slate: SlateState, count: int, free: int, spaced: bool) -> bool:
    return _search(slate, free, free, spaced) or _search(slate, count, free, spaced)


@hook_kernel
def _search(slate: SlateState, count: int, free: int, spaced: bool) -> bool:
    """Fill the free ranks from the first `count` in `order`, if a way is found.

    Unless it must be `spaced`, a rank's second pass over the order takes what stands too close.
    """
    ranks, cursors, overlapping = slate.free_ranks, slate.cursors, 0
    for index in range(count if len(slate.needed) > 1 else 0):
        bits = int(slate.counts_for[slate.order[index]])
        overlapping |= bits & (bits - 1)
    for depth in range(free):
        slate.ranked[ranks[depth]], cursors[depth] = -1, 0
    tries = (
        _TRIES_AMONG_PICKS if count == free else _TRIES_IN_POOL + count
    ) + _TRIES_PER_RANK * free
    depth = 0
    while 0 <= depth < free and tries > 0:
        rank, cursor = ranks[depth], cursors[depth]
        if cursor == (count if spaced else 2 * count):
            cursors[depth], depth = 0, depth - 1
            if depth >= 0:
                release(slate, slate.ranked[ranks[depth]])
                slate.ranked[ranks[depth]] = -1
            continue
        cursors[depth] += 1
        candidate = slate.order[cursor if cursor < count else cursor - count]
        if slate.status[candidate] == TAKEN:
            continue
        tries -= 1
        if not fits(slate, candidate, CAP) or clashes(slate, candidate, rank) != (cursor >= count):
            continue
        slate.status[candidate] = TAKEN
        occupy(slate, candidate, 1)
        if minimums_can_follow(slate, count, depth + 1, free, overlapping):
            slate.ranked[rank], depth = candidate, depth + 1
        else:
            release(slate, candidate)
    for placed in range(depth):
        release(slate, slate.ranked[ranks[placed]])
    return depth == free


@inner_kernel
def release(slate: SlateState, candidate: Any) -> None:
    slate.status[candidate] = OPEN
    occupy(slate, candidate, -1)


@inner_kernel
def minimums_can_follow(
    slate: SlateState, count: int, depth: int, free: int, overlapping: int
) -> bool:
    """Minimums that share no item need ranks of their own."""
    limits, needed = slate.limits.minimums, slate.needed
    for minimum in range(len(needed) if needing(slate, 1) else 0):
        together = 0
        for other in range(len(needed)):
            if limits[other, WITHIN] <= limits[minimum, WITHIN] and not overlapping >> other & 1:
                together += max(needed[other], 0)
        if max(together, needed[minimum]) > max(0, _depth_of(slate, minimum, free) - depth):
            return False
        if count > free and needed[minimum] > _available(slate, count, minimum):
            return False
    return True


@inner_kernel
def _available(slate: SlateState, count: int, minimum: int) -> int:
    """How many candidates could still count for the minimum, up to as many as it needs."""
    found = 0
    for index in range(count):
        if found >= slate.needed[minimum]:
            break
        candidate = slate.order[index]
        if slate.counts_for[candidate] >> minimum & 1 and slate.status[candidate] != TAKEN:
            found += fits(slate, candidate, CAP)
    return found


@inner_kernel
def _depth_of(slate: SlateState, minimum: int, free: int) -> int:
    """How many of the free ranks count for the minimum."""
    within = slate.limits.minimums[minimum, WITHIN]
    depth = min(free, within)
    while depth and slate.free_ranks[depth - 1] >= within:
        depth -= 1
    return int(depth)


@inner_kernel
def clashes(slate: SlateState, candidate: Any, rank: Any) -> bool:
    """Whether at this rank it would stand too close to an item of its group."""
    limits, widest = slate.limits, slate.limits.widest_spacing
    for near in range(max(0, rank - widest + 1), min(len(slate.ranked), rank + widest)):
        other = slate.ranked[near]
        if near == rank or other < 0 or not slate.group_bits[other] & slate.group_bits[candidate]:
            continue
        for ours in groups_of(slate, candidate):
            group = limits.groups[ours]
            for theirs in groups_of(slate, other):
                if (
                    limits.groups[theirs] == group
                    and abs(near - rank) < limits.of_groups[group, APART]
                ):
                    return True
    return False


@inner_kernel
def _order_pool(slate: SlateState, n: int, fixed: int, filled: int, free: int) -> tuple[int, int]:
    """Put the picks in `order`, then the other candidates by gain. Returns both counts.

    Where spacing left the slate short, the best that fit under the caps count as picks.
    """
    picks = filled - fixed
    for index in range(picks):
        slate.order[index] = slate.picks[fixed + index]
        occupy(slate, slate.order[index], 1)
    for candidate in range(n if picks < free else 0):
        if picks < free and slate.status[candidate] != TAKEN and fits(slate, candidate, CAP):
            slate.status[candidate], slate.order[picks] = TAKEN, candidate
            occupy(slate, candidate, 1)
            picks += 1
    count = picks
    for candidate in range(n):
        if slate.status[candidate] != TAKEN:
            slate.order[count] = candidate
            count += 1
    for index in range(picks):
        release(slate, slate.order[index])
    return picks, count


@inner_kernel
def _keeps_rules(slate: SlateState, free: int) -> bool:
    for minimum in range(len(slate.needed)):
        needed = slate.needed[minimum]
        for depth in range(_depth_of(slate, minimum, free)):
            needed -= slate.counts_for[slate.ranked[slate.free_ranks[depth]]] >> minimum & 1
        if needed > 0:
            return False
    for depth in range(free):
        rank = slate.free_ranks[depth]
        if clashes(slate, slate.ranked[rank], rank):
            return False
    return True
