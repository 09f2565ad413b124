"""Scoring a trial's setting on a stage's users, here or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from recsys.batches.executors import open_executor
from recsys.experiment.pipeline.stage import Stage
from recsys.metrics.evaluation import Values, measure
from recsys.metrics.running.blocks import Portable, measure_block, merged, portable, references_for
from recsys.metrics.scoring import Metric, Reference
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.blocks import apply_block, bare, blocks_of, end_to_end
from recsys.rerank.method import Method
from recsys.rerank.norms import ItemBonus


@contextmanager
def open_scorer(
    stage: Stage, metrics: Sequence[Metric], scheduler: Any
) -> Iterator[Callable[[Method], Values]]:
    """Workers get the users once, and then only each trial's setting and prices."""
    batch, reference = stage.batch, stage.reference
    if scheduler is None:
        yield lambda reranker: measure(reranker.apply(batch), reference, metrics)
        return
    with open_executor(scheduler) as workers:
        ranges = workers.ranges(len(batch.candidates), len(batch.candidates.items))
        references = references_for(reference, ranges, workers)
        blocks = list(zip(blocks_of(batch, workers), references, strict=True))
        workers.share(*blocks)

        def score(reranker: Method) -> Values:
            task = partial(_score, reranker, reranker.item_bonus(batch), portable(metrics))
            slates, values = zip(*workers.map(task, blocks), strict=True)
            return merged(values, end_to_end(slates, batch.candidates), reference, metrics)

        yield score


def _score(
    reranker: Method,
    bonus: ItemBonus | None,
    metrics: Portable,
    block: tuple[PreparedBatch, Reference],
) -> tuple[Any, Values]:
    slates = apply_block(reranker, bonus, block[0])
    return bare(slates), measure_block(slates, block[1], metrics)
