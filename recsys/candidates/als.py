"""Implicit-feedback ALS (Hu, Koren and Volinsky, 2008)."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from recsys.base.arrays import Floats, plain
from recsys.base.errors import InputError
from recsys.base.limits import MAX_DIMENSIONS
from recsys.base.settings import Settings
from recsys.data.items.embeddings import Embeddings
from recsys.data.items.provenance import Provenance, fingerprint
from recsys.data.lists import ItemLists


@dataclass(frozen=True, eq=False)
class Factors:
    """Rows follow the history's user and item ids; what has no liked event has a row of zeros."""

    users: Floats
    items: Floats
    embeddings: Embeddings


class ALS(Settings):
    factors: int = Field(default=64, ge=1, le=MAX_DIMENSIONS)
    regularization: float = Field(default=30.0, gt=0)
    alpha: float = Field(default=8.0, gt=0)
    """An event of the median weight has confidence 1 + alpha, against 1 for an unseen item."""
    iterations: int = Field(default=12, ge=1, le=1_000)

    def fit(self, history: ItemLists, seed: int = 0, start: Factors | None = None) -> Factors:
        """`start` is an earlier fit to go on from, which takes half the iterations.

        Its items and its number of factors may differ. It must not have seen held-out events.
        """
        from recsys.candidates.whitened import WhitenedALS

        if not len(history.items):
            raise InputError("there are no liked events to fit on; check --min-rating")
        confidence = replace(given := history.as_given(), values=self.confidence(given)).to_csr()
        confidence.sort_indices()
        shape = len(history.item_ids), self.factors
        items = np.random.default_rng(seed).random(shape, np.float32) * np.float32(0.01)
        items[history.item_counts == 0] = 0
        users = np.zeros((len(history), self.factors), np.float32)
        # More than one BLAS thread is slower here, and changes the result's bits.
        with threadpool_limits(1, "blas"):
            if start is not None:
                _carry_over(start, history, items)
            model = WhitenedALS(
                self.factors,
                regularization=self.regularization,
                iterations=self.iterations if start is None else -(-self.iterations // 2),
            )
            model.user_factors, model.item_factors = users, items
            model.fit(confidence)
        provenance = Provenance(
            encoder="als",
            revision=f"{self} seed={seed}",
            corpus=fingerprint(confidence.indptr, confidence.indices, confidence.data),
        )
        return Factors(users, items, Embeddings(items, history.item_ids, provenance))

    def confidence(self, history: ItemLists) -> Floats:
        """1 + alpha · log₂(1 + weight / median), so that a few huge counts cannot dominate."""
        if history.values is None:
            return np.full(len(history.items), 1 + self.alpha, np.float32)
        relative = history.values / np.median(history.values)
        return plain(1 + self.alpha * np.log2(1 + relative), np.float32)


def _carry_over(start: Factors, history: ItemLists, items: Floats) -> None:
    """Write the earlier item factors into `items`: their main directions, if there are too many."""
    rows = start.embeddings.ids.locate(history.item_ids)
    known = start.items.take(rows, axis=0)
    known[rows < 0] = 0
    if known.shape[1] > items.shape[1]:
        known = known @ np.linalg.eigh(known.T @ known)[1][:, -items.shape[1] :]
    # The noise stays, since a direction that is exactly 0 would never grow.
    items[:, : known.shape[1]] += known
