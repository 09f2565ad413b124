"""The items with most events lately."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from recsys.base.arrays import Floats, offsets_of
from recsys.candidates.source import Scorer, Source, Training, Users
from recsys.data.lists import ItemLists


@dataclass(frozen=True, eq=False)
class TrendScorer(Scorer):
    shares: Floats
    """A row for each moment of the timeline."""

    def top(self, users: Users, n: int) -> ItemLists:
        hidden = users.hidden
        # A share's bits above its item's number: NumPy sorts integers far faster than it ranks.
        keys = ~self.shares.view(np.int32).astype(np.int64) << 32 | np.arange(self.shares.shape[1])
        deepest = min(n + hidden.longest, keys.shape[1])
        ranking = np.sort(np.partition(keys, deepest - 1)[:, :deepest]).astype(np.int32)
        known = np.count_nonzero(self.shares, axis=1)[users.moments]
        offsets = offsets_of(np.minimum(n + hidden.lengths, known))
        lists = ItemLists(
            offsets, np.empty(offsets[-1], np.int32), None, hidden.key_ids, hidden.item_ids
        )
        items = ranking[users.moments[lists.users], lists.positions]
        best = replace(lists, items=items).without(hidden).head(n)
        return replace(best, values=self.score(users, best))

    def score(self, users: Users, lists: ItemLists) -> Floats:
        return self.shares[users.moments[lists.users], lists.items]


class Trending(Source):
    name = "trending"
    scaled = ("half_life",)

    half_life: float = Field(default=0.03, ge=0.001, le=1)
    """The share of the log's events over which an event's weight halves."""

    @classmethod
    def obstacle(cls, training: Training) -> str | None:
        return "it needs timestamps" if training.timeline is None else None

    def moves(self, training: Training) -> list[dict[str, float]]:
        return [{"half_life": 1 / 3}]

    def fit(self, training: Training, earlier: Scorer | None = None) -> Scorer:
        assert training.timeline is not None
        return TrendScorer(training.timeline.faded(self.half_life))
