"""Items that the same users like: the local structure that low-rank vectors smooth away."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from recsys.base.arrays import Floats, Indices, Offsets
from recsys.base.kernels.blocks import map_blocks
from recsys.base.kernels.jit import kernel, leaf_kernel
from recsys.base.kernels.lanes import LANES, prefetch
from recsys.data.lists import ItemLists, group_rows
from recsys.rerank.gain.layout import FADE, NAMES, TOGETHER

_FIRST, _WIDTH = NAMES.index(TOGETHER[0]), len(TOGETHER)
_KEPT = 100
# An event is paired with this many on each side in its history, which keeps the work linear.
_WINDOW = 100
# Of an item with more users, so many stand for them all.
_MOST_USERS = 1_000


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
    shared, met = np.empty(len(scales), np.float32), np.empty(len(scales) + 1, np.uint32)
    for index in range(len(shared)):
        shared[index] = 0
    for item in range(start, stop):
        count, kept, audience = 0, 0, starts[item + 1] - starts[item]
        heard = min(audience, _MOST_USERS)
        for step in range(heard):
            entry = entries[starts[item] + step * audience // heard]
            user = users[entry]
            low, high = (
                max(offsets[user], entry - _WINDOW),
                min(offsets[user + 1], entry + _WINDOW + 1),
            )
            weight = weights[user]
            for neighbour in range(np.uint64(low), np.uint64(high)):
                other = np.uint32(items[neighbour])
                met[np.uint64(count)] = other
                count += shared[other] == 0
                shared[other] += weight
        scale = scales[item] * np.float32(audience / heard)
        for index in range(count):
            other = met[index]
            strength = shared[other] * scale * scales[other]
            shared[other] = 0
            if other != item and strength > strengths[item, _KEPT - 1]:
                place, kept = min(kept, _KEPT - 1), kept + 1
                while place and strengths[item, place - 1] < strength:
                    closest[item, place] = closest[item, place - 1]
                    strengths[item, place] = strengths[item, place - 1]
                    place -= 1
                closest[item, place], strengths[item, place] = other, strength


def sums_for(longest: int) -> Floats:
    return np.zeros((longest + _KEPT, _WIDTH + 1), np.float32)


@leaf_kernel
def describe_cooccurrence(
    offsets: Offsets,
    items: Indices,
    past_offsets: Offsets,
    past_items: Indices,
    closest: Indices,
    strengths: Floats,
    latest: int,
    marks: Indices,
    sums: Floats,
    out: Floats,
) -> None:
    """Items past the end of `closest` are new. `marks` has a 0 for each item, and is left so.

    `sums` is scratch, from `sums_for`. Its first rows take what is no candidate's, which spares
    the inner loop a branch.
    """
    for user in range(len(offsets) - 1):
        start, stop = np.uint64(offsets[user]), np.uint64(offsets[user + 1])
        for entry in range(start, stop):
            marks[items[entry]] = entry - start + _KEPT
            for feature in range(_WIDTH):
                sums[entry - start + np.uint64(_KEPT), feature] = 0
        fade, low = np.float32(1), max(past_offsets[user], past_offsets[user + 1] - latest)
        for at in range(low, past_offsets[user + 1]):
            for place in (0, _KEPT - LANES):
                prefetch(closest, past_items[at] * _KEPT + place)
                prefetch(strengths, past_items[at] * _KEPT + place)
        for at in range(past_offsets[user + 1] - 1, low - 1, -1):
            past = np.uint32(past_items[at])
            for place in range(_KEPT if past < len(closest) else 0):
                row = np.uint32(max(marks[np.uint32(closest[past, place])], place))
                strength = strengths[past, place]
                sums[row, 0] += strength
                sums[row, 1] += strength * fade
                sums[row, 2] = max(sums[row, 2], strength)
            fade = max(fade * np.float32(FADE), np.float32(1e-9))
        for entry in range(start, stop):
            marks[items[entry]] = 0
            for feature in range(_WIDTH):
                out[_FIRST + feature, entry] = np.sqrt(
                    sums[entry - start + np.uint64(_KEPT), feature]
                )
