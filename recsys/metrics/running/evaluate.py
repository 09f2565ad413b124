"""From users' inputs to an evaluation."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from recsys.base.arrays import Offsets
from recsys.base.errors import InputError
from recsys.base.limits import check_k
from recsys.base.progress import log
from recsys.batches.executors import open_executor
from recsys.batches.partition import should_stream
from recsys.data.catalogue import Catalogue, load_catalogue
from recsys.data.embeddings import Embeddings
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.io.embedding_files import Vectors, load_embeddings
from recsys.io.loading.joins import check_join, check_vectors
from recsys.io.loading.lists import Lists, load_histories, load_ranked, load_systems
from recsys.io.tables.read import Source
from recsys.metrics.evaluation import Evaluation
from recsys.metrics.options import EvaluateOptions, MetricOptions
from recsys.metrics.propensities import Propensities
from recsys.metrics.registry import available_metrics, find_metrics
from recsys.metrics.running.blocks import measure_on
from recsys.metrics.running.streaming import Streamed, Unmergeable
from recsys.metrics.scoring import Metric, Reference
from recsys.metrics.segments import segment_users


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
    catalogue = load_catalogue(items, [given.category] if given.category else [], given)

    def prepare(
        slates: Mapping[str, ItemLists], held_out: ItemLists | None, past: ItemLists | None
    ) -> tuple[Reference, list[Metric]]:
        size = _catalogue_size(slates, past, space, catalogue)
        with_users = [*slates.values(), *([] if held_out is None else [held_out])]
        users = reduce(Ids.union, (lists.key_ids for lists in with_users))
        reference = with_options(
            Reference(users, int(k), size, held_out, past, space, {}, catalogue), given
        )
        chosen = find_metrics(metrics or (), reference, given.metric)
        return reference, chosen or available_metrics(reference, given.metric)

    sources = systems.values() if isinstance(systems, Mapping) else systems
    if history is None:
        load_histories([history], given)  # Refuses the settings that need one.
    if should_stream([*sources, truth, history], given):
        try:
            with open_executor(given.scheduler) as workers:
                streamed = Streamed.read(systems, truth, history, given, workers)
                found, seen = streamed.score(*prepare(*streamed.outlines()))
            _warn_if_leaked(seen)
            return replace(found, segments=_segments(found.reference, given))
        except Unmergeable as error:
            log.warning("%s; reading everything into memory.", error)
    if isinstance(systems, Mapping):
        slates = {name: load_ranked(source, given) for name, source in systems.items()}
    else:
        slates = load_systems(systems, given)
    past, held_out = load_histories([history, truth], given)
    reference, chosen = prepare(slates, held_out, past)
    for name, lists in slates.items():
        check_join(lists, name, held_out, "the held-out events", new_users=False)
        check_join(lists, name, past, "the events", new_users=True)
    if past and held_out:
        _warn_if_leaked(held_out.shared_with(past).sum() / max(1, len(held_out.items)))
    return evaluation_of(slates, reference, given, chosen, given.scheduler)


def _catalogue_size(
    slates: Mapping[str, ItemLists],
    past: ItemLists | None,
    space: Embeddings | None,
    catalogue: Catalogue | None,
) -> int:
    for name, lists in slates.items():
        if space is not None:
            check_vectors(lists, name, space)
    every_item = [
        *(source.ids for source in (space, catalogue) if source is not None),
        *([] if past is None else [past.item_ids]),
        *(lists.ids_in_use for lists in slates.values()),
    ]
    return max(1, len(reduce(Ids.union, every_item)))


def _warn_if_leaked(share_of_truth_in_events: float) -> None:
    if share_of_truth_in_events > 0.9:
        log.warning("The events hold nearly all of the truth; give the training events only.")


def _segments(reference: Reference, options: MetricOptions) -> dict[str, dict[str, Offsets]]:
    return {by: segment_users(by, reference, options.users, options) for by in options.by}


def with_options(reference: Reference, options: MetricOptions) -> Reference:
    propensities = None
    if options.propensities is not None:
        propensities = Propensities.load(options.propensities, reference.history, options)
    return replace(reference, category=options.category, propensities=propensities)


def evaluation_of(
    slates: Mapping[str, ItemLists],
    reference: Reference,
    options: MetricOptions,
    metrics: Sequence[Metric] | None = None,
    scheduler: Any = None,
) -> Evaluation:
    metrics = metrics or available_metrics(reference, options.metric)
    found = Evaluation(reference, slates, metrics, _segments(reference, options))
    if scheduler is not None:
        with open_executor(scheduler) as workers:
            vars(found)["values"] = measure_on(workers, slates, reference, metrics)
    # Scored now, so that an error in a metric shows at the call that asked for it.
    _ = found.systems
    return found
