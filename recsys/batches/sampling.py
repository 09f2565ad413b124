"""The lists of a few users, from whichever parts hold them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from recsys.base.arrays import Offsets, offsets_of
from recsys.batches.executors import Result, with_warnings
from recsys.batches.partition import Partition
from recsys.batches.runs import joined
from recsys.batches.spilled import Spilled
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists


def histories_at(partition: Partition, events: Spilled, rows: Offsets) -> ItemLists:
    """As `take` would give them from the whole log."""
    assert events.sizes is not None
    wanted, order = np.unique(rows, return_inverse=True)
    return stacked(map_rows(partition, _histories, wanted, events.sizes, events)).take(order)


def map_rows(
    partition: Partition,
    task: Callable[[tuple[Any, Offsets]], Result],
    rows: Offsets,
    sizes: Offsets,
    *tables: Spilled | None,
) -> list[Result]:
    """`task` on each part that has some of the sorted `rows`, and its own numbers for them.

    Warnings are left to a pass over all the users.
    """
    starts = offsets_of(sizes)
    pieces = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    each = zip(partition.parts(*tables), pieces, starts[:-1], strict=True)
    some = ((part, piece - start) for part, piece, start in each if len(piece))
    return [found for found, _ in partition.workers.map(partial(with_warnings, task), some)]


def stacked(parts: Sequence[ItemLists]) -> ItemLists:
    """The lists of several parts of one table, end to end."""
    values = [part.values for part in parts if part.values is not None]
    disliked = None
    if any(part.disliked is not None for part in parts):
        disliked = stacked(
            [part.head(0) if part.disliked is None else part.disliked for part in parts]
        )
    return ItemLists(
        offsets_of(np.concatenate([part.lengths for part in parts])),
        np.concatenate([part.items for part in parts]),
        np.concatenate(values) if values else None,
        Ids(joined([part.key_ids.values for part in parts])),
        parts[0].item_ids,
        disliked and replace(disliked, disliked=None),
    )


def _histories(wanted: tuple[tuple[Spilled], Offsets]) -> ItemLists:
    return wanted[0][0].history(wanted[1])
