"""From users' inputs to an evaluation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from recsys.base.errors import InputError
from recsys.base.limits import check_k
from recsys.base.progress import log
from recsys.data.catalogue import Catalogue, load_catalogue
from recsys.data.embedding_files import Vectors, load_embeddings
from recsys.data.ids import Ids
from recsys.data.joins import check_join, check_vectors
from recsys.data.lists import ItemLists
from recsys.data.loading import Lists, load_histories, load_ranked
from recsys.data.tables.read import Source
from recsys.metrics.evaluation import Evaluation
from recsys.metrics.options import MetricOptions
from recsys.metrics.propensities import Propensities
from recsys.metrics.registry import available_metrics, find_metrics
from recsys.metrics.scoring import Metric, Reference
from recsys.metrics.segments import segment_users


def evaluate(
    systems: Mapping[str, Lists],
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

    Lists may be `ItemLists`, frames or files. `options` are the fields of `MetricOptions`, and say
    how to read tables. By default every metric is computed that the inputs allow. The catalogue is
    every item of the history, the embeddings, `items` and the slates.
    """
    check_k(k)
    if not isinstance(systems, Mapping) or not systems:
        raise InputError('give the slates by name, as in evaluate({"mine": slates}, ...)')
    given = MetricOptions(**options)
    slates = {name: load_ranked(source, given) for name, source in systems.items()}
    past, held_out = load_histories([history, truth], given)
    space = None if embeddings is None else load_embeddings(embeddings, given)
    catalogue = load_catalogue(items, [given.category] if given.category else [], given)
    for name, lists in slates.items():
        if space is not None:
            check_vectors(lists, name, space)
        check_join(lists, name, held_out, "the held-out events", new_users=False)
        check_join(lists, name, past, "the events", new_users=True)
    if past and held_out and held_out.shared_with(past).sum() > 0.9 * len(held_out.items):
        log.warning("The events hold nearly all of the truth; give the training events only.")
    with_users = [*slates.values(), *([] if held_out is None else [held_out])]
    users = reduce(Ids.union, (lists.user_ids for lists in with_users))
    every_item = [
        *(source.ids for source in (space, catalogue) if source is not None),
        *([] if past is None else [past.item_ids]),
        *(lists.item_ids.take(np.flatnonzero(lists.item_counts)) for lists in slates.values()),
    ]
    size = max(1, len(reduce(Ids.union, every_item)))
    reference = with_options(
        Reference(users, int(k), size, held_out, past, space, {}, catalogue), given
    )
    chosen = None if metrics is None else find_metrics(metrics, reference, given.metric)
    return evaluation_of(slates, reference, given, chosen)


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
) -> Evaluation:
    segments = {by: segment_users(by, reference, options.users, options) for by in options.by}
    found = Evaluation(
        reference, slates, metrics or available_metrics(reference, options.metric), segments
    )
    # Scored now, so that an error in a metric shows at the call that asked for it.
    _ = found.systems
    return found
