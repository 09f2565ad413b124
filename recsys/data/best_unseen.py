"""Each user's best unseen items, by dot product or by popularity."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from recsys.base.arrays import Floats, Indices, Mask, Offsets, offsets_of
from recsys.base.blocks import map_blocks
from recsys.base.jit import inner_kernel, leaf_kernel
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists

# A tile of scores this size stays in the cache between the product and the selection.
_TILE_USERS, _TILE_ITEMS = 256, 512
_RUN = 32
_EMPTY = np.iinfo(np.int64).max

# A score and an item's place in one integer, the better the lower, for NumPy's SIMD sort.
Keys = NDArray[np.int64]


class BestUnseen:
    """Each user's best items so far, by falling score."""

    def __init__(self, history: ItemLists, users: Ids, n: int) -> None:
        self.history, self.users = history, users
        own = history.for_keys(users)
        self.seen = own if own.disliked is None else own.extended(own.disliked)
        n = min(n, len(history.item_ids))
        self.items = np.empty((len(users), n), np.int32)
        self.scores = np.empty((len(users), n), np.float32)
        self.found = np.zeros(len(users), np.int64)

    def by_product(self, queries: Floats, vectors: Floats) -> None:
        """Zero queries and zero vectors are passed over."""
        # Longest first: the bar rises early, and the short vectors often cannot reach it at all.
        lengths, n = np.linalg.norm(vectors, axis=1), self.items.shape[1]
        order, seen = self._ranked(lengths)
        ordered, reach = vectors[order], np.sqrt(np.einsum("ij,ij->i", queries, queries)) * 1.0001

        def search(users: Offsets) -> None:
            keys = np.full((len(users), 2 * n + _TILE_ITEMS), _EMPTY)
            counts, bars = np.zeros(len(users), np.int64), np.full(len(users), -np.inf, np.float32)
            live, cursors, ends = np.arange(len(users)), seen[0][users], seen[0][users + 1]
            for low in range(0, len(order), _TILE_ITEMS):
                live = live[reach[users[live]] * lengths[order[low]] > bars[live]]
                if not len(live):
                    break
                tile = queries[users[live]] @ ordered[low : low + _TILE_ITEMS].T
                most = _collect(tile, low, live, seen[1], cursors, ends, bars, keys, counts)
                if most > 2 * n:
                    keys[:, :most].partition(n - 1, axis=1)
                    keys[:, n:most] = _EMPTY
                    _compact(keys, n, counts, bars)
            best = np.sort(keys[:, : max(n, counts.max(initial=0))], axis=1)[:, :n]
            self.found[users] = np.minimum(counts, n)
            self.items[users] = order.take(best & 0xFFFFFFFF, mode="clip")
            self.scores[users] = _flipped(~(best >> 32).astype(np.int32)).view(np.float32)

        def search_tiles(first: int, last: int) -> None:
            for start in range(first * _TILE_USERS, last * _TILE_USERS, _TILE_USERS):
                search(start + np.flatnonzero(reach[start : start + _TILE_USERS]))

        with threadpool_limits(1, "blas"):
            tiles = -(-len(queries) // _TILE_USERS) if len(order) else 0
            map_blocks(search_tiles, tiles, len(queries) * len(order) // 16)

    def by_popularity(self, chosen: Mask) -> None:
        if len(users := np.flatnonzero(chosen)):
            share = (self.history.item_counts / max(1, len(self.history))).astype(np.float32)
            order, seen = self._ranked(share)
            task = partial(
                _take_in_order, users, order, share, *seen, self.items, self.scores, self.found
            )
            map_blocks(task, len(users), len(users) * self.items.shape[1])

    def lists(self) -> ItemLists:
        filled = np.arange(self.items.shape[1]) < self.found[:, None]
        entries = slice(None) if filled.all() else filled.ravel()
        items, scores = self.items.ravel()[entries], self.scores.ravel()[entries]
        return ItemLists(offsets_of(self.found), items, scores, self.users, self.history.item_ids)

    def _ranked(self, worth: Floats) -> tuple[Indices, tuple[Offsets, Indices]]:
        """The items of any worth, best first, and each user's seen ones as rising places there."""
        order = np.argsort(-worth, kind="stable").astype(np.int32)
        places = np.argsort(order).astype(np.int32)[self.seen.items]
        seen = self.seen.offsets, places[self.seen.order_by(places)]
        return order[: np.count_nonzero(worth)], seen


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


@leaf_kernel
def _take_in_order(
    users: Offsets,
    order: Indices,
    share: Floats,
    seen_offsets: Offsets,
    seen: Indices,
    items: Indices,
    scores: Floats,
    found: Offsets,
    start: int,
    stop: int,
) -> None:
    for user in users[start:stop]:
        cursor = seen_offsets[user]
        for place in range(len(order)):
            if found[user] == items.shape[1]:
                break
            if cursor < seen_offsets[user + 1] and seen[cursor] == place:
                cursor += 1
            else:
                items[user, found[user]] = order[place]
                scores[user, found[user]] = share[order[place]]
                found[user] += 1
