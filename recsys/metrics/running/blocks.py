"""Scoring lists that are in memory on a cluster, in blocks of users."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from recsys.batches.executors import Executor
from recsys.batches.spilled import Tally
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.metrics.evaluation import Values, measure
from recsys.metrics.registry import find_metric
from recsys.metrics.scoring import Metric, Reference

Portable = Sequence[str | Metric]


def measure_on(
    workers: Executor,
    slates: Mapping[str, ItemLists],
    reference: Reference,
    metrics: Sequence[Metric],
) -> dict[str, Values]:
    users, everyone = reference.users, np.arange(len(reference.users))
    distinct = list(dict.fromkeys(slates.values()))
    aligned = [lists.head(reference.k).for_keys(users) for lists in distinct]
    workers.share(*(lists.item_ids for lists in aligned))
    ranges = workers.ranges(len(users), len(users) * reference.k * len(distinct))
    references = references_for(reference, ranges, workers)
    blocks = (
        (part, [lists.take(everyone[block]) for lists in aligned])
        for part, block in zip(references, ranges, strict=True)
    )
    found = zip(*workers.map(partial(_measure, portable(metrics)), blocks), strict=True)
    values = {
        lists: merged(of_blocks, lists, reference, metrics)
        for lists, of_blocks in zip(distinct, found, strict=True)
    }
    return {name: values[lists] for name, lists in slates.items()}


def references_for(
    reference: Reference, ranges: Sequence[slice], workers: Executor
) -> Iterator[Reference]:
    """One for each range of the users, with only their lists, but everyone's popularity."""
    truth, past = reference.truth, reference.history
    tally = None if past is None else Tally.of(past)
    workers.share(
        *(reference.space, reference.catalogue, reference.propensities),
        *reference.other_spaces.values(),
        *(lists.item_ids for lists in (truth, past) if lists is not None),
        tally and tally.item_counts,
    )
    for block in ranges:
        rows, users = np.arange(block.start, block.stop), Ids(reference.users.values[block])
        held_out = None if truth is None else reference.held_out.take(rows)
        history = None if tally is None else tally.onto(reference.own_history.take(rows))
        yield replace(reference, users=users, truth=held_out, history=history)


def portable(metrics: Sequence[Metric]) -> Portable:
    """Built-in metrics travel by name, so that workers use their own compiled kernels."""
    return [one.name if one.compute.__module__.startswith("recsys.") else one for one in metrics]


def measure_block(slates: ItemLists, reference: Reference, metrics: Portable) -> Values:
    return measure(slates, reference, [find_metric(one) for one in metrics])


def merged(
    blocks: Sequence[Values], slates: ItemLists, reference: Reference, metrics: Sequence[Metric]
) -> Values:
    """Users' values end to end. A value for the whole system is found anew from all `slates`."""
    whole = [one for one in metrics if not np.ndim(blocks[0][one.name])]
    of_all = measure(slates, reference, whole)
    return {
        name: of_all[name] if name in of_all else np.concatenate([part[name] for part in blocks])
        for name in blocks[0]
    }


def _measure(metrics: Portable, block: tuple[Reference, list[ItemLists]]) -> list[Values]:
    return [measure_block(slates, block[0], metrics) for slates in block[1]]
