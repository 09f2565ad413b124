"""A user's own items, where repeats may be shown."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from recsys.base.arrays import Floats, plain
from recsys.candidates.source import Scorer, Source, Training, Users, ages
from recsys.data.lists import ItemLists


@dataclass(frozen=True, eq=False)
class OwnScorer(Scorer):
    settings: "OwnItems"

    def top(self, users: Users, n: int) -> ItemLists:
        lists = self._valued(users).without(users.hidden)
        assert lists.values is not None
        return lists.reordered(lists.order_by(-lists.values)).head(n)

    def score(self, users: Users, lists: ItemLists) -> Floats:
        return np.asarray(
            self._valued(users).to_csr()[lists.users, lists.items], np.float32
        ).ravel()

    def _valued(self, users: Users) -> ItemLists:
        own, settings = users.own, self.settings
        counts = plain(own.columns.get("count", np.ones(len(own.items))), np.float32)
        lists = ItemLists(
            own.offsets, own.items, counts, own.key_ids, own.item_ids, times=own.times
        )
        if (last := own.columns.get("last_time")) is not None:
            lists = replace(lists, times=last.astype(np.int64)).reordered(lists.order_by(last))
        assert lists.values is not None
        audience = users.training.history.item_counts[lists.items]
        values = (
            lists.values * (1 + ages(lists)) ** -settings.recency * audience**settings.popularity
        )
        return replace(lists, values=values.astype(np.float32), times=None)


class OwnItems(Source):
    """An item's score is how often the user had it, times the two factors below."""

    name = "own"

    recency: float = Field(default=0, ge=0, le=3)
    """1 / (1 + the number of other items had since), to this power."""
    popularity: float = Field(default=0, ge=0, le=1)
    """The item's number of users, to this power."""

    @classmethod
    def obstacle(cls, training: Training) -> str | None:
        return None if training.policy.allow_repeats else "it needs --repeats allow"

    def moves(self, training: Training) -> list[dict[str, float]]:
        return [*([{"recency": 0.3}] if training.timeline else []), {"popularity": 0.15}]

    def fit(self, training: Training, earlier: Scorer | None = None) -> Scorer:
        return OwnScorer(self)


# Recency only breaks ties.
MOST_FREQUENT = OwnItems(recency=1e-4)
