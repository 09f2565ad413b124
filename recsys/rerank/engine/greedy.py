"""The one greedy loop. It picks a set of items under the caps and minimums, and then ranks them."""

from typing import Any

import numpy as np

from recsys.base.arrays import Offsets
from recsys.base.jit import inner_kernel, kernel
from recsys.base.vectors import aligned
from recsys.rerank.engine.layout import lay_out, place_pins
from recsys.rerank.engine.limits import fits, needing, occupy
from recsys.rerank.engine.picking import best_lazily, best_of_all
from recsys.rerank.engine.state import (
    AIM,
    CAPPED,
    OPEN,
    SWAP_TERMS,
    TAKEN,
    WAITING,
    Lists,
    Pool,
    SlateState,
    Tables,
)

# A pool of up to this many numbers stays in the cache from one sweep to the next.
_SWEPT_NUMBERS = 40_000


@kernel
def fill_slates(plan: Any, lists: Lists, chosen: Offsets, start: int, stop: int) -> int:
    """Write each list's slate to a row of `chosen`, as entries of `lists.items`, then -1.

    `plan` holds the `Tables` and the method's hooks. Returns how many slates may miss a rule.
    """
    tables, hooks, longest, shown = plan.tables, plan.hooks, 0, 0
    for row in range(start, stop):
        longest = max(longest, lists.offsets[row + 1] - lists.offsets[row])
        if len(lists.shown):
            shown = max(shown, lists.shown_offsets[row + 1] - lists.shown_offsets[row])
    k, dimensions, minimums = len(tables.discount), tables.vectors.shape[1], tables.limits.minimums
    n, steps = longest + shown, k + shown
    width = tables.scratch_fixed + tables.scratch_per_pick * steps
    width += int(tables.scratch_per_candidate * ((n + 15) // 16 * 16))
    width += int(tables.scratch_per_dimension * (dimensions + 1))
    pool = Pool(
        vectors=tables.vectors,
        rows=np.empty(n, np.uint32),
        picked=np.empty(steps, np.uint32),
        queue=np.empty(n + 3, np.uint32),
        bonus=np.empty(n, np.float32),
        updated=np.empty(n, np.uint32),
        slack=np.empty(steps + 1, np.float32),
        params=np.empty(lists.params.shape[1], np.float32),
        sums=aligned(steps + 1, dimensions),
        scratch=np.empty((n + 1, width), np.float32),
    )
    slate = SlateState(
        items=np.empty(n, np.int32),
        source=np.empty(n, np.int64),
        gain=np.empty(n),
        extra=np.empty(n),
        open_extra=np.empty(n),
        status=np.empty(n, np.uint8),
        no_vector=np.empty(n, np.bool_),
        group_bits=np.empty(n, np.uint32),
        counts_for=np.empty(n, np.uint32),
        picks=np.empty(steps, np.uint32),
        weight=np.empty(steps),
        ranked=np.empty(k, np.int64),
        swap_terms=np.empty((steps, SWAP_TERMS)),
        held=np.empty(len(tables.limits.of_groups), np.int32),
        needed=np.empty(len(minimums), np.int32),
        free_ranks=np.empty(k, np.int32),
        order=np.empty(n, np.int64),
        cursors=np.empty(k, np.int32),
        wanted=np.empty(len(minimums), np.int32),
        limits=tables.limits,
    )
    for group in range(len(slate.held)):
        slate.held[group] = 0
    return _fill_block(
        tables,
        lists,
        pool,
        slate,
        chosen,
        start,
        stop,
        hooks.advance,
        hooks.refresh,
        hooks.sweep,
        hooks.improve,
        hooks.arrange,
    )


@inner_kernel
def _fill_block(
    tables: Tables,
    lists: Lists,
    pool: Pool,
    slate: SlateState,
    chosen: Offsets,
    start: int,
    stop: int,
    advance: Any,
    refresh: Any,
    sweep: Any,
    improve: Any,
    arrange: Any,
) -> int:
    missed = 0
    for row in range(start, stop):
        n, shown, most_extra = lay_out(tables, lists, row, pool, slate)
        length = min(len(tables.discount), n - shown)
        size, diversity = shown + length, lists.diversity[min(row, len(lists.diversity) - 1)]
        fixed, kept = place_pins(tables, lists, row, n, shown, 1 - diversity, slate)
        if shown and tables.averaged:  # A later page's items weigh as much as the first page's.
            diversity *= size / max(length, 1)
        ceiling = advance(pool, 0, n, size)
        filled, step, first, sweeping, due, unforced = 0, 0, 0, False, 0, size
        may_sweep = tables.may_sweep and n * tables.vectors.shape[1] <= _SWEPT_NUMBERS
        while filled < size:
            if filled >= fixed:
                if len(slate.needed):
                    due = _keep_room_for_minimums(slate, n, size - filled, due)
                    first, unforced = 0, min(unforced, filled) if due else unforced
                while first < n and slate.status[first] != OPEN:
                    first += 1
                if first == n:
                    break
                weight, reach = slate.weight[filled], most_extra + diversity * ceiling
                if not sweeping or slate.no_vector[first]:
                    pick = best_lazily(
                        refresh, pool, slate, first, n, step, weight, diversity, reach, may_sweep
                    )
                    sweeping = pick < 0
                if sweeping:
                    sweep(pool, step, n)
                    pick = best_of_all(pool, slate, n, step, weight, diversity)
                slate.picks[filled] = pick
            pick = slate.picks[filled]
            if filled >= shown:
                _take(slate, pick, n)
            filled += 1
            if not slate.no_vector[pick] and filled < size:
                pool.picked[step] = pick
                step += 1
                ceiling = advance(pool, step, n, size)
        _rank_on_merit(slate, fixed, unforced, filled)
        improve(pool, slate, n, fixed, filled, diversity)
        for index in range(fixed, filled):
            slate.ranked[slate.free_ranks[index - fixed]] = slate.picks[index]
            occupy(slate, slate.picks[index], -1)
        whole = diversity if tables.averaged or diversity == 0 else -1.0
        missed += not (arrange(pool, slate, n, fixed, filled, size - fixed, whole) and kept)
        for index in range(shown, fixed):
            occupy(slate, slate.picks[index], -1)
        for rank in range(len(slate.ranked)):
            candidate = slate.ranked[rank]
            chosen[row, rank] = slate.source[candidate] if candidate >= 0 else -1
    return missed


@inner_kernel
def _take(slate: SlateState, pick: Any, n: int) -> None:
    slate.status[pick], slate.open_extra[pick] = TAKEN, -np.inf
    occupy(slate, pick, 1)
    if not fits(slate, pick, AIM):
        bits, count = slate.group_bits[pick], np.uint64(0)
        for candidate in range(np.uint64(n)):  # With no branch to guess.
            slate.order[count] = candidate
            count += np.uint64(
                (slate.group_bits[candidate] & bits != 0) & (slate.status[candidate] <= WAITING)
            )
        for index in range(count):
            other = np.uint64(slate.order[index])
            if not fits(slate, other, AIM):
                slate.status[other], slate.open_extra[other] = CAPPED, -np.inf


@inner_kernel
def _keep_room_for_minimums(slate: SlateState, n: int, places: int, before: int) -> int:
    """Once the minimums need all the places left, other candidates wait. Returns those minimums."""
    needed = 0
    for minimum in range(len(slate.needed)):
        needed += max(slate.needed[minimum], 0)
    due, offered = needing(slate, 1) if needed >= places else 0, 0
    for candidate in range(np.uint32(n if due else 0)):
        offered |= slate.counts_for[candidate] * (slate.status[candidate] <= WAITING)
    due &= offered
    for candidate in range(np.uint32(0 if due == before else n)):
        if slate.status[candidate] <= WAITING:
            waits = due != 0 and slate.counts_for[candidate] & due == 0
            slate.status[candidate] = WAITING if waits else OPEN
            slate.open_extra[candidate] = -np.inf if waits else slate.extra[candidate]
            if slate.no_vector[candidate]:
                slate.open_extra[candidate] = -np.inf
    return due


@inner_kernel
def _rank_on_merit(slate: SlateState, fixed: int, unforced: int, filled: int) -> None:
    """Terms and minimums decide what is shown, not where.

    A pick passes those that led it only by their terms, or by being picked for a minimum.
    """
    for index in range(fixed + 1, filled):
        pick, place = slate.picks[index], index
        while place > fixed:
            ahead = slate.picks[place - 1]
            lead = slate.gain[pick] - slate.gain[ahead]
            lift = slate.extra[ahead] - slate.extra[pick]
            by_terms = lift > 0 and lift >= slate.weight[place] * lead
            if not (lead > 0 and (by_terms or place > unforced)):
                break
            slate.picks[place], place = ahead, place - 1
        slate.picks[place] = pick
