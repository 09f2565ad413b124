"""The space that breadth is measured in: the user's own, or taste fitted without each user."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from recsys.base.arrays import Doubles, Floats, Indices, Offsets, plain
from recsys.candidates.taste import taste_model, without_popularity
from recsys.data.ids import Ids
from recsys.data.items.embeddings import Embeddings
from recsys.data.items.provenance import Provenance
from recsys.data.lists import ItemLists
from recsys.data.log.stats import LogStats
from recsys.density.baseline import Baseline, popularity_bands

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Folds:
    """Each fold's users are measured in vectors fitted on the other folds' users.

    The folds' spaces are stacked, each with a last row of zeros for items that the log lacks.
    """

    users: Ids
    of_users: Indices
    items: Ids


@dataclass(frozen=True, eq=False)
class Scale:
    space: Embeddings
    bands: Indices
    """Of popularity, for each row of the space; then -1, for an item that has no row."""
    baseline: Baseline
    folds: Folds | None = None

    @classmethod
    def given(cls, space: Embeddings, stats: LogStats) -> Self:
        counts = stats.audience(space.ids)
        return cls._of(space, counts[None], None)

    @classmethod
    def cross_fitted(cls, history: ItemLists, seed: int) -> Self:
        # Dealt in order of activity, so that the folds are alike.
        order = np.lexsort((np.random.default_rng(seed).random(len(history)), history.lengths))
        of_users = plain(np.argsort(order) % FOLDS, np.int32)
        model, items = taste_model(history), history.item_ids
        vectors = np.zeros((FOLDS, len(items) + 1, model.factors), np.float32)
        counts = np.zeros(vectors.shape[:2], np.int64)
        for fold in range(FOLDS):
            others = history.take(np.flatnonzero(of_users != fold))
            counts[fold, :-1] = history.item_counts - others.item_counts
            if len(others.items) and counts[fold].any():
                factors = model.fit(others, seed).embeddings
                vectors[fold, :-1] = without_popularity(factors, others).vectors
        provenance = Provenance(encoder="taste", revision=f"{model} seed={seed} folds={FOLDS}")
        space = Embeddings(vectors.reshape(-1, model.factors), provenance=provenance)
        return cls._of(space, counts, Folds(history.key_ids, of_users, items))

    @classmethod
    def _of(cls, space: Embeddings, counts: Offsets, folds: Folds | None) -> Self:
        """`counts` is (folds, items): how many of the fold's own users like the item."""
        bands = plain(
            np.append(np.tile(popularity_bands(counts.sum(axis=0)), len(counts)), -1), np.int32
        )
        rows = np.flatnonzero(counts.ravel() * space.has_vector)
        lines = {"pool": rows // counts.shape[1], "row": rows, "band": bands[rows]}
        liked = pl.DataFrame(lines | {"count": counts.ravel()[rows]})
        return cls(space, bands, Baseline.fit(space.vectors, liked, len(counts)), folds)

    def place(self, lists: ItemLists, users: Ids) -> tuple[ItemLists, Indices]:
        """The lists of these users as items of the `space`, and the fold of each."""
        if self.folds is None:
            return lists, np.zeros(len(lists), np.int32)
        folds, size = self.folds.of_users[self.folds.users.locate(users)], len(self.folds.items) + 1
        items = (self.folds.items.locate(lists.item_ids) % size)[lists.items]
        items += np.repeat(folds * size, lists.lengths)
        return replace(lists, items=items, item_ids=self.space.ids, disliked=None), folds

    def expected(self, placed: ItemLists, pools: Indices, weights: Floats | None = None) -> Doubles:
        """Each list's density, were its items drawn by popularity alone from its pool."""
        bands = self.bands[self.space.rows_of(placed.item_ids)]
        return self.baseline.expected(placed, bands, pools, weights)
