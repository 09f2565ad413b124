"""Each user's best unseen items, by dot product or by popularity."""

from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from recsys.base.arrays import Floats, Indices, Mask, Offsets, offsets_of
from recsys.base.blocks import map_blocks
from recsys.base.jit import inner_kernel, leaf_kernel
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.data.ragged import insert_ranked

# A tile of scores this size stays in the cache between the product and the selection.
_TILE_USERS, _TILE_ITEMS = 256, 512
_RUN = 32


class BestUnseen:
    """Each user's best items so far, by falling score."""

    def __init__(self, history: ItemLists, users: Ids, n: int) -> None:
        self.history, self.users = history, users
        own = history.for_users(users)
        seen = own.to_csr().astype(np.bool_)
        if own.disliked is not None:
            disliked = own.disliked.to_csr()
            disliked.data[:] = 1
            seen = seen + disliked.astype(np.bool_)
        seen.sort_indices()
        self.seen: tuple[Offsets, Indices] = (
            seen.indptr.astype(np.int64),
            seen.indices.astype(np.int32, copy=False),
        )
        n = min(n, len(history.item_ids))
        self.items = np.empty((len(users), n), np.int32)
        self.scores = np.full((len(users), n), -np.inf, np.float32)
        self.found = np.zeros(len(users), np.int64)

    def by_product(self, queries: Floats, vectors: Floats) -> None:
        # Longest first: the bar rises early, and the short vectors often cannot reach it at all.
        lengths = np.linalg.norm(vectors, axis=1)
        order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)].astype(np.int32)
        ordered, reach = vectors[order], np.linalg.norm(queries, axis=1) * 1.0001

        def search(first_tile: int, last_tile: int) -> None:
            for start in range(first_tile * _TILE_USERS, last_tile * _TILE_USERS, _TILE_USERS):
                users = start + np.flatnonzero(reach[start : start + _TILE_USERS])
                for low in range(0, len(order), _TILE_ITEMS):
                    users = users[reach[users] * lengths[order[low]] > self.scores[users, -1]]
                    if not len(users):
                        break
                    tile = queries[users] @ ordered[low : low + _TILE_ITEMS].T
                    _merge_tile(tile, users, order[low:], *self._state)

        with threadpool_limits(1, "blas"):
            map_blocks(search, -(-len(queries) // _TILE_USERS), len(queries) * len(order) // 16)

    def by_popularity(self, chosen: Mask) -> None:
        share = (self.history.item_counts / len(self.history)).astype(np.float32)
        order = np.argsort(-share, kind="stable")[: np.count_nonzero(share)].astype(np.int32)
        users = np.flatnonzero(chosen)
        task = partial(_take_in_order, users, order, share, *self._state)
        map_blocks(task, len(users), len(users) * self.items.shape[1])

    def lists(self) -> ItemLists:
        filled = np.arange(self.items.shape[1]) < self.found[:, None]
        entries = slice(None) if filled.all() else filled.ravel()
        items, scores = self.items.ravel()[entries], self.scores.ravel()[entries]
        return ItemLists(offsets_of(self.found), items, scores, self.users, self.history.item_ids)

    @property
    def _state(self) -> tuple[Offsets, Indices, Indices, Floats, Offsets]:
        return *self.seen, self.items, self.scores, self.found


@inner_kernel
def _has_seen(seen_offsets: Offsets, seen: Indices, user: int, item: int) -> bool:
    low, size = seen_offsets[user], seen_offsets[user + 1] - seen_offsets[user]
    while size > 1:
        half = size // 2
        low, size = low + half * (seen[low + half] <= item), size - half
    return bool(size > 0 and seen[low] == item)


@leaf_kernel
def _merge_tile(
    tile: Floats,
    users: Offsets,
    tile_items: Indices,
    seen_offsets: Offsets,
    seen: Indices,
    items: Indices,
    scores: Floats,
    found: Offsets,
) -> None:
    last = items.shape[1] - 1
    for row in range(len(users)):
        user = users[row]
        for low in range(0, tile.shape[1], _RUN):
            run, bar, above = tile[row, low : low + _RUN], scores[user, last], 0
            for column in range(len(run)):
                above += run[column] > bar
            for column in range(len(run) if above else 0):
                score, item = run[column], tile_items[low + column]
                if score > scores[user, last] and not _has_seen(seen_offsets, seen, user, item):
                    found[user] = insert_ranked(items[user], scores[user], found[user], item, score)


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
        for item in order:
            if found[user] == items.shape[1]:
                break
            if not _has_seen(seen_offsets, seen, user, item):
                items[user, found[user]], scores[user, found[user]] = item, share[item]
                found[user] += 1
