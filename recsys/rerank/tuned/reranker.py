"""The tuned re-ranker as users see it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl
from numpy.typing import ArrayLike

from recsys.data.catalogue import Catalogue
from recsys.data.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.io.embedding_files import Vectors
from recsys.io.loading.lists import Lists
from recsys.io.tables.read import Source
from recsys.rerank.constraints.rules import Rules
from recsys.rerank.explanation import explanation
from recsys.rerank.gain.learned import LearnedGain
from recsys.rerank.method import Method
from recsys.rerank.tuned.serving import Server
from recsys.rerank.tuned.state import TunedState
from recsys.rerank.tuned.storage import TUNED_FILE as TUNED_FILE
from recsys.rerank.tuned.storage import load_state, save_state

_Moving: Any = object


class Tuned(_Moving):  # type: ignore[misc]
    """The re-ranker that `run` or `tune` chose, with its learned gain, prices and rules.

    Get one from `Tuned.load(folder)` or from a result's `tuned`. A slate does not depend on who
    else is in the batch. It can be pickled, and shared by threads.
    """

    _state: TunedState
    _server: Server

    def __init__(self, _state: TunedState, _server: Any = None, **changes: Any) -> None:
        state = replace(_state, **changes)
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
        scheduler: Any = None,
    ) -> ItemLists:
        """A slate for every list of candidates.

        `items` replaces the stored table of items, and `rules` add to the stored ones.
        `scheduler` is a Dask client, or a scheduler's address, to do the work on.
        """
        state = self._state
        batch = state.prepare(candidates, embeddings, k, history=history, items=items, rules=rules)
        return self.reranker.deliver(state.weigh(batch), scheduler)

    def rerank_one(
        self,
        candidates: ArrayLike,
        scores: ArrayLike | None,
        embeddings: Embeddings,
        history: ArrayLike = (),
        *,
        k: int | None = None,
        user: Any = "",
    ) -> list[Any]:
        """One slate, as item ids. It works in a forked worker too.

        `history` holds the user's liked items, oldest first. `user` brings that user's own pins
        and blocks. Each kind of warning is given once, and not for every request.
        """
        return self._server.serve(candidates, scores, embeddings, history, k, user)

    def explain(
        self,
        candidates: Lists,
        embeddings: Vectors,
        k: int | None = None,
        *,
        history: Lists | None = None,
        items: Source | Catalogue | None = None,
        rules: Rules | None = None,
    ) -> pl.DataFrame:
        """`rerank`'s slates as a table, with the reasons for each slot."""
        state = self._state
        batch = state.prepare(candidates, embeddings, k, history=history, items=items, rules=rules)
        return explanation(batch, self.reranker.deliver(weighed := state.weigh(batch)), weighed)

    def refit(
        self,
        candidates: Lists,
        embeddings: Vectors,
        *,
        history: Lists,
        items: Source | Catalogue | None = None,
        rules: Rules | None = None,
    ) -> "Tuned":
        """The same setting and gain model, with popularity, targets and prices from a newer log."""
        state = self._state
        batch = state.prepare(candidates, embeddings, history=history, items=items, rules=rules)
        return Tuned(state.refitted(batch))

    def __reduce__(self) -> tuple[Any, ...]:
        return Tuned, (self._state,)

    def __repr__(self) -> str:
        gain = "learned" if self.gain and self.gain.model else "scores"
        return f"Tuned({self.reranker!r}, k={self.k}, gain={gain})"

    @staticmethod
    def fit(*arguments: Any) -> "Tuned":
        return Tuned(TunedState.fit(*arguments))

    def __getattr__(self, name: str) -> Any:
        if name == "refitted":
            return lambda batch: Tuned(self._state.refitted(batch))
        return getattr(self._state, name)


dataclass(init=False, repr=False, eq=False)(Tuned)


def state_of(tuned: Tuned) -> TunedState:
    """For the package's own use."""
    return tuned._state
