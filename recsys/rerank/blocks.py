"""Re-ranking a batch that is in memory on a cluster, in blocks of users."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from recsys.base.arrays import Offsets, offsets_of
from recsys.base.workers import Workers, open_workers
from recsys.data.lists import ItemLists
from recsys.rerank.norms import ItemBonus
from recsys.rerank.request import Request

if TYPE_CHECKING:
    from recsys.rerank.base import Method


def apply_on(scheduler: Any, reranker: "Method", request: Request) -> ItemLists:
    with open_workers(scheduler) as workers:
        workers.share(bonus := reranker.item_bonus(request))
        found = workers.map(partial(_apply, reranker, bonus), blocks_of(request, workers))
        return end_to_end(list(found), request.candidates)


def blocks_of(request: Request, workers: Workers) -> Iterator[Request]:
    """Requests for some of the users each. What they have in common is shared at once."""
    lists, past = request.candidates, request.history
    workers.share(request.space, request.catalogue, request.rules, lists.item_ids)
    workers.share(None if past is None else past.item_ids)
    for block in workers.ranges(len(lists), len(lists.items)):
        part = request.take(np.arange(block.start, block.stop))
        yield replace(part, history=None if past is None else part.own_history, known_bonus=None)


def apply_block(reranker: "Method", bonus: ItemBonus | None, block: Request) -> ItemLists:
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
        candidates.user_ids,
        candidates.item_ids,
        origins=candidates.origins,
    )


def _apply(reranker: "Method", bonus: ItemBonus | None, block: Request) -> tuple[Offsets, Any, Any]:
    return bare(apply_block(reranker, bonus, block))
