"""The tuned re-ranker as users see it."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl
from numpy.typing import ArrayLike

from recsys.data.items.catalogue import Catalogue
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.data.options import Repeats
from recsys.io.embedding_files import Vectors
from recsys.io.loading.lists import Lists
from recsys.io.loading.options import EventOptions
from recsys.io.tables.read import Source
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.constraints.rules import Rules
from recsys.rerank.explanation import explanation
from recsys.rerank.gain.learned import LearnedGain
from recsys.rerank.method import Method
from recsys.rerank.tuned.serving import Server
from recsys.rerank.tuned.state import TunedState
from recsys.rerank.tuned.storage import load_state, save_state


class Tuned:
    """The re-ranker that `run` or `tune` chose, with its learned gain, prices and rules.

    Get one from `Tuned.load(folder)` or from a result's `tuned`. A slate does not depend on who
    else is in the batch. It can be pickled, and shared by threads.
    """

    def __init__(self, state: TunedState) -> None:
        self._state, self._server = state, Server(state)

    @staticmethod
    def load(folder: str | Path, method: str | type[Method] | None = None) -> "Tuned":
        """From a run folder. A stored file never runs code, so your own `method` must be named."""
        return Tuned(load_state(folder, method))

    def save(self, folder: str | Path) -> None:
        """Write `tuned.zip` into the folder."""
        save_state(self._state, folder)

    @property
    def reranker(self) -> Method:
        """The method, with its tuned setting."""
        return self._state.reranker

    @property
    def k(self) -> int:
        """The slate length that it was tuned for."""
        return self._state.k

    @property
    def gain(self) -> LearnedGain | None:
        """The learned gain, if one was asked for."""
        return self._state.gain

    @property
    def rules(self) -> Rules | None:
        """The business rules that it keeps."""
        return self._state.rules

    def rerank(
        self,
        candidates: Lists,
        embeddings: Vectors,
        k: int | None = None,
        *,
        history: Lists | None = None,
        items: Source | Catalogue | None = None,
        rules: Rules | None = None,
        shown: Lists | None = None,
        repeats: Repeats = "auto",
        scheduler: Any = None,
    ) -> ItemLists:
        """A slate for every list of candidates.

        `items` replaces the stored table of items, and `rules` add to the stored ones.
        `shown` holds earlier pages, or showings with their times. `repeats` is as it was tuned,
        unless it is "allow" or "exclude". `scheduler` is a Dask client, or its scheduler's address.
        """
        batch = self._prepare(candidates, embeddings, k, history, items, rules, shown, repeats)
        return self.reranker.deliver(self._state.weigh(batch), scheduler)

    def rerank_one(
        self,
        candidates: ArrayLike,
        scores: ArrayLike | None,
        embeddings: Embeddings,
        history: ArrayLike = (),
        *,
        k: int | None = None,
        user: Any = "",
        shown: ArrayLike | Mapping[Any, Any] | None = None,
        block: ArrayLike | None = None,
        sources: Mapping[str, ArrayLike] | None = None,
        times: ArrayLike | None = None,
        now: datetime | float | None = None,
    ) -> list[Any]:
        """One slate, as item ids: the one that `rerank` gives. It works in a forked worker too.

        candidates, scores: item ids, and your model's score for each; None if they are in order.
        embeddings: pass the same object each time, since tables are made once for it.
        history: the user's liked items, oldest first, and again each time that one was had.
        user: brings this user's own pins and blocks.
        shown: the items of earlier pages, which are left out and diversified against. Or
            {item: when it was shown}, which demotes the item until it recovers.
        block: items that this one request may not show.
        sources: further scores of the candidates by name, if it was tuned with such columns.
        times: when each item of `history` was had. They matter only where repeats are allowed.
        now: the moment that times in `shown` are measured from; by default, the clock's.

        Times are datetimes or Unix seconds. Each kind of warning is given only once.
        """
        return self._server.serve(
            candidates, scores, embeddings, history, k, user, sources, shown, block, times, now
        )

    def explain(
        self,
        candidates: Lists,
        embeddings: Vectors,
        k: int | None = None,
        *,
        history: Lists | None = None,
        items: Source | Catalogue | None = None,
        rules: Rules | None = None,
        shown: Lists | None = None,
        repeats: Repeats = "auto",
    ) -> pl.DataFrame:
        """`rerank`'s slates as a table, with the reasons for each slot."""
        batch = self._prepare(candidates, embeddings, k, history, items, rules, shown, repeats)
        weighed = self._state.weigh(batch)
        return explanation(batch, self.reranker.deliver(weighed), weighed)

    def refit(
        self,
        candidates: Lists,
        embeddings: Vectors,
        *,
        history: Lists | None = None,
        items: Source | Catalogue | None = None,
        rules: Rules | None = None,
    ) -> "Tuned":
        """The same setting and gain model, with popularity, targets and prices from a newer log."""
        batch = self._prepare(candidates, embeddings, None, history, items, rules, None, "auto")
        return Tuned(self._state.refitted(batch))

    def _prepare(
        self,
        candidates: Lists,
        embeddings: Vectors,
        k: int | None,
        history: Lists | None,
        items: Source | Catalogue | None,
        rules: Rules | None,
        shown: Lists | None,
        repeats: Repeats,
    ) -> PreparedBatch:
        if shown is not None:
            rules = (rules or Rules()).merged(Rules(shown=shown))
        reading = EventOptions(repeats=repeats)
        return self._state.prepare(
            candidates, embeddings, k, history=history, items=items, rules=rules, reading=reading
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Tuned, (self._state,)

    def __repr__(self) -> str:
        gain = "learned" if self.gain and self.gain.model else "scores"
        return f"Tuned({self.reranker!r}, k={self.k}, gain={gain})"


def state_of(tuned: Tuned) -> TunedState:
    """For the package's own use."""
    return tuned._state
