"""Scoring a trial's setting on a stage's lists."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from recsys.batches.executors import open_executor
from recsys.experiment.pipeline.stage import Stage
from recsys.metrics.evaluation import Values
from recsys.metrics.running.scores import BatchScores, Portable, Scores, portable
from recsys.metrics.scoring import Metric, Reference
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.blocks import blocks_of
from recsys.rerank.method import Method
from recsys.rerank.terms.bonus import ItemBonus


@contextmanager
def open_scorer(
    stage: Stage, metrics: Sequence[Metric], scheduler: Any
) -> Iterator[Callable[[Method], Values]]:
    """A cluster's workers get the lists once, and then only each trial's setting and prices."""
    batch, reference = stage.batch, stage.reference
    with open_executor(scheduler) as executor:
        blocks = [(batch, reference)]
        if not executor.is_local:
            executor.share(reference.propensities, *reference.other_spaces.values())
            blocks = [(block, _reference(reference, block)) for block in blocks_of(batch, executor)]
            executor.share(*blocks)
        named = metrics if executor.is_local else portable(metrics)

        def score(reranker: Method) -> Values:
            task = partial(_score, reranker, reranker.item_bonus(batch), named)
            scores = Scores([*executor.map(task, blocks)], {"": 0}, [batch.candidates.item_ids])
            return dict(scores.values(reference, metrics)[""])

        yield score


def _reference(whole: Reference, block: PreparedBatch) -> Reference:
    """With only the block's lists, but everyone's popularity."""
    lists = block.candidates
    return replace(
        whole,
        users=lists.key_ids,
        requests=lists.requests,
        truth=None if whole.truth is None else whole.truth.among(lists.key_ids),
        history=block.history,
        known_stats=None if whole.history is None else whole.stats,
    )


def _score(
    reranker: Method,
    bonus: ItemBonus | None,
    metrics: Portable,
    block: tuple[PreparedBatch, Reference],
) -> BatchScores:
    return BatchScores.of([reranker.apply(block[0], bonus)], block[1], metrics)
