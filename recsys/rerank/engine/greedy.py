"""The one greedy loop. It picks a set of items under the caps and minimums, and then ranks them."""

from typing import Any

import numpy as np

from recsys.base.arrays import Offsets
from recsys.base.kernels.arena import new_arena, pointer_to
from recsys.base.kernels.jit import inner_kernel, kernel
from recsys.rerank.engine.layout import lay_out, rank_pins, weigh_ranks
from recsys.rerank.engine.picking import best_lazily, best_of_all, best_queued, pick_top
from recsys.rerank.engine.screening import is_screening, pays
from recsys.rerank.engine.state import (
    OPEN,
    SWEPT_NUMBERS,
    TAKEN,
    Hooks,
    Lists,
    Pool,
    PoolPointer,
    SlatePointer,
    SlateState,
    Tables,
)
from recsys.rerank.engine.workspace import workspace


@kernel
def fill_slates(plan: Any, lists: Lists, chosen: Offsets, start: int, stop: int) -> int:
    """Write each list's slate to a row of `chosen`, as entries of `lists.items`, then -1.

    `plan` holds the `Tables` and the `Hooks`. Returns how many slates may miss a rule.
    """
    tables, hooks, empty = plan.tables, plan.hooks, new_arena(0)
    longest, shown = _longest(lists.offsets, start, stop), 0
    if len(lists.shown):
        shown = _longest(lists.shown_offsets, start, stop)
    arena = new_arena(_size(empty, tables, longest, shown, lists.params.shape[1], hooks.screened))
    return _fill_block(arena, tables, hooks, lists, longest, shown, chosen, start, stop)


@inner_kernel
def _longest(offsets: Offsets, start: int, stop: int) -> int:
    longest = 0
    for row in range(start, stop):
        longest = max(longest, offsets[row + 1] - offsets[row])
    return longest


@inner_kernel
def _size(
    empty: Offsets, tables: Tables, longest: int, shown: int, params: int, screened: bool
) -> int:
    workspace(empty, tables, longest, shown, params, screened)
    return int(empty[0] - empty[1])


@inner_kernel
def _fill_block(
    arena: Offsets,
    tables: Tables,
    hooks: Hooks,
    lists: Lists,
    longest: int,
    most_shown: int,
    chosen: Offsets,
    start: int,
    stop: int,
) -> int:
    pool, slate = workspace(
        arena, tables, longest, most_shown, lists.params.shape[1], hooks.screened
    )
    pools, slates, missed = pointer_to(pool), pointer_to(slate), 0
    for group in range(len(slate.held)):
        slate.held[group] = 0
    for row in range(start, stop):
        n, shown = lay_out(tables, lists, row, pool, slate)
        length = min(len(tables.discount), n - shown)
        size, diversity = shown + length, lists.diversity[min(row, len(lists.diversity) - 1)]
        pins = rank_pins(lists, row, n - shown, slate)
        if hooks.limited:
            hooks.open_slate(slates, n - shown)
        fixed = weigh_ranks(tables, shown, length, 1 - diversity, slate)
        if shown and tables.averaged:  # A later page's items weigh as much as the first page's.
            diversity *= size / max(length, 1)
        filled, unforced = _pick(
            tables, hooks, pools, slates, pool, slate, n, shown, fixed, size, diversity
        )
        _rank_on_merit(slate, fixed, unforced, filled)
        if hooks.improves:
            hooks.improve(pools, slates, n, fixed, filled, diversity, hooks.note, hooks.exchange)
        for index in range(fixed, filled):
            slate.ranked[slate.free_ranks[index - fixed]] = slate.picks[index]
        kept = filled == size
        if hooks.limited:
            hooks.count_out(slates, fixed, filled)
            if hooks.arranged:
                whole = diversity if tables.averaged or diversity == 0 else -1.0
                kept = hooks.arrange(pools, slates, n, fixed, filled, size - fixed, whole)
            hooks.count_out(slates, shown, fixed)
        missed += not (kept and fixed - shown == pins)
        for rank in range(len(slate.ranked)):
            candidate = slate.ranked[rank]
            chosen[row, rank] = slate.source[candidate] if candidate >= 0 else -1
    return missed


@inner_kernel
def _pick(
    tables: Tables,
    hooks: Hooks,
    pools: PoolPointer,
    slates: SlatePointer,
    pool: Pool,
    slate: SlateState,
    n: int,
    shown: int,
    fixed: int,
    size: int,
    diversity: float,
) -> tuple[int, int]:
    """Fill `picks` up. Returns their number, and how many came before a minimum forced one.

    Each step is lazy, until it is cheaper to sweep a small pool or to screen a large one.
    """
    most_extra, usual_extra, lacking = 0.0, 0.0, 0
    for index in range(n if len(tables.extra) + len(tables.extra_per_hit) else 0):
        most_extra = max(most_extra, slate.extra[index])
        usual_extra += slate.extra[index]
        lacking += slate.no_vector[index]
    if not (diversity or tables.averaged or hooks.limited or fixed or lacking):
        pick_top(slate, n, size, most_extra)
        return size, size
    small = n * tables.vectors.shape[1] <= SWEPT_NUMBERS
    usual_extra = usual_extra / n if small and hooks.sweeps else -np.inf
    ceiling = hooks.advance(pools, 0, n, size)
    filled, step, first, work, sweeping, due, unforced = 0, 0, 0, 0, False, 0, size
    while filled < size:
        if filled >= fixed:
            if len(slate.needed):
                due = hooks.keep_room(slates, n, size - filled, due)
                first, unforced = 0, min(unforced, filled) if due else unforced
            while first < n and slate.status[first] != OPEN:
                first += 1
            if first == n:
                break
            weight, reach, pick = slate.weight[filled], diversity * ceiling, -1
            if slate.no_vector[first] or not (sweeping or is_screening(pool)):
                pick, more = best_lazily(
                    hooks.refresh, pools, pool, slate, first, n, step, weight, diversity,
                    most_extra + reach, usual_extra + reach,
                )  # fmt: skip
                work, sweeping = work + more, pick < 0
            if sweeping:
                hooks.sweep(pools, step, n)
                pick = best_of_all(pool, slate, n, step, weight, diversity)
            elif pick < 0:
                error = hooks.estimate(pools, step, n)
                count = hooks.shortlist(pools, slates, n, weight, diversity, error)
                hooks.refresh(pools, step, count)
                pick, _ = best_queued(pool, slate, count, step, weight, diversity, first, -np.inf)
            slate.picks[filled] = pick
        taken = slate.picks[filled]
        if filled >= shown:
            slate.status[taken], slate.open_extra[taken] = TAKEN, -np.inf
            if hooks.limited:
                hooks.count_in(slates, n, taken)
        filled += 1
        if not slate.no_vector[taken]:
            pool.picked[step] = taken
            step += 1
            if hooks.screened and not small:
                begins = not is_screening(pool) and pays(work, n, step, size - filled)
                for index in range(0 if begins else step - is_screening(pool), step):
                    hooks.note(pools, n, pool.picked[index], index)
            if filled < size:
                ceiling = hooks.advance(pools, step, n, size)
    return filled, unforced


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
