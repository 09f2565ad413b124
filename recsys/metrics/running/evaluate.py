"""From users' inputs to an evaluation."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

from recsys.base.errors import InputError
from recsys.base.limits import check_k
from recsys.base.progress import log
from recsys.batches.dataset import Batch, Dataset, InMemory
from recsys.batches.inputs import open_dataset
from recsys.data.ids import Ids
from recsys.data.items.catalogue import Catalogue
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.data.log.repeats import SAMPLE, policy_for
from recsys.data.policy import ShowPolicy
from recsys.data.requests import Requests, joined_ids
from recsys.io.embedding_files import Vectors, load_embeddings
from recsys.io.loading.catalogue import load_catalogue
from recsys.io.loading.joins import check_vectors
from recsys.io.loading.lists import Lists
from recsys.io.tables.read import Source
from recsys.metrics.evaluation import Evaluation
from recsys.metrics.options import EvaluateOptions, MetricOptions
from recsys.metrics.propensities import Propensities
from recsys.metrics.registry import available_metrics, find_metric, find_metrics
from recsys.metrics.running.scores import BatchScores, Portable, Scores, portable
from recsys.metrics.scoring import Metric, Reference


class _NeedsAllSlates(Exception):
    """A user's own metric is one number for the whole system."""


def evaluate(
    systems: Mapping[str, Lists] | Sequence[str],
    *,
    truth: Lists | None = None,
    history: Lists | None = None,
    embeddings: Vectors | None = None,
    k: int = 10,
    items: Source | Catalogue | None = None,
    metrics: Sequence[str | Metric] | None = None,
    **options: Any,
) -> Evaluation:
    """Score each system's slates at k, and compare them with `base` or else the first.

    Lists may be `ItemLists`, frames or files; large files are streamed. `systems` may also be a
    list of paths, named as the command names them. `options` are the fields of `EvaluateOptions`,
    and say how to read tables. By default every metric is computed that the inputs allow. The
    catalogue is every item of the history, the embeddings, `items` and the slates.
    """
    check_k(k)
    if isinstance(systems, list) and all(isinstance(path, str | os.PathLike) for path in systems):
        systems = list(map(str, systems))
    elif not isinstance(systems, Mapping):
        systems = {}
    if not systems:
        raise InputError('give the slates by name, as in evaluate({"mine": slates}, ...)')
    given = EvaluateOptions(**options)
    space = None if embeddings is None else load_embeddings(embeddings, given)
    named = None if given.category == "none" else given.category
    catalogue = load_catalogue(
        *(items, [*filter(None, [named, given.provider])], given),
        numbers=[*filter(None, [given.value])],
        find_category=given.category is None,
    )
    if catalogue is not None and given.category is None:
        named = catalogue.category
    given = given.model_copy(update={"category": named})

    def attempt(whole: bool) -> Evaluation:
        with open_dataset(given, systems, history, truth, whole=whole) as data:
            blank = _blank(data, truth is not None, int(k), space, catalogue, given)
            chosen = find_metrics(metrics or (), blank, given.metric)
            return _evaluate(data, blank, chosen or available_metrics(blank, given.metric), given)

    try:
        return attempt(whole=False)
    except _NeedsAllSlates as error:
        log.warning("%s; reading everything into memory.", error)
    return attempt(whole=True)


def evaluation_of(
    slates: Mapping[str, ItemLists],
    reference: Reference,
    options: MetricOptions,
    metrics: Sequence[Metric] | None = None,
) -> Evaluation:
    """Of one batch that has its reference already."""
    metrics = metrics or available_metrics(reference, options.metric)
    scores = Scores.of(slates, reference, metrics)
    return _segmented(Evaluation(reference, slates, metrics, scores), options)


def with_options(reference: Reference, options: MetricOptions) -> Reference:
    propensities = None
    if options.propensities is not None:
        stats = None if reference.history is None else reference.stats
        propensities = Propensities.load(options.propensities, stats, options)
    columns = options.model_dump(include={"category", "value", "provider"})
    return replace(reference, propensities=propensities, **columns)


def _blank(
    data: Dataset,
    has_truth: bool,
    k: int,
    space: Embeddings | None,
    catalogue: Catalogue | None,
    options: MetricOptions,
) -> Reference:
    """What the references of all batches share."""
    for name, stats in data.ranked_stats.items():
        if not stats.item_counts.any():
            raise InputError(f"the slates of {name!r} have no rows")
        if space is not None:
            check_vectors(stats, name, space)
    every_item = [
        *(source.ids for source in (space, catalogue) if source is not None),
        *([] if data.stats is None else [data.stats.item_ids]),
        *(stats.ids_in_use for stats in data.ranked_stats.values()),
    ]
    policy = ShowPolicy(allow_repeats=options.repeats == "allow")
    if has_truth and data.stats is not None:
        some = data.sample(SAMPLE)
        policy = policy_for(options.repeats, [*some.ranked.values()], some.history, some.truth, k)
    nothing = ItemLists.empty(Ids.count(0), Ids.count(0))
    blank = Reference(
        *(nothing.key_ids, k, max(1, len(reduce(Ids.union, every_item)))),
        truth=nothing if has_truth else None,
        history=None if data.stats is None else nothing,
        space=space,
        catalogue=catalogue,
        policy=policy,
        judgements=data.subtopics,
        known_stats=data.stats,
    )
    return with_options(blank, options)


def _evaluate(
    data: Dataset, blank: Reference, metrics: Sequence[Metric], options: MetricOptions
) -> Evaluation:
    data.executor.share(blank)
    here = isinstance(data, InMemory) and data.executor.is_local
    if data.scratch is not None:
        data.scratch.kept = True
    task = _Scorer(blank, metrics if here else portable(metrics), data.folder)
    scores, keyed = zip(*data.map(task if here else task.detached, "Scoring"), strict=True)
    slates = data.whole.ranked if isinstance(data, InMemory) else {}
    if here:
        (reference,) = keyed
    elif isinstance(data, InMemory):
        reference = task.reference(data.whole)
    else:
        requests = [each for _, each in keyed if each is not None]
        users = Ids(joined_ids([keys.values for keys, _ in keyed]))
        reference = replace(
            blank, users=users, requests=Requests.joined(requests) if requests else None
        )
    numbers = {name: at for at, name in enumerate(data.ranked_stats)}
    item_ids = [stats.item_ids for stats in data.ranked_stats.values()]
    found = Scores(scores, numbers, item_ids, [*slates.values()], scratch=data.scratch)
    return _segmented(Evaluation(reference, slates, metrics, found), options)


@dataclass(frozen=True, eq=False)
class _Scorer:
    blank: Reference
    metrics: Portable
    scratch: Path | None

    def reference(self, batch: Batch) -> Reference:
        """Every system is scored on the same lists: all that any of them, or the truth, has."""
        truth = batch.truth and self.blank.policy.hits(batch.truth, batch.history)
        keys, requests = batch.key_ids, batch.requests
        return replace(
            self.blank, users=keys, requests=requests, truth=truth, history=batch.history
        )

    def __call__(self, batch: Batch) -> tuple[BatchScores, Reference]:
        reference = self.reference(batch)
        return BatchScores.of([*batch.ranked.values()], reference, self.metrics), reference

    def detached(self, batch: Batch) -> tuple[BatchScores, tuple[Ids, Requests | None]]:
        """Without the batch's lists, and on disk if those were."""
        scores, reference = self(batch)
        if self.scratch is not None:
            for at, metric in enumerate(map(find_metric, self.metrics)):
                if metric.from_exposure is None and not scores[f"0-{at}"].ndim:
                    raise _NeedsAllSlates(
                        f"the metric {metric.name} is one number for all users, so it cannot be "
                        "streamed"
                    )
            scores = scores.stored(reference, self.scratch)
        return scores, (reference.users, reference.requests)


def _segmented(found: Evaluation, options: MetricOptions) -> Evaluation:
    return replace(
        found, segments={by: found.groups(by, options.users, options) for by in options.by}
    )
