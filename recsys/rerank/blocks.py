"""Re-ranking a batch that is in memory on a cluster, in blocks of lists."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from recsys.base.arrays import Offsets, offsets_of
from recsys.batches.executors import Executor, open_executor
from recsys.data.lists import ItemLists
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.terms.bonus import ItemBonus


class Applies(Protocol):
    def item_bonus(self, batch: PreparedBatch) -> ItemBonus | None: ...
    def apply(self, batch: PreparedBatch, bonus: ItemBonus | None = None) -> ItemLists: ...


def apply_on(scheduler: Any, method: Applies, batch: PreparedBatch) -> ItemLists:
    with open_executor(scheduler) as executor:
        executor.share(bonus := method.item_bonus(batch))
        found = executor.map(partial(_places, method, bonus), blocks_of(batch, executor))
        lengths, places = map(np.concatenate, zip(*found, strict=True))
    entries = np.repeat(batch.candidates.offsets[:-1], lengths) + places
    return batch.candidates.gather(entries, offsets_of(lengths))


def blocks_of(batch: PreparedBatch, executor: Executor) -> Iterator[PreparedBatch]:
    """Some of the lists each, with their users' histories. What they share is sent at once."""
    lists, past = batch.candidates, batch.history
    executor.share(batch.space, batch.catalogue, batch.rules, batch.policy, lists.item_ids)
    if past is not None:
        executor.share(past.item_ids, past.unmerged, batch.stats)
    for rows in executor.ranges(len(lists), len(lists.items)):
        block = batch.take(np.arange(rows.start, rows.stop))
        own = None if past is None else past.among(block.candidates.user_ids)
        yield replace(block, history=own)


def _places(
    method: Applies, bonus: ItemBonus | None, block: PreparedBatch
) -> tuple[Offsets, Offsets]:
    """Each slate's length, and where its items stand among the candidates."""
    pools = block.candidates
    numbered = replace(pools, times=pools.positions.astype(np.int64))
    slates = method.apply(replace(block, candidates=numbered), bonus)
    assert slates.times is not None
    return slates.lengths, slates.times
