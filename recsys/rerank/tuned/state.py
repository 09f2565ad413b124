"""What tuning leaves behind: all that is needed to treat one list as a batch was treated."""

from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from recsys.base.errors import InputError
from recsys.data.catalogue import Catalogue
from recsys.data.embeddings import Embeddings
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.data.provenance import Provenance
from recsys.data.stats import LogStats
from recsys.density.bias import Bias
from recsys.density.statistic import semantic_density
from recsys.io.embedding_files import Vectors
from recsys.io.loading.lists import Lists
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.constraints.rules import Rules
from recsys.rerank.gain.learned import LearnedGain
from recsys.rerank.method import Method
from recsys.rerank.norms import Norms
from recsys.rerank.terms.bonus import ItemBonus

_LANDMARKS = 2_000


class PerSpace(WeakKeyDictionary[Embeddings, Any]):
    """What is worked out once for each space. It goes with the space, and is not pickled."""

    def __reduce__(self) -> tuple[Any, ...]:
        return PerSpace, ()


@dataclass(frozen=True, eq=False)
class TunedState:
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
    landmarks: Ids
    """Much-recommended items, whose breadth gives the scale of any space."""
    landmark_breadth: float
    _norms_in: PerSpace = field(default_factory=PerSpace, init=False, repr=False)

    @classmethod
    def fit(cls, reranker: Method, gain: LearnedGain | None, batch: PreparedBatch) -> "TunedState":
        """`batch` has the gain applied."""
        offered, catalogue = LogStats.of(batch.candidates), None
        top = np.argsort(-offered.item_counts, kind="stable")
        landmarks = offered.item_ids.take(top[: min(_LANDMARKS, offered.items_in_use)])
        if columns := [*reranker.columns(), *(batch.rules.columns if batch.rules else ())]:
            assert batch.catalogue is not None
            fields = batch.catalogue.fields[[*dict.fromkeys(["item", *columns])]]
            catalogue = Catalogue(batch.catalogue.ids, fields)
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

    def refitted(self, batch: PreparedBatch) -> "TunedState":
        if (history := batch.history) is None:
            raise InputError("a refit needs the whole log: give --events, or history=")
        bias, gain = self.recounted(history, batch.space)
        batch = replace(batch, bias=bias)
        return self.fit(self.reranker, gain, gain.apply(batch) if gain else batch)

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

    def with_norms(self, batch: PreparedBatch) -> PreparedBatch:
        """The batch with the stored prices and norms, the last rescaled to its space."""
        if (space := batch.space) not in self._norms_in:
            stretch = _breadth(self.landmarks, space) / self.landmark_breadth
            moved = abs(stretch - 1) > 1e-6
            self._norms_in[space] = self.norms.stretched(stretch) if moved else self.norms
        return replace(batch, known_norms=self._norms_in[space], known_bonus=self.bonus)

    def weigh(self, batch: PreparedBatch) -> PreparedBatch:
        """The batch with the stored gain too."""
        batch = self.with_norms(batch)
        return batch if self.gain is None else self.gain.apply(batch)


def _breadth(landmarks: Ids, space: Embeddings) -> float:
    rows = space.rows_of(landmarks)
    breadth = 1 - semantic_density(space.vectors[rows[rows >= 0]])
    return breadth if breadth > 0 else 1.0
