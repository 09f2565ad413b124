"""Re-ranking a batch that is in memory on a cluster, in blocks of users."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from recsys.base.arrays import Offsets, offsets_of
from recsys.batches.executors import Executor, open_executor
from recsys.data.lists import ItemLists
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.norms import ItemBonus

if TYPE_CHECKING:
    from recsys.rerank.method import Method


def apply_on(scheduler: Any, reranker: "Method", batch: PreparedBatch) -> ItemLists:
    with open_executor(scheduler) as workers:
        workers.share(bonus := reranker.item_bonus(batch))
        found = workers.map(partial(_apply, reranker, bonus), blocks_of(batch, workers))
        return end_to_end(list(found), batch.candidates)


def blocks_of(batch: PreparedBatch, workers: Executor) -> Iterator[PreparedBatch]:
    """Requests for some of the users each. What they have in common is shared at once."""
    lists, past = batch.candidates, batch.history
    workers.share(batch.space, batch.catalogue, batch.rules, lists.item_ids)
    workers.share(None if past is None else past.item_ids)
    for block in workers.ranges(len(lists), len(lists.items)):
        part = batch.take(np.arange(block.start, block.stop))
        yield replace(part, history=None if past is None else part.own_history, known_bonus=None)


def apply_block(reranker: "Method", bonus: ItemBonus | None, block: PreparedBatch) -> ItemLists:
    """`bonus` is that of the whole batch."""
    priced = replace(block, known_bonus=bonus)
    vars(priced).update(vars(block) | {"known_bonus": bonus})
    slates = reranker.apply(priced)
    # What was worked out for this setting serves the next one too.
    vars(block).update(vars(priced) | {"known_bonus": None})
    return slates


def bare(slates: ItemLists) -> tuple[Offsets, Any, Any]:
    """Lengths, items and scores, without the ids that the driver has already."""
    return slates.lengths, slates.items, slates.values


def end_to_end(blocks: Sequence[tuple[Offsets, Any, Any]], candidates: ItemLists) -> ItemLists:
    """The slates of all blocks, from their `bare` forms."""
    lengths, items, values = zip(*blocks, strict=True)
    return ItemLists(
        offsets_of(np.concatenate(lengths)),
        np.concatenate(items),
        None if candidates.values is None else np.concatenate(values),
        candidates.key_ids,
        candidates.item_ids,
        origins=candidates.origins,
    )


def _apply(
    reranker: "Method", bonus: ItemBonus | None, block: PreparedBatch
) -> tuple[Offsets, Any, Any]:
    return bare(apply_block(reranker, bonus, block))
