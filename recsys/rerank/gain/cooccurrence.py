"""Items that the same users like: the local structure that low-rank vectors smooth away."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from recsys.base.arrays import Floats, Indices, Offsets
from recsys.base.blocks import map_blocks
from recsys.base.jit import kernel
from recsys.data.lists import ItemLists, group_rows

NAMES = ("together", "together_recent", "together_best")
_KEPT = 100
# An event is paired with this many on each side in its history, which keeps the work linear.
_WINDOW = 100
_FADE, _LATEST = 0.85, 512


@dataclass(frozen=True, eq=False)
class CoOccurrence:
    """(items, 100): each item's closest by shared users, and how close; unused places are 0."""

    items: Indices
    strengths: Floats

    @classmethod
    def fit(cls, history: ItemLists) -> Self:
        """Strength is the cosine of two items' audiences, in which busy users count for less."""
        count = len(history.item_ids)
        starts, entries = group_rows(history.items, count)
        users = history.users
        weights = (np.maximum(history.lengths, 1) ** -0.5).astype(np.float32)
        sizes = np.bincount(history.items, weights[users], count) + weights.mean()
        found = cls(np.zeros((count, _KEPT), np.int32), np.zeros((count, _KEPT), np.float32))
        task = partial(
            _closest,
            *(history.offsets, history.items, users, weights, starts, entries),
            (sizes**-0.5).astype(np.float32),
            *(found.items, found.strengths),
        )
        map_blocks(task, count, 16 * len(history.items))
        return found


@kernel
def _closest(
    offsets: Offsets,
    items: Indices,
    users: Indices,
    weights: Floats,
    starts: Offsets,
    entries: Offsets,
    scales: Floats,
    closest: Indices,
    strengths: Floats,
    start: int,
    stop: int,
) -> None:
    shared, met = np.zeros(len(scales), np.float32), np.empty(len(scales) + 1, np.uint32)
    for item in range(start, stop):
        count, kept = 0, 0
        for entry in entries[starts[item] : starts[item + 1]]:
            user = users[entry]
            low, high = (
                max(offsets[user], entry - _WINDOW),
                min(offsets[user + 1], entry + _WINDOW + 1),
            )
            for neighbour in items[low:high]:
                other = np.uint32(neighbour)
                met[np.uint64(count)] = other
                count += shared[other] == 0
                shared[other] += weights[user]
        for other in met[:count]:
            strength = shared[other] * scales[item] * scales[other]
            shared[other] = 0
            if other != item and strength > strengths[item, _KEPT - 1]:
                place, kept = min(kept, _KEPT - 1), kept + 1
                while place and strengths[item, place - 1] < strength:
                    closest[item, place] = closest[item, place - 1]
                    strengths[item, place] = strengths[item, place - 1]
                    place -= 1
                closest[item, place], strengths[item, place] = other, strength


@kernel
def describe_cooccurrence(
    offsets: Offsets,
    rows: Indices,
    past_offsets: Offsets,
    past_rows: Indices,
    closest: Indices,
    strengths: Floats,
    out: Floats,
) -> None:
    """Fill `out`, (len(NAMES), entries), which starts at 0. Rows index `closest`, or are -1."""
    # Entry + 1 for the rows of the current user's candidates; older marks lie below its offset.
    marks = np.zeros(len(closest), np.int32)
    for user in range(len(offsets) - 1):
        for entry in range(offsets[user], offsets[user + 1]):
            if rows[entry] >= 0:
                marks[rows[entry]] = entry + 1
        fade, low = np.float32(1), max(past_offsets[user], past_offsets[user + 1] - _LATEST)
        for past in past_rows[low : past_offsets[user + 1]][::-1]:
            for place in range(_KEPT if past >= 0 else 0):
                entry, strength = marks[np.uint32(closest[past, place])] - 1, strengths[past, place]
                if entry >= offsets[user]:
                    out[0, entry] += strength
                    out[1, entry] += strength * fade
                    out[2, entry] = max(out[2, entry], strength)
            fade = max(fade * np.float32(_FADE), np.float32(1e-9))
