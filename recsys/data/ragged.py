"""Kernels over ragged lists: `offsets[u]:offsets[u + 1]` are user u's entries."""

import numpy as np

from recsys.base.arrays import Doubles, Indices, Mask, Offsets
from recsys.base.kernels.jit import inner_kernel, kernel, leaf_kernel

_COUNTED = 200


@leaf_kernel
def place_by_user(users: Indices, cursor: Offsets, order: Offsets) -> None:
    """A stable counting sort. `cursor` starts as each user's offset."""
    for row in range(len(users)):
        order[cursor[users[row]]] = row
        cursor[users[row]] += 1


@leaf_kernel
def sort_range(keys: Doubles, order: Offsets, spare: Offsets, start: int, stop: int) -> None:
    """Stably sort `order[start:stop]`, at first start..stop, by rising key; in one pass if it is.

    A merge sort of our own, because numba's allocates on every call and is slow to compile.
    """
    width = 1
    while start + width < stop and keys[order[start + width - 1]] <= keys[order[start + width]]:
        width += 1
    if start + width >= stop:
        return
    width = stop - start
    while width > _COUNTED:
        width = (width + 1) // 2
    for low in range(start, stop, width):
        high = min(low + width, stop)
        if not _sort_by_counting(keys[low:high], order[low:high], spare):
            width = 1
            break
    while width < stop - start:
        for low in range(start, stop - width, 2 * width):
            middle, high = low + width, min(low + 2 * width, stop)
            for entry in range(width):
                spare[entry] = order[low + entry]
            left, right, out = 0, middle, low
            while left < width and right < high:
                ours, theirs = spare[left], order[right]
                theirs_first = keys[theirs] < keys[ours]
                order[out] = theirs if theirs_first else ours
                right += theirs_first
                left += not theirs_first
                out += 1
            for entry in range(width - left):
                order[out + entry] = spare[left + entry]
        width *= 2


@inner_kernel
def _sort_by_counting(keys: Doubles, order: Offsets, ranks: Offsets) -> bool:
    """Quadratic, but vectorised and with no branch to guess. Declines keys that hold NaN."""
    first, broken = order[0], 0
    for entry in range(len(keys)):
        ranks[entry] = 0
        broken += np.isnan(keys[entry])
    if broken:
        return False
    for other in range(len(keys)):
        key = keys[other]
        for entry in range(len(keys)):
            ranks[entry] += (key < keys[entry]) | (key == keys[entry]) & (other < entry)
    for entry in range(len(keys)):
        order[np.uint64(ranks[entry])] = first + entry
    return True


@leaf_kernel
def sort_lists(
    offsets: Offsets, keys: Doubles, order: Offsets, spare: Offsets, start: int, stop: int
) -> None:
    for user in range(start, stop):
        sort_range(keys, order, spare, offsets[user], offsets[user + 1])


@kernel
def find_repeats(
    offsets: Offsets, items: Indices, item_count: int, gaps: Indices, start: int, stop: int
) -> None:
    """For an entry that repeats an item of its list, how far back the first such entry lies."""
    after_first = np.zeros(item_count, np.int64)
    for user in range(start, stop):
        begin = offsets[user]
        ours = items[begin : offsets[user + 1]]
        for entry in range(len(ours)):
            item, after = np.uint32(ours[entry]), begin + entry + 1
            if after_first[item] <= begin:
                after_first[item] = after
            else:
                gaps[begin + entry] = after - after_first[item]


@kernel
def mark_shared(
    offsets: Offsets,
    items: Indices,
    item_count: int,
    other_offsets: Offsets,
    other_items: Indices,
    other_user: Indices,
    our_item: Indices,
    shared: Mask,
    start: int,
    stop: int,
) -> None:
    """Mark the entries that are also in the same user's other list; -1 in a map is no match."""
    holder = np.zeros(item_count + 1, np.int64)
    for user in range(start, stop):
        other = other_user[user]
        if other < 0:
            continue
        for item in other_items[other_offsets[other] : other_offsets[other + 1]]:
            holder[np.uint32(our_item[np.uint32(item)] + 1)] = user + 1
        ours, marks = items[offsets[user] : offsets[user + 1]], shared[offsets[user] :]
        for entry in range(len(ours)):
            marks[entry] = holder[np.uint32(ours[entry] + 1)] == user + 1


@leaf_kernel
def number_entries(offsets: Offsets, positions: Indices) -> None:
    for user in range(len(offsets) - 1):
        for entry in range(offsets[user], offsets[user + 1]):
            positions[entry] = entry - offsets[user]


@leaf_kernel
def count_marked(offsets: Offsets, marked: Mask, counts: Offsets) -> None:
    for user in range(len(counts)):
        marks, count = marked[offsets[user] : offsets[user + 1]], 0
        for entry in range(len(marks)):
            count += marks[entry]
        counts[user] = count
