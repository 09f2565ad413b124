"""The items nearest in meaning to a user's history. They need no events of their own."""

from dataclasses import dataclass

from pydantic import Field

from recsys.base.arrays import Floats, plain
from recsys.candidates.products import best_products, products_at
from recsys.candidates.source import Scorer, Source, Training, Users
from recsys.data.lists import ItemLists

# Vectors of one length cannot be skipped, so every user meets every item.
_MOST_PRODUCTS = 2e12


@dataclass(frozen=True, eq=False)
class TextScorer(Scorer):
    vectors: Floats
    recency: float

    def top(self, users: Users, n: int) -> ItemLists:
        return best_products(self._centroids(users), self.vectors, users.hidden, n)

    def score(self, users: Users, lists: ItemLists) -> Floats:
        return products_at(self._centroids(users), self.vectors, lists)

    def _centroids(self, users: Users) -> Floats:
        return plain(users.weights(self.recency).to_csr() @ self.vectors, self.vectors.dtype)


class TextNeighbours(Source):
    name = "text"
    trials = 4

    recency: float = Field(default=0, ge=0, le=3)
    """A history's item weighs 1 / (1 + the number of later ones), to this power."""

    @classmethod
    def obstacle(cls, training: Training) -> str | None:
        if training.vectors is None:
            return "it needs --text or --embeddings"
        large = len(training.history) * training.vectors.vectors.size > _MOST_PRODUCTS
        return "it is too slow for so many users and items" if large else None

    def moves(self, training: Training) -> list[dict[str, float]]:
        return [{"recency": 1.0}] if training.timeline else []

    def fit(self, training: Training, earlier: Scorer | None = None) -> Scorer:
        assert training.vectors is not None
        return TextScorer(training.vectors.vectors, self.recency)
