"""What a candidate source is. A new one is a file in `sources/`, and its name in `registry.py` and
`options.py`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from recsys.base.arrays import Floats, Indices, Offsets, plain
from recsys.base.errors import InputError
from recsys.base.settings import Settings
from recsys.candidates.timeline import Timeline
from recsys.data.ids import Ids
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.data.policy import ShowPolicy


@dataclass(frozen=True, eq=False)
class Training:
    """All that a source may learn from."""

    history: ItemLists
    policy: ShowPolicy
    vectors: Embeddings | None = None
    """From the items' text, or the user's own; a row for each of the history's item ids."""
    staggered: bool = False
    """Whether each user was cut at a time of their own, so that the log holds their future."""
    seed: int = 0

    @cached_property
    def timeline(self) -> Timeline | None:
        times = self.history.times
        if times is None or not len(times) or not np.ptp(times):
            return None
        return Timeline.of(self.history, self.staggered)

    @cached_property
    def weighted(self) -> bool:
        """Whether some events weigh more than others."""
        return self.history.values is not None and bool(np.ptp(self.history.values))

    @cached_property
    def median_weight(self) -> float:
        return 1.0 if self.history.values is None else float(np.median(self.history.values))

    def users(self, ids: Ids) -> "Users":
        rows = self.history.key_ids.locate(ids).astype(np.int64)
        return Users(self, rows, self.history.for_keys(ids))


@dataclass(frozen=True, eq=False)
class Users:
    """Some users to make lists for."""

    training: Training
    rows: Offsets
    """Their places in the history, or -1."""
    own: ItemLists
    """Their histories."""

    @cached_property
    def hidden(self) -> ItemLists:
        hidden = self.training.policy.hidden(self.own, self.own)
        if hidden is None:
            hidden = self.own.where(np.zeros(len(self.own.items), np.bool_))
        return replace(hidden, disliked=None)

    @cached_property
    def moments(self) -> Indices:
        """Their rows in the timeline's tables."""
        timeline = self.training.timeline
        return (
            np.zeros(len(self.rows), np.int32) if timeline is None else timeline.moments[self.rows]
        )

    @cached_property
    def ages(self) -> Floats:
        return ages(self.own)

    def weights(self, recency: float, strength: float = 0) -> ItemLists:
        """The histories, valued at (1 + age)^−recency · log₂(1 + weight / median)^strength."""
        values = (1 + self.ages) ** -recency
        if strength and self.own.values is not None:
            values *= np.log2(1 + self.own.values / self.training.median_weight) ** strength
        return replace(self.own, values=values)


def ages(own: ItemLists) -> Floats:
    """For each entry, how many items the user had since. Items of one moment share the mean."""
    if own.times is None or not len(own.times):
        return np.zeros(len(own.items), np.float32)
    opens = (own.positions == 0) | np.append(True, np.diff(own.times) != 0)
    edges = np.append(np.flatnonzero(opens), len(opens))
    middles = ((edges[:-1] + edges[1:] - 1) / 2)[np.cumsum(opens) - 1]
    return plain(np.repeat(own.offsets[1:] - 1, own.lengths) - middles, np.float32)


class Scorer(ABC):
    """A source, fitted."""

    @abstractmethod
    def top(self, users: Users, n: int) -> ItemLists:
        """Each user's n best items that are not hidden, best first; fewer if it knows no more."""

    @abstractmethod
    def score(self, users: Users, lists: ItemLists) -> Floats:
        """For each entry of the users' lists. 0 and NaN both mean that it has no opinion."""

    def warm_start(self) -> "Scorer | None":
        """As much of it as helps a fit to a later log."""
        return None


class Source(Settings, ABC):
    """A way to find candidates, with its settings."""

    name: ClassVar[str]
    trials: ClassVar[int] = 24
    """The most settings to try."""
    scaled: ClassVar[tuple[str, ...]] = ()
    """The settings that a move multiplies; it adds to the others."""

    @classmethod
    def obstacle(cls, training: Training) -> str | None:
        """Why it cannot be used on this log, if it cannot."""
        return None

    @classmethod
    def first_guess(cls, training: Training) -> Self:
        return cls()

    def limit(self, training: Training) -> str | None:
        """What it leaves out in order to fit this log, if anything."""
        return None

    def cost(self, training: Training) -> float:
        """The multiplications that scoring all users takes, where the settings decide that."""
        return 0

    @abstractmethod
    def moves(self, training: Training) -> list[dict[str, float]]:
        """The steps that a search takes through the settings, forward or back."""

    def moved(self, move: dict[str, float], length: float, training: Training) -> Self | None:
        """None past a setting's range."""
        fields: dict[str, Any] = self.model_dump()
        for key, by in move.items():
            value = fields[key] * by**length if key in self.scaled else fields[key] + by * length
            whole = type(self).model_fields[key].annotation is int
            fields[key] = 8 * round(value / 8) if whole else float(f"{round(value, 6):.3g}")
        try:
            return type(self)(**fields)
        except InputError:
            return None

    @abstractmethod
    def fit(self, training: Training, earlier: Scorer | None = None) -> Scorer:
        """`earlier` is a fit of this kind of source to this log or an older one, to save work."""
