"""Errors for lists whose items came in baskets, and so are not independent."""

from dataclasses import replace

import numpy as np

from recsys.base.arrays import Doubles, Floats, Indices, Offsets
from recsys.base.kernels.blocks import map_blocks
from recsys.base.kernels.jit import leaf_kernel
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.density.gather import UNWEIGHTED, Workspace, add_up, inner
from recsys.density.intervals import Estimates
from recsys.density.jackknife import jackknife

LEAST_BASKETS = 3


def by_basket(
    found: Estimates, lists: ItemLists, space: Embeddings, weights: Floats | None, labels: Offsets
) -> tuple[Estimates, Offsets]:
    """`found` with errors from leaving out whole baskets, and each list's number of baskets.

    A basket is a run of entries with one label. With under three, a list has no error.
    """
    baskets, effective, error = found.n.copy(), found.effective.copy(), found.error.copy()
    shares, longest = UNWEIGHTED if weights is None else weights, lists.longest
    given = (lists.offsets, lists.items, shares, space.rows_of(lists.item_ids), space.vectors)

    def measure(start: int, stop: int) -> None:
        whole, part = (Workspace.of(longest, space.dimensions) for _ in range(2))
        _leave_baskets_out(*given, labels, whole, part, baskets, effective, error, start, stop)

    map_blocks(measure, len(lists), 4 * len(lists.items))
    return replace(found, effective=effective, error=error), baskets


@leaf_kernel
def _leave_baskets_out(
    offsets: Offsets,
    items: Indices,
    weights: Floats,
    rows: Indices,
    vectors: Floats,
    labels: Offsets,
    whole: Workspace,
    part: Workspace,
    baskets: Offsets,
    effective: Offsets,
    error: Doubles,
    start: int,
    stop: int,
) -> None:
    for group in range(start, stop):
        first, last, ties = offsets[group], offsets[group + 1], 0
        for entry in range(first + 1, last):
            ties += labels[entry] == labels[entry - 1]
        if not ties:
            continue
        _, weight, squared = add_up(items, weights, rows, vectors, first, last, whole)
        count, sizes_squared = 0, 0.0
        for end in range(first + 1, last + 1):
            if end < last and labels[end] == labels[first]:
                continue
            n, size, own = add_up(items, weights, rows, vectors, first, end, part)
            first = end
            if n:
                along, inside = inner(part.total, whole.total), inner(part.total, part.total)
                whole.lost[count] = 2 * along - inside - own
                whole.lost_pairs[count] = 2 * size * weight - size * size - own
                count, sizes_squared = count + 1, sizes_squared + size * size
        baskets[group] = count
        if count < LEAST_BASKETS:
            effective[group], error[group] = count, np.nan
            continue
        effective[group] = max(LEAST_BASKETS, np.rint(weight * weight / sizes_squared))
        cosines, pairs = inner(whole.total, whole.total) - squared, weight * weight - squared
        error[group] = max(
            error[group], jackknife(cosines, pairs, whole.lost, whole.lost_pairs, count)
        )
