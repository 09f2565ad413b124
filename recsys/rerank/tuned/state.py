"""What tuning leaves behind: all that is needed to treat one list as a batch was treated."""

from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from recsys.base.errors import InputError
from recsys.data.ids import Ids
from recsys.data.items.blend import Blend
from recsys.data.items.catalogue import Catalogue
from recsys.data.items.embeddings import Embeddings
from recsys.data.items.provenance import Provenance
from recsys.data.lists import ItemLists
from recsys.data.log.stats import LogStats
from recsys.data.policy import ShowPolicy
from recsys.density.bias import Bias
from recsys.io.embedding_files import Vectors, load_embeddings
from recsys.io.loading.lists import Lists
from recsys.io.loading.options import EventOptions
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.constraints.rules import Rules
from recsys.rerank.gain.learned import LearnedGain
from recsys.rerank.method import Method
from recsys.rerank.norms import Norms
from recsys.rerank.terms.bonus import ItemBonus

_LANDMARKS = 2_000
_DEFAULT_READING = EventOptions()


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
    policy: ShowPolicy = field(default_factory=ShowPolicy)
    """Whether repeats are allowed; blocks are among the rules."""
    blend: Blend | None = None
    """The facets that are added to the vectors that it is given."""
    _norms_in: PerSpace = field(default_factory=PerSpace, init=False, repr=False)
    _blended: PerSpace = field(default_factory=PerSpace, init=False, repr=False)

    @classmethod
    def fit(
        cls,
        reranker: Method,
        gain: LearnedGain | None,
        batch: PreparedBatch,
        blend: Blend | None = None,
    ) -> "TunedState":
        """`batch` has the gain applied, and is in the blended space."""
        offered, catalogue = LogStats.of(batch.candidates.evenly(batch.sample_size)), None
        top = np.argsort(-offered.item_counts, kind="stable")
        landmarks = offered.item_ids.take(top[: min(_LANDMARKS, offered.items_in_use)])
        category = batch.catalogue.category if batch.catalogue and reranker.versatility else None
        columns = [*reranker.columns(), *(batch.rules.columns if batch.rules else ())]
        if columns := [*columns, *filter(None, [category])]:
            assert batch.catalogue is not None
            fields = batch.catalogue.fields[[*dict.fromkeys(["item", *columns])]]
            catalogue = Catalogue(batch.catalogue.ids, fields, category)
        return cls(
            reranker=reranker,
            k=batch.k,
            gain=gain,
            # What was shown belongs to one moment, so the rules are kept as a file keeps them.
            rules=batch.rules and Rules.from_stored(*batch.rules.to_stored()),
            catalogue=catalogue,
            bonus=reranker.item_bonus(batch),
            norms=batch.norms,
            provenance=batch.space.provenance,
            landmarks=landmarks,
            landmark_breadth=_breadth(landmarks, batch.space),
            policy=ShowPolicy(batch.policy.allow_repeats),
            blend=blend if blend and blend.facets else None,
        )

    @property
    def category(self) -> str | None:
        """The column that the versatility of items is counted in, if that has a weight."""
        return self.catalogue.category if self.catalogue else None

    @property
    def columns(self) -> list[str]:
        """Those of the items that the method needs."""
        return [*self.reranker.columns(), *filter(None, [self.category])]

    def refitted(self, batch: PreparedBatch) -> "TunedState":
        if (history := batch.history) is not None:
            bias, gain = self.recounted(history, batch.space)
        elif self.norms.population is None:  # It was tuned without events.
            bias, gain = Bias(), self.gain
        else:
            raise InputError("a refit needs the whole log: give --events, or history=")
        batch = replace(batch, bias=bias)
        return self.fit(self.reranker, gain, gain.apply(batch) if gain else batch, self.blend)

    def recounted(self, history: ItemLists, space: Embeddings) -> tuple[Bias, LearnedGain | None]:
        """What a refit takes from the log alone."""
        return self.norms.bias.refitted(history, space), self.gain and self.gain.refit(history)

    def space_for(
        self, embeddings: Vectors, reading: EventOptions = _DEFAULT_READING
    ) -> Embeddings:
        """The space that slates are diversified in: the vectors, with the stored facets."""
        space = given = load_embeddings(embeddings, reading)
        if given in self._blended:
            space = self._blended[given]
        elif self.blend is not None:
            facets = {name: _serial(facet) for name, facet in self.blend.facets.items()}
            if (space := replace(self.blend, facets=facets).onto(given)) is not given:
                self._check_leading(given)
                self._blended[given] = space
        self.provenance.require_same_recipe(space.provenance)
        return space

    def _check_leading(self, given: Embeddings) -> None:
        """In a blend the stored facets would hide that these vectors are of other items."""
        if len(self.landmarks) and (given.ids.locate(self.landmarks) < 0).all():
            raise InputError(
                "the embeddings have none of the items that the re-ranker was tuned on: their ids "
                f"look like {given.ids.values[:3].to_list()}, and those like "
                f"{self.landmarks.values[:3].to_list()}"
            )

    def prepare(
        self,
        candidates: Lists,
        embeddings: Vectors,
        k: int | None = None,
        *,
        history: Lists | None = None,
        items: Any = None,
        rules: Rules | None = None,
        reading: EventOptions = _DEFAULT_READING,
        stats: LogStats | None = None,
    ) -> PreparedBatch:
        """`items` replace the stored table of items, and `rules` add to the stored ones."""
        batch = PreparedBatch.prepare(
            *(candidates, self.space_for(embeddings, reading), self.k if k is None else k, history),
            items=self.catalogue if items is None else items,
            columns=self.columns,
            rules=self.rules.merged(rules) if self.rules and rules else rules or self.rules,
            reading=reading,
            policy=self.policy if reading.repeats == "auto" else None,
            stats=stats,
        )
        if self.category is None or items is None or batch.catalogue is None:
            return batch
        return replace(batch, catalogue=replace(batch.catalogue, category=self.category))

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
    total, n = space.vectors[rows[rows >= 0]].sum(axis=0, dtype=float), np.sum(rows >= 0)
    # In NumPy, since a first run would compile `semantic_density` for this alone.
    breadth = 1 - float((total @ total - n) / (n * (n - 1))) if n > 1 else 0.0
    return breadth if breadth > 1e-6 else 1.0


def _serial(facet: Embeddings) -> Embeddings:
    """So that it can be blended in a forked server."""
    facet = copy(facet)
    facet.ids = Ids(facet.ids.values, serial=True)
    return facet
