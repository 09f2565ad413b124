"""One stage of an experiment: candidates to re-rank, and what to score the slates against."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from recsys.base.progress import log
from recsys.data.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.metrics.accuracy import recall
from recsys.metrics.evaluate import with_options
from recsys.metrics.evaluation import average
from recsys.metrics.options import MetricOptions
from recsys.metrics.scoring import Reference, Showing
from recsys.rerank.gain.learned import LearnedGain, cross_fit
from recsys.rerank.mmr import MMR
from recsys.rerank.request import Request

TOP_K = MMR(diversity=0)


@dataclass(frozen=True, eq=False)
class Stage:
    plain: Request
    """As the model gave it."""
    request: Request
    """With the learned gain, if there is one."""
    reference: Reference
    gain: LearnedGain | None = None

    @classmethod
    def of(
        cls,
        request: Request,
        truth: ItemLists,
        other_spaces: Mapping[str, Embeddings],
        options: MetricOptions,
    ) -> Self:
        """The request's space must span the whole catalogue."""
        users, space = request.candidates.user_ids, request.space
        reference = Reference(
            users,
            request.k,
            len(space),
            truth,
            request.history,
            space,
            other_spaces,
            request.catalogue,
        )
        return cls(request, request, with_options(reference, options))

    def learn_gain(self) -> Self:
        """Fit the gain on this stage's held-out items; its own users get cross-fitted gains."""
        log.info("Learning the gain.")
        gain, request = cross_fit(self.plain, self.reference.held_out, self.reference.other_spaces)
        return replace(self, request=request, gain=gain)

    def with_gain(self, gain: LearnedGain | None) -> Self:
        """Apply a gain from an earlier stage, with this stage's own popularity and trends."""
        if gain is None:
            return self
        assert self.plain.history is not None
        gain = gain.refit(self.plain.history, self.reference.other_spaces)
        return replace(self, request=gain.apply(self.plain), gain=gain)

    @cached_property
    def base(self) -> ItemLists:
        """The top k by score, with no caps or pins."""
        return TOP_K.apply(replace(self.plain, rules=None))

    @property
    def ceiling(self) -> float:
        """The recall of all the candidates, which no re-ranking can pass."""
        return average(recall.compute(Showing(self.reference, self.plain.candidates)))

    def mean_densities(self) -> dict[str, float]:
        pools = self.request.pool_density
        return {"history": average(self.reference.history_density), "pool": average(pools)}
