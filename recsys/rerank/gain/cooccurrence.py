"""Items that the same users like: the local structure that low-rank vectors smooth away."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from recsys.base.arrays import Floats, Indices, Offsets
from recsys.base.blocks import map_blocks
from recsys.base.jit import kernel
from recsys.data.lists import ItemLists, group_rows
from recsys.rerank.gain.geometry import FADE
from recsys.rerank.gain.layout import NAMES, TOGETHER

_FIRST = NAMES.index(TOGETHER[0])
_KEPT = 100
# An event is paired with this many on each side in its history, which keeps the work linear.
_WINDOW = 100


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
        sizes = np.bincount(history.items, weights[users], count) + weights.sum() / max(
            1, len(weights)
        )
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
    items: Indices,
    past_offsets: Offsets,
    past_items: Indices,
    closest: Indices,
    strengths: Floats,
    latest: int,
    marks: Indices,
    out: Floats,
) -> None:
    """Items past the end of `closest` are new. `marks` has a 0 for each item, and is left so."""
    # The first rows take what is no candidate's, which spares the inner loop a branch.
    sums = np.zeros((len(items) + _KEPT, len(TOGETHER) + 1), np.float32)
    for user in range(len(offsets) - 1):
        for entry in range(offsets[user], offsets[user + 1]):
            marks[items[entry]] = entry + _KEPT
        fade, low = np.float32(1), max(past_offsets[user], past_offsets[user + 1] - latest)
        for past in past_items[low : past_offsets[user + 1]][::-1]:
            for place in range(_KEPT if past < len(closest) else 0):
                row = np.uint32(max(marks[np.uint32(closest[past, place])], place))
                strength = strengths[past, place]
                sums[row, 0] += strength
                sums[row, 1] += strength * fade
                sums[row, 2] = max(sums[row, 2], strength)
            fade = max(fade * np.float32(FADE), np.float32(1e-9))
        for entry in range(offsets[user], offsets[user + 1]):
            marks[items[entry]] = 0
    for feature in range(len(TOGETHER)):
        for entry in range(len(items)):
            out[_FIRST + feature, entry] = np.sqrt(sums[entry + _KEPT, feature])
