"""One stage of an experiment: candidates to re-rank, and what to score the slates against."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from recsys.base.arrays import Doubles
from recsys.base.progress import log
from recsys.data.lists import ItemLists
from recsys.experiment.pipeline.spaces import Spaces, gain_spaces
from recsys.metrics.accuracy import recall
from recsys.metrics.evaluation import Values, average
from recsys.metrics.options import MetricOptions
from recsys.metrics.running.evaluate import with_options
from recsys.metrics.scoring import Reference, ScoredSlates
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.gain.carrying import carry_over
from recsys.rerank.gain.learned import LearnedGain
from recsys.rerank.gain.training import cross_fit
from recsys.rerank.methods.mmr import MMR

TOP_K = MMR(diversity=0, value=0)


@dataclass(frozen=True, eq=False)
class Stage:
    plain: PreparedBatch
    """As the model gave it."""
    batch: PreparedBatch
    """With the learned gain, if there is one."""
    reference: Reference
    gain: LearnedGain | None = None
    spaces: Spaces | None = None
    rivals: Mapping[str, ItemLists] = field(default_factory=dict)
    """Other systems' slates, such as each candidate source's own."""
    weights: Doubles | None = None
    """In a sample, how many lists each stands for, over the mean."""

    @property
    def facets(self) -> list[str]:
        """Those of a blend; none where there is only one."""
        return list(self.spaces.weights) if self.spaces and self.spaces.blend.facets else []

    @classmethod
    def of(
        cls,
        batch: PreparedBatch,
        truth: ItemLists,
        spaces: Spaces | None,
        options: MetricOptions,
        rivals: Mapping[str, ItemLists] | None = None,
        judgements: pl.DataFrame | None = None,
    ) -> Self:
        """`truth` holds only hits, and the batch's space must span the whole catalogue."""
        users, space = batch.candidates.key_ids, batch.space
        reference = Reference(
            users,
            batch.k,
            len(space),
            truth,
            batch.history,
            space,
            spaces.others if spaces else {},
            batch.catalogue,
            requests=batch.candidates.requests,
            policy=batch.policy,
            judgements=judgements,
            known_stats=batch.stats,
        )
        return cls(batch, batch, with_options(reference, options), None, spaces, rivals or {})

    def learn_gain(self) -> Self:
        """Fit the gain on this stage's held-out items; its own users get cross-fitted gains."""
        log.info("Learning the gain.")
        gain, batch = cross_fit(
            self.plain, self.reference.held_out, gain_spaces(self.reference.other_spaces)
        )
        return replace(self, batch=batch, gain=gain)

    def with_gain(self, gain: LearnedGain | None) -> Self:
        """Apply a gain from an earlier stage, with this stage's own popularity and trends."""
        if gain is None:
            return self
        sides = gain_spaces(self.reference.other_spaces)
        gain, batch = carry_over(gain, self.plain, self.reference.held_out, sides)
        return replace(self, batch=batch, gain=gain)

    def informative(self, size: int) -> Self:
        """A sample: up to `size` lists with a hit among their candidates, and some others.

        No re-ranking changes the accuracy of the others, and on a sparse log they are most.
        """
        lists = self.plain.candidates
        if len(lists) <= size:
            return self
        hit = lists.count(lists.shared_with(self.reference.held_out)) > 0
        order, weights = np.random.default_rng(0).permutation(len(lists)), np.zeros(len(lists))
        for stratum, most in ((hit, size), (~hit, max(size - hit.sum(), -(-size // 5)))):
            taken = order[stratum[order]][:most]
            weights[taken] = stratum.sum() / max(len(taken), 1)
        rows = np.flatnonzero(weights)
        return replace(
            self,
            plain=self.plain.take(rows),
            batch=self.batch.take(rows),
            reference=self.reference.take(rows),
            weights=weights[rows] / weights[rows].mean(),
        )

    def weighted(self, values: Values) -> Values:
        """Each list's value times its weight, so that ratios of means are those of all lists."""
        if self.weights is None:
            return values
        return {name: own * self.weights if np.ndim(own) else own for name, own in values.items()}

    @cached_property
    def base(self) -> ItemLists:
        """The top k by score, with no caps or pins."""
        return TOP_K.apply(replace(self.plain, rules=None))

    @property
    def ceiling(self) -> float:
        """The recall of all the candidates, which no re-ranking can pass."""
        return average(recall.compute(ScoredSlates(self.reference, self.plain.candidates)))

    def mean_densities(self) -> dict[str, float]:
        pool = {"pool": average(self.batch.pool_density)}
        if self.reference.history is None:
            return pool
        return {"history": average(self.reference.history_density)} | pool
