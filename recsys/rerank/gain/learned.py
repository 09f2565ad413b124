"""The learned gain, and applying it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import Any

import numpy as np

from recsys.base.arrays import Floats, Offsets
from recsys.base.errors import InputError
from recsys.base.notices import Notice, Remark, notify
from recsys.data.ids import Ids
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.io.embedding_files import Vectors
from recsys.io.loading.lists import Lists
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.gain.features import Features, Usual, histories
from recsys.rerank.gain.item_stats import ItemStats
from recsys.rerank.gain.layout import Reach
from recsys.rerank.gain.model import Logistic

_STALE = Remark(
    "The log has grown since the gain's popularity and trends were counted. "
    "--refit, or refit(), counts them again."
)


@dataclass(frozen=True)
class ScoresLacking(Notice):
    column: str

    def __str__(self) -> str:
        return (
            f"The candidates lack {self.column}, which the gain was learned with. It does without "
            "any further scores, and may be less accurate than was reported."
        )


@dataclass(frozen=True, eq=False, repr=False)
class LearnedGain:
    """Each candidate's expected share of its user's NDCG, for any model's candidates.

    It is comparable between users, so a re-ranker diversifies most where that costs least. With no
    `model`, the data was too thin to beat the scores, and they stay the gain.
    """

    model: Logistic | None
    item_stats: ItemStats
    scale: float
    """Makes the gain of a usual user's best candidate 1."""
    note: str
    sources: tuple[str, ...] = ()
    """The candidates' further score columns that `model` reads."""
    plain: Logistic | None = None
    """The model for candidates that lack those columns."""
    reach: Reach = field(default_factory=Reach)
    hit_line: tuple[float, float] = (0.0, 0.0)
    """log(chance of a hit / gain) as a slope and an intercept on the history's log length."""
    usual: Usual | None = None
    """What a run measures the drift between its stages from. It is not stored."""

    @staticmethod
    def fit(
        candidates: Lists,
        embeddings: Vectors,
        *,
        history: Lists | None = None,
        truth: Lists,
        k: int = 10,
        **options: Any,
    ) -> "LearnedGain":
        """`truth` holds events that the model behind the candidates has not seen.

        Columns of the candidates named `score_<name>` are learned from too.
        """
        fit = resolve_name("recsys.rerank.gain.training:fit_gain")
        return fit(candidates, embeddings, history, truth, k, options)  # type: ignore[no-any-return]

    def refit(
        self, history: ItemLists, side_spaces: Mapping[str, Embeddings] | None = None
    ) -> "LearnedGain":
        """The same model, with the items' popularity, trends and co-occurrence from a newer log."""
        if self.model is None:
            return self
        sides = self.item_stats.side_spaces if side_spaces is None else side_spaces
        return replace(self, item_stats=ItemStats.fit(history, sides))

    def __repr__(self) -> str:
        return f"LearnedGain({self.note})"

    def warn_if_stale(self, events: int) -> None:
        if self.model is not None and events > 1.1 * self.item_stats.events > 0:
            notify(_STALE)

    def bind(
        self, ids: Ids, space: Embeddings, columns: Collection[str]
    ) -> tuple[Features, Callable[[Floats], Floats]]:
        """The features and the prediction from them, for candidates that have these columns."""
        model, sources = self.model, self.sources
        if lacking := [name for name in sources if name not in columns]:
            notify(ScoresLacking(lacking[0]))
            model, sources = self.plain, ()
        assert model is not None
        features = Features(ids, space, self.item_stats, self.reach, sources, model.names)
        return features, model.predictor(features.names, self.scale)

    def apply(self, batch: PreparedBatch, times: Offsets | None = None) -> PreparedBatch:
        """With `times`, each list sees the popularity and trends from before its own."""
        if self.model is None:
            return batch
        if batch.history is not None:
            self.warn_if_stale(len(batch.history.items))
        elif self.item_stats.events:
            raise InputError("this gain needs the users' histories: give --events or history=")
        ids = Features.ids_of(batch, self.item_stats)
        features, predict = self.bind(ids, batch.space, batch.candidates.columns)
        gains = np.empty(len(batch.candidates.items), np.float32)
        features.each_block(batch, lambda at, found: np.copyto(gains[at], predict(found)), times)
        return replace(self.with_chances(batch, gains), learned=gains)

    def with_chances(self, batch: PreparedBatch, gains: Floats) -> PreparedBatch:
        """With the chance of a hit in the candidates' column `chance`, if a value needs it."""
        if not getattr(batch.rules, "value", None):
            return batch
        lists = batch.candidates
        chances = gains * np.repeat(self.chance_per_gain(histories(batch).lengths), lists.lengths)
        return replace(
            batch, candidates=replace(lists, columns={**lists.columns, "chance": chances})
        )

    def chance_per_gain(self, lengths: Any) -> Any:
        """By the history's length, and 1 for a usual one.

        Busy users have more hits, and so each is a smaller share of their NDCG.
        """
        slope, intercept = self.hit_line
        return np.float32(np.exp(intercept + slope * np.log(np.maximum(lengths, 1))))
