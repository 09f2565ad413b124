"""What all re-rankers share: validated fields, and one call for all users."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from recsys.base.arrays import Doubles, Floats, Indices, Offsets, offsets_of
from recsys.base.blocks import map_blocks
from recsys.base.settings import Settings
from recsys.data.embedding_files import Vectors
from recsys.data.lists import ItemLists
from recsys.data.loading import Lists
from recsys.rerank.greedy import SCALES, Job, fill_slates
from recsys.rerank.request import Request
from recsys.rerank.rule import Rule

Share = Annotated[float, Field(ge=0, le=1)]
Scale = Literal["range", "zscore", "raw"]


@dataclass(frozen=True)
class Tunable:
    """Marks a field for the tuner, as in `Annotated[float, Tunable(0, 2)]`."""

    low: float
    high: float
    odds: bool = False
    """Search evenly in log(x / (1 − x)), which suits a weight between two terms."""


class Reranker(Settings):
    diversity: Annotated[Share, Tunable(0.005, 0.98, odds=True)] = 0.3
    """0 gives the top k by gain, and 1 ignores gain."""

    def rerank(
        self, candidates: Lists, embeddings: Vectors, k: int = 10, *, history: Lists | None = None
    ) -> ItemLists:
        """A slate of min(k, available) items for every user, with the model's scores.

        With `history`, what a user has seen is left out.
        """
        return self.apply(Request.prepare(candidates, embeddings, k, history))

    def apply(self, request: Request) -> ItemLists:
        chosen = self.choose(request)
        filled = chosen >= 0
        if filled.all():
            return request.candidates.gather(chosen.ravel(), np.arange(len(chosen) + 1) * request.k)
        return request.candidates.gather(chosen[filled], offsets_of(filled.sum(axis=1)))

    @abstractmethod
    def choose(self, request: Request) -> Offsets:
        """(users, k) entries of `request.candidates`; -1 fills up a short slate."""


class Greedy(Reranker):
    """A method that runs on the shared loop."""

    scale: Scale = "range"
    """How each user's scores are scaled: to [0, 1], to z-scores, or not at all."""

    rule: ClassVar[Rule]

    def choose(self, request: Request) -> Offsets:
        lists, k = request.candidates, request.k
        job = self.job(
            lists.offsets, lists.items, request.gains, request.rows, request.space.vectors, k
        )
        job = self.personalise(job, request)
        chosen = np.empty((len(lists), k), np.int64)
        task = partial(fill_slates, job, self.rule.compiled, chosen)
        map_blocks(task, len(lists), len(lists.items) * (1 + k // 4))
        return chosen

    def job(
        self,
        offsets: Offsets,
        items: Indices,
        gains: Floats,
        rows: Indices,
        vectors: Floats,
        k: int,
    ) -> Job:
        """The same settings for all users, and no rules."""
        nothing = np.empty(0, np.int32)
        return Job(
            *(offsets, items, gains, rows, vectors),
            scale=SCALES.index(self.scale),
            discount=self.discount(k),
            diversity=np.array([self.diversity]),
            settings=np.array([self.rule_settings()], np.float32),
            extra=np.empty(0),
            note_width=self.note_width(k, vectors.shape[1]),
            pins=np.empty((0, k), np.int32),
            group_offsets=np.empty(0, np.int64),
            groups=nothing,
            caps=nothing,
        )

    def personalise(self, job: Job, request: Request) -> Job:
        """Add what the method takes from the users' histories."""
        return job

    def discount(self, k: int) -> Doubles:
        """The worth of gain at each position."""
        return np.ones(k)

    def rule_settings(self) -> list[float]:
        """What the rule finds in `pool.settings`."""
        return []

    def note_width(self, k: int, dimensions: int) -> int:
        """The columns that the rule needs in `pool.notes`."""
        return 0
