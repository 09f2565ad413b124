"""Scoring a trial's setting on a stage's users, here or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from recsys.base.workers import open_workers
from recsys.experiment.stage import Stage
from recsys.metrics.blocks import Portable, measure_block, merged, portable, references_for
from recsys.metrics.evaluation import Values, measure
from recsys.metrics.scoring import Metric, Reference
from recsys.rerank.base import Method
from recsys.rerank.blocks import apply_block, bare, blocks_of, end_to_end
from recsys.rerank.norms import ItemBonus
from recsys.rerank.request import Request


@contextmanager
def open_scorer(
    stage: Stage, metrics: Sequence[Metric], scheduler: Any
) -> Iterator[Callable[[Method], Values]]:
    """Workers get the users once, and then only each trial's setting and prices."""
    request, reference = stage.request, stage.reference
    if scheduler is None:
        yield lambda reranker: measure(reranker.apply(request), reference, metrics)
        return
    with open_workers(scheduler) as workers:
        ranges = workers.ranges(len(request.candidates), len(request.candidates.items))
        references = references_for(reference, ranges, workers)
        blocks = list(zip(blocks_of(request, workers), references, strict=True))
        workers.share(*blocks)

        def score(reranker: Method) -> Values:
            task = partial(_score, reranker, reranker.item_bonus(request), portable(metrics))
            slates, values = zip(*workers.map(task, blocks), strict=True)
            return merged(values, end_to_end(slates, request.candidates), reference, metrics)

        yield score


def _score(
    reranker: Method, bonus: ItemBonus | None, metrics: Portable, block: tuple[Request, Reference]
) -> tuple[Any, Values]:
    slates = apply_block(reranker, bonus, block[0])
    return bare(slates), measure_block(slates, block[1], metrics)
