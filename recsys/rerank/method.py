"""What all re-rankers share: validated fields, and one call for all users."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl

from recsys.base.arrays import Offsets, offsets_of
from recsys.base.progress import log
from recsys.base.settings import Settings, Share
from recsys.data.catalogue import Catalogue
from recsys.data.lists import ItemLists
from recsys.io.embedding_files import Vectors
from recsys.io.loading.lists import Lists
from recsys.io.tables.read import Source
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.blocks import apply_on
from recsys.rerank.constraints.rules import Rules
from recsys.rerank.explanation import explanation
from recsys.rerank.gain.learned import LearnedGain
from recsys.rerank.norms import ItemBonus


@dataclass(frozen=True)
class Tunable:
    """Marks a field for the tuner, as in `Annotated[float, Tunable(0, 2)]`."""

    low: float
    high: float
    curve: Literal["even", "square", "odds"] = "even"
    """Search evenly, finely near `low`, or evenly in log(x / (1 − x)), which suits a weight."""
    start: float | None = None
    """Where the search begins, if not at the field's default."""


class Method(Settings):
    diversity: Annotated[Share, Tunable(0.002, 0.98, "odds")] = 0.3
    """0 gives the top k by gain, and 1 ignores gain."""

    # Pydantic models iterate over their fields, so one re-ranker would pass for a list of several.
    __iter__ = None  # type: ignore[assignment]

    def rerank(
        self,
        candidates: Lists,
        embeddings: Vectors,
        k: int = 10,
        *,
        history: Lists | None = None,
        items: Source | Catalogue | None = None,
        rules: Rules | None = None,
        gain: LearnedGain | None = None,
        scheduler: Any = None,
    ) -> ItemLists:
        """A slate of min(k, available) items for every user, with the model's scores.

        What a user has in `history` is left out. `items` holds the columns that caps and
        categories name. Rules that cannot be met raise a warning; `explain` lists them.
        `scheduler` is a Dask client, or a scheduler's address, to do the work on.
        """
        batch = PreparedBatch.prepare(
            candidates, embeddings, k, history, items=items, columns=self.columns(), rules=rules
        )
        return self.deliver(batch if gain is None else gain.apply(batch), scheduler)

    def explain(
        self,
        candidates: Lists,
        embeddings: Vectors,
        k: int = 10,
        *,
        gain: LearnedGain | None = None,
        history: Lists | None = None,
        **inputs: Any,
    ) -> pl.DataFrame:
        """`rerank`'s slates as a table, with the reasons for each slot."""
        batch = PreparedBatch.prepare(
            candidates, embeddings, k, history, columns=self.columns(), **inputs
        )
        return explanation(
            batch,
            self.deliver(weighed := batch if gain is None else gain.apply(batch)),
            weighed,
        )

    def deliver(self, batch: PreparedBatch, scheduler: Any = None) -> ItemLists:
        """The slates, with a warning if some rule could not be met."""
        slates = self.apply(batch) if scheduler is None else apply_on(scheduler, self, batch)
        rules = batch.rules
        if rules and (unmet := rules.unmet(slates, batch.candidates.lengths, batch.k)):
            (row, problem), users = unmet[0], len(dict(unmet))
            log.warning(
                "Slates that miss a rule: %d. For user %r, %s. --explain, or explain(), lists all.",
                *(users, slates.key_ids[row], problem),
            )
        return slates

    def apply(self, batch: PreparedBatch) -> ItemLists:
        chosen = self.choose(batch)
        if chosen.min(initial=0) >= 0:
            return batch.candidates.gather(chosen.ravel(), np.arange(len(chosen) + 1) * batch.k)
        filled = chosen >= 0
        return batch.candidates.gather(chosen[filled], offsets_of(filled.sum(axis=1)))

    @abstractmethod
    def choose(self, batch: PreparedBatch) -> Offsets:
        """(users, k) entries of `request.candidates`; -1 fills up a short slate."""

    def columns(self) -> Sequence[str]:
        """The columns of the items table that the method needs."""
        return ()

    def item_bonus(self, batch: PreparedBatch) -> ItemBonus | None:
        """Terms for each item that depend on the whole batch, and so are stored when tuned."""
        return None
