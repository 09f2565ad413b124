"""Candidates from ALS."""

from dataclasses import dataclass, replace
from typing import Self

from pydantic import Field

from recsys.base.arrays import Floats
from recsys.base.limits import MAX_DIMENSIONS
from recsys.candidates.als import ALS, Factors
from recsys.candidates.products import best_products, products_at
from recsys.candidates.source import Scorer, Source, Training, Users
from recsys.data.lists import ItemLists

# Scoring every item for every user grows with the factors, and so does the memory of a run.
_LARGE_PRODUCT = 2e10


@dataclass(frozen=True, eq=False)
class ALSScorer(Scorer):
    factors: Factors

    def top(self, users: Users, n: int) -> ItemLists:
        return best_products(self._queries(users), self.factors.items, users.hidden, n)

    def score(self, users: Users, lists: ItemLists) -> Floats:
        return products_at(self._queries(users), self.factors.items, lists)

    def warm_start(self) -> Scorer:
        return ALSScorer(replace(self.factors, users=self.factors.users[:0].copy()))

    def _queries(self, users: Users) -> Floats:
        """Of a user who shares no liked item with anyone, ALS knows nothing."""
        queries, audience = self.factors.users[users.rows], users.training.history.item_counts
        queries[users.own.count(audience[users.own.items] > 1) == 0] = 0
        return queries


class ALSSource(Source):
    """The settings are those of `ALS`."""

    name = "als"
    scaled = ("factors", "regularization", "alpha")

    factors: int = Field(default=64, ge=1, le=MAX_DIMENSIONS)
    regularization: float = Field(default=30.0, gt=0)
    alpha: float = Field(default=8.0, gt=0)
    iterations: int = Field(default=8, ge=1, le=1_000)

    def cost(self, training: Training) -> float:
        return len(training.history) * len(training.history.item_ids) * self.factors

    def moves(self, training: Training) -> list[dict[str, float]]:
        # Confidence and regularisation trade against each other, so one move scales both.
        return [
            {"factors": 2.0},
            {"regularization": 3.0},
            {"alpha": 1 / 3, "regularization": 1 / 3},
            {"alpha": 2.0},
        ]

    def moved(self, move: dict[str, float], length: float, training: Training) -> Self | None:
        large = len(training.history) * len(training.history.item_ids) > _LARGE_PRODUCT
        step, searched = super().moved(move, length, training), range(16, 129 if large else 257)
        return None if step and "factors" in move and step.factors not in searched else step

    def fit(self, training: Training, earlier: Scorer | None = None) -> Scorer:
        start = earlier.factors if isinstance(earlier, ALSScorer) else None
        return ALSScorer(ALS(**self.model_dump()).fit(training.history, training.seed, start))
