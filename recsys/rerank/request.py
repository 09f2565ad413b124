"""A batch of users made ready for re-ranking, once, however many re-rankers then try it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from recsys.base.arrays import Doubles, Floats, Indices
from recsys.base.limits import check_candidates, check_k
from recsys.data.embedding_files import Vectors, load_embeddings
from recsys.data.embeddings import Embeddings
from recsys.data.joins import check_join, check_vectors
from recsys.data.lists import ItemLists
from recsys.data.loading import Lists, load_history, load_ranked
from recsys.data.options import EventOptions
from recsys.density.shrinkage import Population
from recsys.density.statistic import Densities, densities

_DEFAULT_READING = EventOptions()


@dataclass(frozen=True, eq=False)
class Request:
    candidates: ItemLists
    """Without what each user has seen."""
    space: Embeddings
    k: int
    history: ItemLists | None = None
    known_population: Population | None = None

    @classmethod
    def prepare(
        cls,
        candidates: Lists,
        embeddings: Vectors,
        k: int,
        history: Lists | None = None,
        reading: EventOptions = _DEFAULT_READING,
        **fields: Any,
    ) -> Self:
        """Read and check users' inputs."""
        check_k(k)
        pool, space = load_ranked(candidates, reading), load_embeddings(embeddings, reading)
        check_candidates(pool.longest)
        check_vectors(pool, "the candidates", space)
        past = None if history is None else load_history(history, reading)
        check_join(pool, "the candidates", past, "the events", new_users=True)
        return cls(pool if past is None else pool.without(past), space, int(k), past, **fields)

    @cached_property
    def scores(self) -> Floats:
        """The model's or, for lists that have only an order, the NDCG discount of each rank."""
        if self.candidates.values is not None:
            return self.candidates.values
        return (1 / np.log2(self.candidates.positions + 2)).astype(np.float32)

    @property
    def gains(self) -> Floats:
        return self.scores

    @cached_property
    def rows(self) -> Indices:
        """The row in the space of each of the candidates' item ids, or -1."""
        return self.space.rows_of(self.candidates.item_ids)

    @cached_property
    def population(self) -> Population | None:
        """None when no history has a density."""
        if self.history is None or self.known_population is not None:
            return self.known_population
        return Population.fit(self.history, self.space, self._history_densities)

    @cached_property
    def targets(self) -> Doubles | None:
        """The density of each user's history, shrunk toward the population's."""
        if self.population is None:
            return None
        if self.history is None:
            return np.full(len(self.candidates), self.population.mean)
        shrunk = np.append(self.population.shrink(self._history_densities), self.population.mean)
        return shrunk[self.history.user_ids.locate(self.candidates.user_ids)]

    @cached_property
    def _history_densities(self) -> Densities:
        assert self.history is not None
        return densities(self.history, self.space)
