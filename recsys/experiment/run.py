"""The main job: from an interaction log to a tuned slate for every user."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from recsys.base.errors import InputError
from recsys.base.progress import log
from recsys.data.catalogue import Catalogue
from recsys.data.embedding_files import load_embeddings
from recsys.data.embeddings import Embeddings
from recsys.data.ids import Ids
from recsys.data.joins import check_vectors
from recsys.data.lists import ItemLists
from recsys.data.loading import load_events
from recsys.data.split import TEST, TRAIN, VALIDATION, Split, adopt_split, split_events
from recsys.embed.als import ALS
from recsys.embed.retrieval import recommend
from recsys.experiment.baseline import tune_als
from recsys.experiment.config import RunConfig, load_config
from recsys.experiment.folder import RunFolder
from recsys.experiment.result import Result
from recsys.experiment.stage import Stage
from recsys.experiment.tuning import search_spaces, tune_on
from recsys.rerank.request import Request


def run(config: str | Path | None = None, /, **settings: Any) -> Result:
    """Split, fit ALS, tune the re-rankers on validation, score the test part once, and refit.

    `settings` are the keys of `RunConfig`, and override the TOML file `config`. Inputs may be
    files or frames. Nothing is written unless `out` is given.
    """
    options = load_config(RunConfig, config, **settings)
    spaces, folder = search_spaces(options), RunFolder(options)
    split = split_inputs(options)
    everything = split.events.lists()
    counts = split.events.counts(everything)
    log.info("Read %s.", counts)
    log.info("Split by %s: %s.", split.protocol, split.reason)
    content = Content.load(options, everything)

    history, truth, _ = held_out(split, VALIDATION)
    later_history, later_truth, new_users = held_out(split, TEST)
    als, tried = tune_als(history, truth, options.k, options.als, options.als_trials, options.seed)
    model = Model(als, content, options)
    tuning = tune_on(model.stage(history, truth), spaces, options, folder.study(), folder.key)

    log.info("Refitting on train and validation.")
    facts = {
        "events": asdict(counts),
        "split": {"protocol": split.protocol, "reason": split.reason, "events": split.sizes()},
        "new_test_users": new_users,
        "als": {"settings": als.model_dump(), "tried": tried},
    }
    test = model.stage(later_history, later_truth)
    result = Result.score(tuning, test, catalogue=content.catalogue, facts=facts)

    log.info("Refitting on all events, for %s users.", f"{len(everything):,}")
    request, _ = model.request(everything, everything.user_ids)
    result = replace(result, recommendations=result.tuned.reranker.apply(request))
    folder.write(result)
    return result


def split_inputs(options: RunConfig) -> Split:
    if options.validation is not None and options.test is None:
        raise InputError("--validation needs --test as well")
    given = {TRAIN: options.events, VALIDATION: options.validation, TEST: options.test}
    sources = {part: source for part, source in given.items() if source is not None}
    events, tables = load_events(list(sources.values()), options)
    if options.test is None:
        return split_events(events, options.protocol, options.seed)
    parts = np.array(list(sources), np.int8)[tables]
    return adopt_split(events, parts, options.protocol, options.seed)


def held_out(split: Split, part: int) -> tuple[ItemLists, ItemLists, int]:
    """The history, the returning users' held-out items, and the number of new users left out."""
    history, truth = split.stage(part)
    returning = truth.among(history.user_ids.take(np.flatnonzero(history.lengths)))
    if not len(returning):
        name = "test" if part == TEST else "validation"
        raise InputError(
            f"no user has liked events both before and in the {name} part (protocol "
            f"{split.protocol}); the log needs users with several items each"
        )
    return history, returning, len(truth) - len(returning)


@dataclass(frozen=True, eq=False)
class Content:
    """What is known about the items apart from their events."""

    catalogue: Catalogue | None
    vectors: Embeddings | None

    @classmethod
    def load(cls, options: RunConfig, events: ItemLists) -> "Content":
        catalogue = None if options.items is None else Catalogue.load(options.items, (), options)
        vectors = None
        if options.embeddings is not None:
            vectors = load_embeddings(options.embeddings, options)
            check_vectors(events, "the events", vectors)
        return cls(catalogue, vectors)


@dataclass(frozen=True, eq=False)
class Model:
    """The recommender whose candidates are re-ranked. Each stage fits it anew."""

    als: ALS
    content: Content
    options: RunConfig

    def request(self, history: ItemLists, users: Ids) -> tuple[Request, dict[str, Embeddings]]:
        """The users' candidates, and the spaces that they are not re-ranked in."""
        options = self.options
        factors = self.als.fit(history, options.seed)
        pool = options.pool if options.pool >= options.k else 2 * options.k
        candidates = recommend(factors, history, users, pool)
        items = history.item_ids
        for source in (self.content.catalogue, self.content.vectors):
            items = items if source is None else items.union(source.ids)
        space, others = factors.embeddings.for_items(items), {}
        if self.content.vectors is not None:
            space, others = self.content.vectors.for_items(items), {"als": space}
        return Request(candidates, space, options.k, history), others

    def stage(self, history: ItemLists, truth: ItemLists) -> Stage:
        request, others = self.request(history, truth.user_ids)
        return Stage.of(request, truth, others)
