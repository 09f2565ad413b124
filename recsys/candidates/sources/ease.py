"""EASE (Steck, 2019): each item regressed on all the others, in closed form.

With X the users × items matrix of likes and P = (XᵀX + λI)⁻¹, Sᵢⱼ = −Pᵢⱼ / Pⱼⱼ off the diagonal.
Where users are fewer than items, λP = I − Xᵀ(XXᵀ + λI)⁻¹X needs the smaller inverse.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from recsys.base.arrays import Floats, Indices, plain
from recsys.candidates.item_to_item import ItemToItem, Similarities
from recsys.candidates.linalg import each_block, invert
from recsys.candidates.products import from_rows
from recsys.candidates.source import Training
from recsys.data.lists import ItemLists

# The inverse takes the cube of its side in time.
_MOST_ITEMS, _MOST_USERS, _MOST_CELLS = 4_000, 6_000, 120_000_000
_MOST_EVENTS = 5_000_000
# The rarest items, with the rest of the events, hardly reach a top ten. Other sources offer them.
_SHARE_OF_EVENTS = 0.97
_BLOCK = 128


@dataclass(frozen=True, eq=False)
class Regression(Similarities):
    """S = (`left @ right.T` − its diagonal) · `scale`, among the `items`."""

    items: Indices
    left: Floats
    right: Any | None
    """Sparse; None for the identity."""
    diagonal: Floats
    scale: Floats

    def top(
        self, weights: ItemLists, boosts: Floats, moments: Indices, hidden: ItemLists, n: int
    ) -> ItemLists:
        n, boosts = min(n, len(self.items)), -boosts[:, self.items] * self.scale
        seen = hidden.to_csr()[:, self.items]

        def best(rows: slice, costs: Floats) -> tuple[Any, ...]:
            costs *= boosts[moments[rows]] if len(boosts) > 1 else boosts
            own = seen[rows].tocoo()
            costs[own.row, own.col] = np.inf
            places = np.argpartition(costs, n - 1, axis=1)[:, :n]
            lowest = np.take_along_axis(costs, places, 1)
            lowest[lowest == 0] = np.inf
            order = np.argsort(lowest, axis=1, kind="stable")
            return np.take_along_axis(places, order, 1), -np.take_along_axis(lowest, order, 1)

        places, scores = map(np.concatenate, zip(*self._blocks(weights, best), strict=True))
        return from_rows(hidden, self.items[places], scores, np.isfinite(scores).sum(axis=1))

    def sums(self, weights: ItemLists, lists: ItemLists) -> Floats:
        places = np.full(len(lists.item_ids), -1)
        places[self.items] = np.arange(len(self.items))
        places, users = places[lists.items], lists.users

        def read(rows: slice, sums: Floats) -> Any:
            entries = slice(lists.offsets[rows.start], lists.offsets[rows.stop])
            return sums[users[entries] - rows.start, places[entries]]

        found: Floats = np.concatenate(self._blocks(weights, read))
        return plain(found * np.append(self.scale, np.float32(np.nan))[places], np.float32)

    def _blocks(self, weights: ItemLists, use: Callable[[slice, Floats], Any]) -> list[Any]:
        queries = weights.to_csr()[:, self.items]

        def block(rows: slice) -> Any:
            sums, own = queries[rows] @ self.left, queries[rows].tocoo()
            if self.right is not None:
                sums = np.ascontiguousarray((self.right @ sums.T).T)
            sums[own.row, own.col] -= own.data * self.diagonal[own.col]
            return use(rows, sums)

        return each_block(block, len(weights), _BLOCK, len(weights) * len(self.items))


class EASE(ItemToItem):
    name = "ease"
    scaled = ("half_life", "regularization")
    trials = 14

    regularization: float = Field(default=300, ge=1, le=100_000)

    @classmethod
    def obstacle(cls, training: Training) -> str | None:
        large = len(training.history.items) > _MOST_EVENTS
        return f"it is too slow past {_MOST_EVENTS:,} events" if large else None

    def moves(self, training: Training) -> list[dict[str, float]]:
        return [*super().moves(training), {"regularization": 3.0}]

    def limit(self, training: Training) -> str | None:
        kept = _shape(training.history)[0]
        whole = kept == training.history.items_in_use
        return None if whole else f"limited to the {kept:,} most popular items"

    def similarities(self, training: Training) -> Similarities:
        history = training.history
        kept, dual = _shape(history)
        items = np.argsort(-history.item_counts, kind="stable")[:kept].astype(np.int32)
        likes = history.to_csr()[:, items]
        likes.data[:] = 1
        by_item = likes.T.tocsr()
        ours, theirs = (likes, by_item) if dual else (by_item, likes)
        inverse = np.empty((ours.shape[0],) * 2, np.float32)
        _fill(inverse, lambda rows: (ours[rows] @ theirs).toarray())
        inverse[np.diag_indices(len(inverse))] += self.regularization
        invert(inverse)
        if not dual:
            diagonal = inverse.diagonal().copy()
            return Regression(items, inverse, None, diagonal, -np.reciprocal(diagonal))
        left = np.empty((kept, len(history)), np.float32)
        _fill(left, lambda rows: by_item[rows] @ inverse)
        owners = np.repeat(np.arange(kept), np.diff(by_item.indptr))
        diagonal = np.bincount(owners, left[owners, by_item.indices]).astype(np.float32)
        return Regression(items, left, by_item, diagonal, np.reciprocal(1 - diagonal))


def _shape(history: ItemLists) -> tuple[int, bool]:
    """How many of the most popular items take part, and whether the users' side is inverted."""
    users, items = len(history), history.items_in_use
    events = np.cumsum(np.sort(history.item_counts)[::-1])
    needed = int(np.searchsorted(events, _SHARE_OF_EVENTS * events[-1])) + 1
    needed = min(items, max(needed, _MOST_ITEMS // 2))
    if users < needed and users <= _MOST_USERS and users * items <= _MOST_CELLS:
        return items, True
    return min(needed, _MOST_ITEMS), False


def _fill(matrix: Floats, compute: Callable[[slice], Any]) -> None:
    each_block(
        lambda rows: np.copyto(matrix[rows], compute(rows)), len(matrix), _BLOCK, matrix.size
    )
