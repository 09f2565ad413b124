"""One stage of an experiment: candidates to re-rank, and what to score the slates against."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from recsys.data.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.density.statistic import densities
from recsys.metrics.accuracy import recall
from recsys.metrics.evaluation import average
from recsys.metrics.scoring import Reference, Showing
from recsys.rerank.mmr import MMR
from recsys.rerank.request import Request


@dataclass(frozen=True, eq=False)
class Stage:
    request: Request
    reference: Reference

    @classmethod
    def of(cls, request: Request, truth: ItemLists, other_spaces: Mapping[str, Embeddings]) -> Self:
        """The request's space must span the whole catalogue."""
        users, space = request.candidates.user_ids, request.space
        reference = Reference(
            users, request.k, len(space), truth, request.history, space, other_spaces
        )
        return cls(request, reference)

    @cached_property
    def base(self) -> ItemLists:
        """The top k by score."""
        return MMR(diversity=0).apply(self.request)

    @property
    def ceiling(self) -> float:
        """The recall of all the candidates, which no re-ranking can pass."""
        return average(recall.compute(Showing(self.reference, self.request.candidates)))

    def mean_densities(self) -> dict[str, float]:
        pools = densities(self.request.candidates, self.request.space).density
        return {"history": average(self.reference.history_density), "pool": average(pools)}
