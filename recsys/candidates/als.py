"""Implicit-feedback ALS (Hu, Koren and Volinsky, 2008). implicit enters only here."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from recsys.base.arrays import Floats, plain
from recsys.base.blocks import thread_count
from recsys.base.errors import InputError
from recsys.base.limits import MAX_DIMENSIONS
from recsys.base.settings import Settings
from recsys.data.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.data.provenance import Provenance, fingerprint


@dataclass(frozen=True, eq=False)
class Factors:
    """Rows follow the history's user and item ids; what has no liked event has a row of zeros."""

    users: Floats
    items: Floats
    embeddings: Embeddings


class ALS(Settings):
    factors: int = Field(64, ge=1, le=MAX_DIMENSIONS)
    regularization: float = Field(30.0, gt=0)
    alpha: float = Field(8.0, gt=0)
    """An event of the median weight has confidence 1 + alpha, against 1 for an unseen item."""
    iterations: int = Field(12, ge=1, le=1_000)

    def fit(self, history: ItemLists, seed: int = 0) -> Factors:
        from implicit.cpu.als import AlternatingLeastSquares

        if not len(history.items):
            raise InputError("there are no liked events to fit on; check --min-rating")
        confidence = replace(given := history.as_given(), values=self.confidence(given)).to_csr()
        confidence.sort_indices()
        # More than one BLAS thread slows implicit down, and changes the result's bits.
        with threadpool_limits(1, "blas"):
            model = AlternatingLeastSquares(
                self.factors,
                regularization=self.regularization,
                iterations=self.iterations,
                num_threads=thread_count(),
                random_state=seed,
            )
            model.fit(confidence, show_progress=False)
        users, items = plain(model.user_factors, np.float32), plain(model.item_factors, np.float32)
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
