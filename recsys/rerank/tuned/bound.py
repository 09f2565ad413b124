"""A tuned re-ranker bound to one space: every table that a request needs, made once."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from recsys.base.arrays import Doubles, Floats, Indices
from recsys.base.limits import check_k
from recsys.base.notices import collecting
from recsys.data.ids import Ids
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.constraints.rules import Rules
from recsys.rerank.engine.compiled import Greedy, Personaliser
from recsys.rerank.engine.plan import Plan
from recsys.rerank.gain.features import Features
from recsys.rerank.gain.geometry import describe_directions
from recsys.rerank.gain.layout import SCORE_PREFIX
from recsys.rerank.tuned.admission import Admission
from recsys.rerank.tuned.request import Codes, span
from recsys.rerank.tuned.state import TunedState

# Engines for so many slate lengths are kept, and scorers for so many sets of sources.
_KEPT = 16
_NO_FEATURES = np.empty((2, 0), np.float32)


class Engine(NamedTuple):
    plan: Plan
    personalise: Personaliser
    shares: Floats | None
    """Each item's shares of the categories, for a method that goes by the history's."""


class Scorer(NamedTuple):
    features: Features
    predict: Callable[[Floats], Floats]
    sources: list[str]
    """The caller's names for those that it reads, in its order."""
    reads_times: bool


class Bound:
    def __init__(self, state: TunedState, say: Callable[..., None], embeddings: Embeddings) -> None:
        """`say` takes notices."""
        self._say = say
        self.state, self.space = state, state.space_for(embeddings)
        self.gain = state.gain if state.gain and state.gain.model else None
        self.rules = state.rules or Rules()
        ids = Ids((self.gain.item_stats.ids if self.gain else self.space.ids).values, serial=True)
        sides = self.gain.item_stats.side_spaces.values() if self.gain else ()
        for table in (self.space, state.catalogue, state.bonus, *sides):
            ids = ids if table is None else ids.union(table.ids)
        ids = ids.union(self.rules.item_ids)
        # A last id that matches nothing stands for every new item.
        self.ids = Ids(
            pl.concat([ids.values, pl.Series([None], dtype=ids.values.dtype)], rechunk=True),
            serial=True,
        )
        self.codes, self.new_item = Codes(self.ids), len(ids)
        self.admission = Admission(state.policy, self.rules, self.ids)
        none = np.empty(0, np.int32)
        nobody = ItemLists(np.zeros(1, np.int64), none, None, Ids.count(0), self.ids)
        learned = np.empty(0, np.float32) if self.gain else None
        blank = PreparedBatch(
            nobody, self.space, state.k, None, state.catalogue, state.rules, learned
        )
        self.blank = state.with_norms(replace(blank, policy=self.admission.policy))
        self.rows = self.blank.rows
        self.needs_density = state.reranker.uses_norms()
        self.needs_pool_density = bool(getattr(state.reranker, "pool_slope", 0))
        self.unlabelled: frozenset[int] = frozenset()
        if self.rules.caps and state.catalogue is not None:
            lacking = np.flatnonzero(state.catalogue.ids.locate(self.ids)[:-1] < 0)
            self.unlabelled = frozenset(lacking.tolist())
        self.engine, self.scorer = lru_cache(_KEPT)(self._engine), lru_cache(_KEPT)(self._scorer)

    def _engine(self, k: int) -> Engine | None:
        """None for a method of a user's own, which runs as a batch of one."""
        check_k(k)
        self.rules.check(self.state.catalogue, int(k))
        method, blank, bonus = self.state.reranker, replace(self.blank, k=int(k)), self.state.bonus
        if not isinstance(method, Greedy):
            return None
        plan = method.plan(blank, bonus).plus(blank.priced(bonus.prices) if bonus else None)
        shares = plan.tables.vectors if method.columns() else None
        return Engine(plan, method.personaliser(blank), shares)

    def _scorer(self, *sources: str) -> Scorer | None:
        """For a request with these sources; None where the scores are the gain."""
        if self.gain is None:
            return None
        given = {SCORE_PREFIX + name.removeprefix(SCORE_PREFIX): name for name in sources}
        with collecting() as notices:
            features, predict = self.gain.bind(self.ids, self.space, given)
        self._say(*notices)
        timed = self.gain.model is not None and "had_lately" in self.gain.model.names
        return Scorer(features, predict, [given[name] for name in features.sources], timed)

    def density(self, items: Indices) -> Doubles:
        """(1, 3): the number of these items that have vectors, their density, and a free place."""
        found, none = np.zeros((1, 3)), (span(0), items[:0])
        describe_directions(
            *none, span(len(items)), items, self.rows, self.space.vectors, 0, _NO_FEATURES, found
        )
        return found

    def lack_vectors(self, codes: Collection[int]) -> bool:
        return not any(self.rows[min(code, self.new_item)] >= 0 for code in codes)
