"""Item-kNN as a random walk from item to user to item: RP3beta (Paudel et al., 2016)."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from recsys.base.arrays import Floats, Indices, Offsets, offsets_of
from recsys.base.kernels.jit import inner_kernel, leaf_kernel
from recsys.candidates.item_to_item import ItemToItem, Similarities
from recsys.candidates.linalg import each_block
from recsys.candidates.products import Keys
from recsys.candidates.source import Training
from recsys.data.lists import ItemLists, group_rows

# A history of n items costs n² steps.
_LONGEST = 1_000
_MOST_NEIGHBOURS = 30_000_000
# An item's neighbours are chosen with this much of their popularity taken out.
_CHOICE_POPULARITY = 0.4
_BLOCK = 512


@dataclass(frozen=True, eq=False)
class Neighbours(Similarities):
    rows: ItemLists
    """A sparse matrix of positive numbers."""

    def top(
        self, weights: ItemLists, boosts: Floats, moments: Indices, hidden: ItemLists, n: int
    ) -> ItemLists:
        return self._walk(weights, boosts, moments, hidden, n)[0]

    def sums(self, weights: ItemLists, lists: ItemLists) -> Floats:
        return self._walk(weights, np.empty((1, 0), np.float32), _zeros(len(lists)), lists, 0)[1]

    def _walk(
        self, weights: ItemLists, boosts: Floats, moments: Indices, aside: ItemLists, n: int
    ) -> tuple[ItemLists, Floats]:
        """The top n of the items that are not `aside`, and the sums of those that are."""
        assert weights.values is not None
        assert self.rows.values is not None
        ours, steps = weights.values, self.rows.values
        items, theirs = len(aside.item_ids), np.empty(len(aside.items), np.float32)
        n = min(n, items)

        def block(rows: slice) -> tuple[NDArray[np.intp], Indices, Floats]:
            keys = np.zeros((rows.stop - rows.start, n), np.int64)
            _walk(
                *(weights.offsets[rows.start :], weights.items, ours),
                *(self.rows.offsets, self.rows.items, steps),
                *(aside.offsets[rows.start :], aside.items, theirs),
                *(boosts, moments[rows], keys),
                *(np.zeros(items, np.float32), _zeros(items + 1), np.empty(2 * n + 64, np.int64)),
            )
            keys.sort(axis=1)
            best = keys[keys < 0]
            scores = (~(best >> 32)).astype(np.int32).view(np.float32)
            return np.count_nonzero(keys, axis=1), best.astype(np.int32), scores

        parts = each_block(block, len(aside), _BLOCK, 100 * len(weights.items))
        lengths, best, scores = map(np.concatenate, zip(*parts, strict=True))
        return ItemLists(offsets_of(lengths), best, scores, aside.key_ids, aside.item_ids), theirs


class ItemKNN(ItemToItem):
    """Sᵢⱼ = Σ 1 / (nᵢ^item_damping · nᵤ^user_damping), over the users u who like both items."""

    name = "knn"
    scaled = ("half_life", "neighbours")
    trials = 30

    popularity: float = Field(default=0.15, ge=-0.5, le=1)
    item_damping: float = Field(default=0.4, ge=0, le=1.5)
    user_damping: float = Field(default=0.7, ge=0, le=1.5)
    neighbours: int = Field(default=400, ge=16, le=1_600)
    """How many of each item's similarities are kept."""

    def moves(self, training: Training) -> list[dict[str, float]]:
        own = [{"item_damping": -0.3}, {"user_damping": -0.3}, {"neighbours": 2.0}]
        return [*super().moves(training), *own]

    def limit(self, training: Training) -> str | None:
        limits = []
        if (kept := self._kept(training.history)) < self.neighbours:
            limits.append(f"{kept} neighbours an item")
        if training.history.longest > _LONGEST:
            limits.append(f"each user's last {_LONGEST:,} items")
        return f"limited to {' and '.join(limits)}" if limits else None

    def similarities(self, training: Training) -> Similarities:
        history, ids = training.history, training.history.item_ids
        log = ItemLists(history.offsets, history.items, None, history.key_ids, ids).tail(_LONGEST)
        counts = np.maximum(log.item_counts, 1).astype(np.float32)
        lengths = np.maximum(log.lengths, 1).astype(np.float32)
        offsets, order = group_rows(log.items, len(ids))
        steps = np.repeat(counts**-self.item_damping, log.item_counts)
        to_users = ItemLists(offsets, log.users[order], steps, ids, log.key_ids)
        to_items = replace(log, values=np.repeat(lengths**-self.user_damping, log.lengths))
        itself = ItemLists(
            np.arange(len(ids) + 1), np.arange(len(ids), dtype=np.int32), None, ids, ids
        )
        boosts = counts[None] ** -_CHOICE_POPULARITY
        best = Neighbours(to_items).top(to_users, boosts, _zeros(len(ids)), itself, self._kept(log))
        return Neighbours(replace(best, values=best.values / boosts[0, best.items]))

    def _kept(self, history: ItemLists) -> int:
        return min(self.neighbours, max(16, _MOST_NEIGHBOURS // history.items_in_use))


def _zeros(size: int) -> Indices:
    return np.zeros(size, np.int32)


@leaf_kernel
def _walk(
    offsets: Offsets,
    starts: Indices,
    weights: Floats,
    next_offsets: Offsets,
    next_items: Indices,
    next_weights: Floats,
    aside_offsets: Offsets,
    aside: Indices,
    aside_sums: Floats,
    boosts: Floats,
    moments: Indices,
    keys: Keys,
    sums: Floats,
    reached: Indices,
    best: Keys,
) -> None:
    """A row of `keys` for each list. `sums` is all zeros before and after each."""
    n = keys.shape[1]
    for user in range(len(keys)):
        count = 0
        for entry in range(offsets[user], offsets[user + 1]):
            weight, start = weights[entry], starts[entry]
            for step in range(np.uint64(next_offsets[start]), np.uint64(next_offsets[start + 1])):
                item = np.uint32(next_items[step])
                reached[np.uint64(count)] = item
                count += sums[item] == 0
                # Never 0, or an item would count as reached twice.
                sums[item] += weight * next_weights[step] + np.float32(1e-35)
        for entry in range(aside_offsets[user], aside_offsets[user + 1]):
            aside_sums[entry], sums[aside[entry]] = sums[aside[entry]], 0
        boost, held, bar = boosts[moments[user]], 0, -1 << 32
        for at in range(count):
            item = np.uint32(reached[at])
            if n:
                bits = np.float32(sums[item] * boost[item]).view(np.int32)
                best[np.uint64(held)] = key = ~np.int64(bits) << 32 | np.int64(item)
                held += 1 if key < bar else 0
                if held == len(best) or (held > n and at == count - 1):
                    held, bar = n, _select(best, held, n)
            sums[item] = 0
        for at in range(held):
            keys[user, at] = best[at]


@inner_kernel
def _select(keys: Keys, count: int, n: int) -> int:
    """Quickselect: move the n lowest of `count` distinct keys to the front; return the next."""
    low, high = 0, count - 1
    while low < high:
        pivot, edge = keys[(low + high) // 2], low
        keys[(low + high) // 2] = keys[high]
        for at in range(low, high):
            key = keys[np.uint64(at)]
            keys[np.uint64(at)], keys[np.uint64(edge)] = keys[np.uint64(edge)], key
            edge += key < pivot
        keys[high], keys[edge] = keys[edge], pivot
        low, high = (edge + 1 if edge <= n else low), (edge - 1 if edge >= n else high)
    return int(keys[n])
