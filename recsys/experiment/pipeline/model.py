"""The recommender whose candidates a run re-ranks. Each stage fits it anew."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from recsys.base.arrays import offsets_of, plain
from recsys.base.errors import InputError
from recsys.base.memory import release_memory
from recsys.base.progress import log
from recsys.candidates.pool import Pool, filled, pool_weights
from recsys.candidates.registry import SOURCES
from recsys.candidates.search import search_sources
from recsys.candidates.source import Scorer, Training, Users
from recsys.candidates.sources.als import ALSScorer
from recsys.candidates.sources.own import MOST_FREQUENT
from recsys.candidates.text_share import mix_in_neighbours
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.data.policy import ShowPolicy
from recsys.experiment.choosing.record import Record
from recsys.experiment.config import RunConfig
from recsys.experiment.pipeline.content import Content
from recsys.experiment.pipeline.result import ready_slates
from recsys.experiment.pipeline.spaces import Spaces, gain_spaces
from recsys.experiment.pipeline.stage import Stage
from recsys.experiment.tuning.search import Tuning
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.constraints.rules import Rules
from recsys.rerank.gain.carrying import carry_to_all

_POOL, _SHALLOW_POOL, _MANY_USERS = 200, 100, 100_000
_BLOCK_ENTRIES = 2_000_000


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One stage's events."""

    history: ItemLists
    truth: ItemLists
    """Of the users who have a history."""
    new_users: int
    """How many others are left out."""
    staggered: bool
    """Whether each user was cut at a time of their own."""


@dataclass(frozen=True, eq=False)
class Recipe:
    """What validation decided, and as much of its fits as speeds up later ones."""

    options: RunConfig
    content: Content
    rules: Rules | None
    sources: dict[str, Any]
    """The base, each source's settings, the pool's size, and the pooled sources' weights."""
    facets: Mapping[str, float] | None
    starts: Mapping[str, Scorer | None]

    def fit(self, history: ItemLists, staggered: bool = False) -> "Model":
        """`history` must hold all that the starts have seen, so that nothing flows back in time."""
        return Model(self, history, _training(history, staggered, self.content, self.options), {})


@dataclass(frozen=True, eq=False)
class Model:
    recipe: Recipe
    history: ItemLists
    training: Training
    fitted: dict[str, Scorer]

    @classmethod
    def search(
        cls,
        data: HeldOut,
        options: RunConfig,
        content: Content,
        rules: Rules | None,
        record: Record,
    ) -> Self:
        """Tune every source on `data`, and fit the best settings to its history."""
        if options.text_share and content.vectors is None:
            raise InputError("--text-share needs --text or --embeddings")
        training = _training(data.history, data.staggered, content, options)
        fitted: dict[str, Scorer] = {}
        search = partial(search_sources, training, data.truth, options.k, options, fitted)
        found = record.once("sources", search)
        large = len(data.history) > _MANY_USERS
        scores = {name: row["validation_ndcg"] for name, row in found["rows"].items()}
        weights = pool_weights(scores, len(scores) if options.source else 2 if large else None)
        size = options.pool or (_SHALLOW_POOL if large or len(weights) == 1 else _POOL)
        found |= {"pool": size if size >= options.k else 2 * options.k, "pooled": weights}
        log.info("The base is %s; candidates come from %s.", found["base"], ", ".join(weights))
        return cls(Recipe(options, content, rules, found, None, {}), data.history, training, fitted)

    def carried_on(self) -> Recipe:
        """For the later stages."""
        starts = {name: self.scorer(name).warm_start() for name in {"als"} & set(self._rows)}
        return replace(self.recipe, facets=self.spaces.weights, starts=starts)

    def scorer(self, name: str) -> Scorer:
        if name not in self.fitted:
            source = SOURCES[name](**self._rows[name]["settings"])
            with threadpool_limits(1, "blas"):
                self.fitted[name] = source.fit(self.training, self.recipe.starts.get(name))
        return self.fitted[name]

    @cached_property
    def spaces(self) -> Spaces:
        options, als = self.recipe.options, None
        wanted = options.space == "als" or self.recipe.sources["base"] == "als"
        if wanted and "als" in self._rows and isinstance(scorer := self.scorer("als"), ALSScorer):
            als = scorer.factors.embeddings
        return Spaces.fit(
            self.recipe.content,
            self.history,
            options,
            als=als,
            weights=self.recipe.facets,
            seed=options.seed,
        )

    def pool(self) -> Pool:
        sources = self.recipe.sources
        scorers = {name: self.scorer(name) for name in sources["pooled"]}
        return Pool(scorers, sources["pooled"], sources["pool"], self.recipe.options.k)

    def candidates(self, ids: Ids, pool: Pool) -> ItemLists:
        release_memory()
        return _joined(self._candidate_blocks(ids, pool), ids)

    def _candidate_blocks(self, ids: Ids, pool: Pool) -> Iterator[ItemLists]:
        options, rules = self.recipe.options, self.recipe.rules
        catalogue, items = self.recipe.content.catalogue, self.training.history.item_ids
        wanted = rules.wanted_in_pool(catalogue, items, options.k) if rules and catalogue else []
        for users in self._blocks(ids, pool.size):
            lists = pool.gathered(users)
            for members, count in wanted:
                lists = pool.topped_up(users, lists, members, count)
            lists = pool.scored(users, lists)
            if options.text_share:
                lists = pool.with_columns(
                    users, mix_in_neighbours(lists, users, options.text_share, options.k)
                )
            yield lists

    def batch(self, ids: Ids, pool: Pool) -> PreparedBatch:
        recipe, spaces, candidates = self.recipe, self.spaces, self.candidates(ids, pool)
        blank = PreparedBatch(
            candidates,
            spaces.main,
            recipe.options.k,
            None,
            recipe.content.catalogue,
            recipe.rules,
            bias=spaces.bias,
            policy=self.training.policy,
        )
        return blank.with_lists(candidates, self.history)

    def rivals(self, ids: Ids, pool: Pool) -> dict[str, ItemLists]:
        """The top k of each source, and the users' most frequent items where those may be shown."""
        k = self.recipe.options.k
        scorers = {name: self.scorer(name) for name in self._rows if len(self._rows) > 1}
        if self.training.policy.allow_repeats:
            scorers["frequent"] = MOST_FREQUENT.fit(self.training)
        return {
            name: _joined(
                pool.slates[name]
                or (filled(scorer.top(users, k), users, k) for users in self._blocks(ids, 100)),
                ids,
            )
            for name, scorer in scorers.items()
        }

    def stage(self, truth: ItemLists, *, rivals: bool = False) -> Stage:
        batch = self.batch(truth.key_ids, pool := self.pool())
        others = self.rivals(truth.key_ids, pool) if rivals else {}
        return Stage.of(batch, truth, self.spaces, self.recipe.options, others)

    def ready(self, tuning: Tuning, record: Record) -> dict[str, ItemLists]:
        """Every user's slates."""
        batch = weighed = self.batch(self.history.key_ids, self.pool())
        self.fitted.clear()  # The sources are as large as the candidates.
        release_memory()
        if tuning.gain is not None:
            weighed = carry_to_all(tuning.gain, batch, gain_spaces(self.spaces.others))
        return ready_slates(batch, weighed, tuning, record)

    @property
    def _rows(self) -> dict[str, Any]:
        return dict(self.recipe.sources["rows"])

    def _blocks(self, ids: Ids, depth: int) -> Iterator[Users]:
        step = max(1, _BLOCK_ENTRIES // depth)
        with threadpool_limits(1, "blas"):
            for start in range(0, len(ids), step):
                yield self.training.users(ids.take(np.arange(start, min(start + step, len(ids)))))


def policy_of(options: RunConfig) -> ShowPolicy:
    """A run is about discovery, unless it is told otherwise."""
    return ShowPolicy(allow_repeats=options.repeats == "allow")


def _training(
    history: ItemLists, staggered: bool, content: Content, options: RunConfig
) -> Training:
    """Over the whole catalogue, since text can find items that have no events."""
    items = content.items(history.item_ids)
    disliked = history.disliked and replace(history.disliked, item_ids=items)
    widened = replace(history, item_ids=items, disliked=disliked)
    vectors = content.vectors and content.vectors.for_items(items)
    return Training(widened, policy_of(options), vectors, staggered, options.seed)


def _joined(blocks: Iterable[ItemLists], ids: Ids) -> ItemLists:
    """Each block is let go once it is copied, so that the lists are never in memory twice."""
    lengths, buffers = [], defaultdict[int, bytearray](bytearray)
    for block in blocks:
        assert block.values is not None
        lengths.append(block.lengths)
        for at, array in enumerate([block.items, block.values, *block.columns.values()]):
            buffers[at] += plain(array, np.float32 if at else np.int32).data
    values, *columns = (np.frombuffer(buffers[at], np.float32) for at in range(1, len(buffers)))
    offsets, items = offsets_of(np.concatenate(lengths)), np.frombuffer(buffers[0], np.int32)
    named = dict(zip(block.columns, columns, strict=True))
    return ItemLists(offsets, items, values, ids, block.item_ids, columns=named)
