"""Each user's best items by dot product: exact, though most short vectors are never read."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recsys.base.arrays import Floats, Indices, Offsets, offsets_of
from recsys.base.kernels.blocks import map_blocks
from recsys.base.kernels.jit import inner_kernel, leaf_kernel
from recsys.base.kernels.vectors import dot
from recsys.candidates.linalg import each_block
from recsys.data.lists import ItemLists

# A tile of scores this size stays in the cache between the product and the selection.
_TILE_USERS, _TILE_ITEMS = 256, 512
_RUN = 32
_EMPTY = np.iinfo(np.int64).max

# A score and an item's place in one integer, the better the lower, for NumPy's SIMD sort.
Keys = NDArray[np.int64]


def best_products(queries: Floats, vectors: Floats, hidden: ItemLists, n: int) -> ItemLists:
    """The top n for each list of `hidden`. Zero queries and zero vectors are passed over."""
    # Longest first: the bar rises early, and the short vectors often cannot reach it at all.
    lengths, n = np.linalg.norm(vectors, axis=1), min(n, len(vectors))
    order = np.argsort(-lengths, kind="stable").astype(np.int32)
    places = np.argsort(order).astype(np.int32)[hidden.items]
    places, order = places[hidden.order_by(places)], order[: np.count_nonzero(lengths)]
    ordered, reach = vectors[order], np.sqrt(np.einsum("ij,ij->i", queries, queries)) * 1.0001
    items, scores = np.zeros((len(queries), n), np.int32), np.zeros((len(queries), n), np.float32)
    found = np.zeros(len(queries), np.int64)

    def search(rows: slice) -> None:
        users = rows.start + np.flatnonzero(reach[rows])
        keys = np.full((len(users), 2 * n + _TILE_ITEMS), _EMPTY)
        counts, bars = np.zeros(len(users), np.int64), np.full(len(users), -np.inf, np.float32)
        live, cursors, ends = (
            np.arange(len(users)),
            hidden.offsets[users],
            hidden.offsets[users + 1],
        )
        for low in range(0, len(order), _TILE_ITEMS):
            live = live[reach[users[live]] * lengths[order[low]] > bars[live]]
            if not len(live):
                break
            tile = queries[users[live]] @ ordered[low : low + _TILE_ITEMS].T
            most = _collect(tile, low, live, places, cursors, ends, bars, keys, counts)
            if most > 2 * n:
                keys[:, :most].partition(n - 1, axis=1)
                keys[:, n:most] = _EMPTY
                _compact(keys, n, counts, bars)
        best = np.sort(keys[:, : max(n, counts.max(initial=0))], axis=1)[:, :n]
        found[users] = np.minimum(counts, n)
        items[users] = order.take(best & 0xFFFFFFFF, mode="clip")
        scores[users] = _flipped(~(best >> 32).astype(np.int32)).view(np.float32)

    if len(order):
        each_block(search, len(queries), _TILE_USERS, len(queries) * len(order) // 16)
    return from_rows(hidden, items, scores, found)


def from_rows(like: ItemLists, items: Indices, scores: Floats, found: Offsets) -> ItemLists:
    """The first `found` of each row, under the ids of `like`."""
    filled = np.arange(items.shape[1]) < found[:, None]
    entries = slice(None) if filled.all() else filled.ravel()
    kept = items.ravel()[entries], scores.ravel()[entries]
    return ItemLists(offsets_of(found), *kept, like.key_ids, like.item_ids)


def products_at(queries: Floats, vectors: Floats, lists: ItemLists) -> Floats:
    """For each entry, the product of its list's query and its item's vector."""
    scores = np.empty(len(lists.items), np.float32)
    task = partial(_products_at, queries, vectors, lists.offsets, lists.items, scores)
    map_blocks(task, len(lists), len(scores))
    return scores


@leaf_kernel
def _products_at(
    queries: Floats,
    vectors: Floats,
    offsets: Offsets,
    items: Indices,
    scores: Floats,
    start: int,
    stop: int,
) -> None:
    for user in range(start, stop):
        for entry in range(offsets[user], offsets[user + 1]):
            scores[entry] = dot(queries, user, vectors, items[entry])


def _flipped(bits: Any) -> Any:
    """A float's bits as an integer of the same order, or back again."""
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


_flip = inner_kernel(_flipped)


@leaf_kernel
def _collect(
    tile: Floats,
    low: int,
    live: Offsets,
    seen: Indices,
    cursors: Offsets,
    ends: Offsets,
    bars: Floats,
    keys: Keys,
    counts: Offsets,
) -> int:
    """Append the unseen scores above each user's bar to their keys. Returns the most they have."""
    most = 0
    for row in range(len(live)):
        user = live[row]
        while cursors[user] < ends[user] and seen[cursors[user]] < low + tile.shape[1]:
            tile[row, seen[cursors[user]] - low] = -np.inf
            cursors[user] += 1
        bar, count = bars[user], counts[user]
        for start in range(0, tile.shape[1], _RUN):
            run, above = tile[row, start : start + _RUN], 0
            for column in range(len(run)):
                above += run[column] > bar
            for column in range(len(run) if above else 0):
                rank = ~_flip(np.float32(run[column]).view(np.int32))
                keys[user, np.uint64(count)] = rank << 32 | low + start + column
                count += run[column] > bar
        if count < keys.shape[1]:
            keys[user, count] = _EMPTY
        counts[user] = count
    for count in counts:
        most = max(most, count)
    return most


@leaf_kernel
def _compact(keys: Keys, n: int, counts: Offsets, bars: Floats) -> None:
    """After a partition: set each bar to the nth score or, with fewer, close up the gaps."""
    for user in range(len(keys)):
        if counts[user] >= n:
            counts[user] = n
            bars[user] = np.int32(_flip(~(keys[user, n - 1] >> 32))).view(np.float32)
        else:
            count = 0
            for place in range(n):
                key, keys[user, place] = keys[user, place], _EMPTY
                keys[user, count] = key
                count += key != _EMPTY
