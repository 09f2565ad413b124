"""What item-kNN and EASE share: a score sums the item's similarities to the history's items."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import Field

from recsys.base.arrays import Floats, Indices
from recsys.candidates.source import Scorer, Source, Training, Users
from recsys.data.lists import ItemLists


class Similarities(ABC):
    """S, between items. A list's score for item j is boosts[moment, j] · Σᵢ weightᵢ · Sᵢⱼ."""

    @abstractmethod
    def top(
        self, weights: ItemLists, boosts: Floats, moments: Indices, hidden: ItemLists, n: int
    ) -> ItemLists: ...

    @abstractmethod
    def sums(self, weights: ItemLists, lists: ItemLists) -> Floats:
        """For each entry, without the boost."""


class ItemToItem(Source):
    """These settings are applied to a fitted S, so trying them costs no new fit."""

    popularity: float = Field(default=0, ge=-0.5, le=1)
    """Scores are divided by the item's number of users, to this power."""
    recency: float = Field(default=0, ge=0, le=3)
    """A history's item weighs 1 / (1 + the number of later ones), to this power."""
    strength: float = Field(default=0, ge=0, le=3)
    """It also weighs log₂(1 + its weight / the median weight), to this power."""
    trend: float = Field(default=0, ge=0, le=3)
    """Scores are multiplied by the item's recent over all-time popularity, to this power."""
    half_life: float = Field(default=0.03, ge=0.001, le=1)
    """What is recent, as in `Trending`."""

    @classmethod
    def first_guess(cls, training: Training) -> Self:
        return cls() if training.timeline is None else cls(recency=0.4, trend=0.6)

    def moves(self, training: Training) -> list[dict[str, float]]:
        timed = (
            [{"trend": 0.4}, {"recency": 0.4}, {"half_life": 1 / 3}] if training.timeline else []
        )
        return [*timed, {"popularity": 0.15}, *([{"strength": 0.5}] if training.weighted else [])]

    @abstractmethod
    def similarities(self, training: Training) -> Similarities: ...

    def fit(self, training: Training, earlier: Scorer | None = None) -> Scorer:
        if not (isinstance(earlier, ItemScorer) and earlier.training is training):
            return ItemScorer(self, training, self.similarities(training), self._boosts(training))
        before = earlier.settings.model_dump()
        changed = {key for key, value in self.model_dump().items() if value != before[key]}
        if changed - set(ItemToItem.model_fields):
            earlier = replace(earlier, similarities=self.similarities(training))
        if changed & {"popularity", "trend", "half_life"}:
            earlier = replace(earlier, boosts=self._boosts(training))
        return replace(earlier, settings=self)

    def _boosts(self, training: Training) -> Floats:
        counts = np.maximum(training.history.item_counts, 1).astype(np.float32)
        boosts = counts[None] ** -self.popularity
        if training.timeline is None:
            return boosts
        return boosts * training.timeline.momentum(self.half_life) ** self.trend


@dataclass(frozen=True, eq=False)
class ItemScorer(Scorer):
    settings: ItemToItem
    training: Training
    similarities: Similarities
    boosts: Floats

    def top(self, users: Users, n: int) -> ItemLists:
        weights = self._weights(users)
        return self.similarities.top(weights, self.boosts, users.moments, users.hidden, n)

    def score(self, users: Users, lists: ItemLists) -> Floats:
        boosts = self.boosts[users.moments[lists.users], lists.items]
        return self.similarities.sums(self._weights(users), lists) * boosts

    def _weights(self, users: Users) -> ItemLists:
        return users.weights(self.settings.recency, self.settings.strength)
