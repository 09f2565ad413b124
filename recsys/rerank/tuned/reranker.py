"""A tuned re-ranker, with all that it needs to treat one user as it treats a batch."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from recsys.base.errors import InputError
from recsys.base.limits import check_candidates
from recsys.base.progress import log
from recsys.batches.executors import warn_once, with_warnings
from recsys.data.catalogue import Catalogue
from recsys.data.embeddings import Embeddings
from recsys.data.ids import Ids, as_series
from recsys.data.lists import ItemLists
from recsys.data.provenance import Provenance
from recsys.density.bias import Bias
from recsys.density.statistic import densities
from recsys.io.embedding_files import Vectors
from recsys.io.loading.joins import check_vectors
from recsys.io.loading.lists import Lists
from recsys.io.staging import finish_commit
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.constraints.rules import Rules
from recsys.rerank.explanation import explanation
from recsys.rerank.gain.learned import LearnedGain
from recsys.rerank.method import Method
from recsys.rerank.norms import ItemBonus, Norms

TUNED_FILE = "tuned.zip"
_LANDMARKS = 2_000
_TOO_MANY_TO_BE_NEW = 20


@dataclass(frozen=True, eq=False, repr=False)
class Tuned:
    """A method's setting with its learned gain, exposure prices, targets and rules."""

    reranker: Method
    k: int
    gain: LearnedGain | None
    rules: Rules | None
    catalogue: Catalogue | None
    """The columns that the method and the rules need."""
    bonus: ItemBonus | None
    norms: Norms
    provenance: Provenance
    landmarks: ItemLists
    """One list of much-recommended items, whose breadth gives the scale of any space."""
    landmark_breadth: float
    _norms_in: WeakKeyDictionary[Embeddings, Norms] = field(
        default_factory=WeakKeyDictionary, init=False
    )
    _warned: set[str] = field(default_factory=set, init=False)

    @classmethod
    def fit(cls, reranker: Method, gain: LearnedGain | None, batch: PreparedBatch) -> "Tuned":
        """`request` is a whole batch, with the gain applied."""
        counts, catalogue = batch.candidates.item_counts, None
        top = np.argsort(-counts, kind="stable")[: min(_LANDMARKS, np.count_nonzero(counts))]
        landmarks = one_list(batch.candidates.item_ids.values.gather(top))
        if columns := _columns(reranker, batch.rules):
            assert batch.catalogue is not None
            catalogue = Catalogue(batch.catalogue.ids, batch.catalogue.fields[["item", *columns]])
        return cls(
            reranker=reranker,
            k=batch.k,
            gain=gain,
            rules=batch.rules,
            catalogue=catalogue,
            bonus=reranker.item_bonus(batch),
            norms=batch.norms,
            provenance=batch.space.provenance,
            landmarks=landmarks,
            landmark_breadth=_breadth(landmarks, batch.space),
        )

    def rerank(
        self, candidates: Lists, embeddings: Vectors, k: int | None = None, **inputs: Any
    ) -> ItemLists:
        """Slates that do not depend on who else is in the batch. `inputs` are `prepare`'s."""
        scheduler = inputs.pop("scheduler", None)
        batch = self.weigh(self.prepare(candidates, embeddings, k, **inputs))
        return self.reranker.deliver(batch, scheduler)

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
        """One user's slate as item ids. `history` holds their liked items, oldest first.

        Each kind of warning is given once, and not for every request.
        """
        pool, past = one_list(candidates, scores, user), one_list(history, None, user)
        blank = self.prepare(_nobody(), embeddings, k)
        slate, warnings = with_warnings(partial(self._serve, pool, past), blank)
        warn_once(warnings, self._warned, "Later requests will not repeat this.")
        ids = slate.item_ids.values.to_list()
        return [ids[item] for item in slate.items]

    def _serve(self, pool: ItemLists, past: ItemLists, blank: PreparedBatch) -> ItemLists:
        check_candidates(count := len(pool.items))
        batch, space = self.weigh(blank.with_lists(pool, past)), blank.space
        if count and (batch.rows[:count] < 0).all():
            # A few items may all be new; many, with none of the history known, are misnamed.
            if count >= _TOO_MANY_TO_BE_NEW and (space.rows_of(past.item_ids) < 0).all():
                check_vectors(pool, "the candidates", space)
            log.warning("No candidate has a vector; one of them is %r.", pool.item_ids[0])
        return self.reranker.deliver(batch)

    def explain(
        self, candidates: Lists, embeddings: Vectors, k: int | None = None, **inputs: Any
    ) -> pl.DataFrame:
        """`rerank`'s slates as a table, with the reasons for each slot."""
        batch = self.prepare(candidates, embeddings, k, **inputs)
        return explanation(batch, self.reranker.deliver(weighed := self.weigh(batch)), weighed)

    def refit(self, candidates: Lists, embeddings: Vectors, **inputs: Any) -> "Tuned":
        """The same setting and gain model, with popularity, targets and prices from a new batch."""
        return self.refitted(self.prepare(candidates, embeddings, None, **inputs))

    def refitted(self, batch: PreparedBatch) -> "Tuned":
        if (history := batch.history) is None:
            raise InputError("a refit needs the whole log: give --events, or history=")
        bias, gain = self.recounted(history, batch.space)
        batch = replace(batch, bias=bias)
        return Tuned.fit(self.reranker, gain, gain.apply(batch) if gain else batch)

    def recounted(self, history: ItemLists, space: Embeddings) -> tuple[Bias, LearnedGain | None]:
        """What a refit takes from the log alone."""
        bias = Bias() if self.norms.bias == Bias() else Bias.fit(history, space)
        return bias, self.gain and self.gain.refit(history)

    def prepare(
        self,
        candidates: Lists,
        embeddings: Vectors,
        k: int | None = None,
        *,
        history: Lists | None = None,
        items: Any = None,
        rules: Rules | None = None,
        **options: Any,
    ) -> PreparedBatch:
        """`items` replace the stored table of items, and `rules` add to the stored ones."""
        rules = self.rules.merged(rules) if self.rules and rules else rules or self.rules
        batch = PreparedBatch.prepare(
            *(candidates, embeddings, self.k if k is None else k, history),
            items=self.catalogue if items is None else items,
            columns=self.reranker.columns(),
            rules=rules,
            **options,
        )
        self.provenance.require_same_recipe(batch.space.provenance)
        return batch

    def weigh(self, batch: PreparedBatch) -> PreparedBatch:
        """The request with the stored gain, prices and norms, the last rescaled to its space."""
        if (space := batch.space) not in self._norms_in:
            stretch = _breadth(self.landmarks, space) / self.landmark_breadth
            moved = abs(stretch - 1) > 1e-6
            self._norms_in[space] = self.norms.stretched(stretch) if moved else self.norms
        batch = replace(batch, known_norms=self._norms_in[space], known_bonus=self.bonus)
        return batch if self.gain is None else self.gain.apply(batch)

    def save(self, folder: str | Path) -> None:
        from recsys.rerank.tuned.storage import save_tuned

        save_tuned(self, Path(folder, TUNED_FILE))

    @staticmethod
    def load(folder: str | Path, method: str | type[Method] | None = None) -> "Tuned":
        """From a run folder. A stored file never runs code, so your own `method` must be named."""
        from recsys.rerank.tuned.storage import load_tuned

        finish_commit(Path(folder).expanduser())
        return load_tuned(Path(folder, TUNED_FILE).expanduser(), method)

    def __repr__(self) -> str:
        gain = "learned" if self.gain and self.gain.model else "scores"
        return f"Tuned({self.reranker!r}, k={self.k}, gain={gain})"


def one_list(items: ArrayLike, scores: ArrayLike | None = None, user: Any = "") -> ItemLists:
    """Ids are numbered as they come, because sorting them would take longer than re-ranking."""
    ids, users = as_series(items), Ids(pl.Series([user]))
    if ids.has_nulls():
        raise InputError(f"{ids.null_count():,} item ids are empty")
    numbers: dict[Any, int] = {}
    indices = np.array([numbers.setdefault(id_, len(numbers)) for id_ in ids.to_list()], np.int32)
    if not len(ids):
        return ItemLists.from_arrays(indices, users=users)
    distinct = ids if len(numbers) == len(ids) else ids.unique(maintain_order=True)
    return ItemLists.from_arrays(indices, scores, users=users, ids=Ids(distinct))


@cache
def _nobody() -> ItemLists:
    return one_list([])


def _columns(reranker: Method, rules: Rules | None) -> Sequence[str]:
    return list(dict.fromkeys([*reranker.columns(), *(rules.max_per if rules else ())]))


def _breadth(landmarks: ItemLists, space: Embeddings) -> float:
    breadth = 1 - float(densities(landmarks, space).density[0])
    return breadth if breadth > 0 else 1.0
