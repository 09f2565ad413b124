"""Fitting the learned gain on held-out events, and applying it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from recsys.base.arrays import Doubles, Floats, Indices, Mask
from recsys.base.notices import Remark, notify
from recsys.data.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.data.ranks import discounts, ideal_dcg
from recsys.io.embedding_files import Vectors
from recsys.io.loading.joins import check_join
from recsys.io.loading.lists import Lists, load_histories
from recsys.io.loading.options import EventOptions
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.gain.features import Columns, Features
from recsys.rerank.gain.item_stats import ItemStats
from recsys.rerank.gain.model import CONTEXT, Logistic

_FOLDS = 4
# The gain must beat the scores, and its one-sided 90% bound must not be far below them.
_Z, _TOLERATED_LOSS = 1.28, 0.01
_LEAST_HITS, _LEAST_USERS = 100, 40
_MOST_MISSES, _MOST_HITS = 80_000, 40_000
_STALE = Remark(
    "The log has grown since the gain's popularity and trends were counted. "
    "--refit, or refit(), counts them again."
)


@dataclass(frozen=True, eq=False)
class LearnedGain:
    """Each candidate's expected share of its user's NDCG, for any model's candidates.

    It is comparable between users, so a re-ranker diversifies most where that costs least. With no
    `model`, the data was too thin to beat the scores, and they stay the gain.
    """

    model: Logistic | None
    item_stats: ItemStats
    scale: float
    """Makes the gain of a usual user's best candidate 1."""
    note: str

    @staticmethod
    def fit(
        candidates: Lists,
        embeddings: Vectors,
        *,
        history: Lists,
        truth: Lists,
        k: int = 10,
        **options: Any,
    ) -> "LearnedGain":
        """`truth` holds events that the model behind the candidates has not seen."""
        reading = EventOptions(**options)
        past, held_out = load_histories([history, truth], reading)
        assert held_out is not None
        batch = PreparedBatch.prepare(candidates, embeddings, k, past, reading=reading)
        check_join(batch.candidates, "the candidates", held_out, "the truth", new_users=False)
        judged = held_out.for_keys(batch.candidates.key_ids).lengths > 0
        gain, _ = cross_fit(batch.take(np.flatnonzero(judged)), held_out, {})
        return gain

    def refit(
        self, history: ItemLists, side_spaces: Mapping[str, Embeddings] | None = None
    ) -> "LearnedGain":
        """The same model, with the items' popularity, trends and companions from a newer log."""
        if self.model is None:
            return self
        sides = self.item_stats.side_spaces if side_spaces is None else side_spaces
        return replace(self, item_stats=ItemStats.fit(history, sides))

    def warn_if_stale(self, events: int) -> None:
        if self.model is not None and events > 1.1 * self.item_stats.events:
            notify(_STALE)

    def apply(self, batch: PreparedBatch) -> PreparedBatch:
        if (model := self.model) is None:
            return batch
        if batch.history is not None:
            self.warn_if_stale(len(batch.history.items))
        features = Features(batch, self.item_stats)
        chances = np.concatenate(features.each_block(lambda _, found: model.predict(found)))
        return replace(batch, learned=np.multiply(chances, np.float32(self.scale), out=chances))


def cross_fit(
    batch: PreparedBatch,
    truth: ItemLists,
    side_spaces: Mapping[str, Embeddings],
    *,
    without: Collection[str] = (),
    context: Sequence[str] = CONTEXT,
) -> tuple[LearnedGain, PreparedBatch]:
    """The gain fitted on all users, and the request with gains from models that never saw its user.

    Tuning on the first would trust it too much. `without` and `context` are for ablations.
    """
    assert batch.history is not None
    lists, item_stats = batch.candidates, ItemStats.fit(batch.history, side_spaces)
    hits, users = lists.shared_with(truth), lists.users
    if hits.sum() < _LEAST_HITS or np.count_nonzero(lists.count(hits)) < _LEAST_USERS:
        note = f"{hits.sum():,} validation hits are too few to learn a gain, so it is the score"
        return LearnedGain(None, item_stats, 1.0, note), batch
    worth = hits / ideal_dcg(truth.for_keys(lists.key_ids).lengths, batch.k)[users]
    odds = _sampling_odds(hits, lists.positions)
    kept, features = np.random.default_rng(0).random(len(hits)) < odds, Features(batch, item_stats)
    blocks = features.each_block(
        lambda entries, found: {
            name: found[name][kept[entries]] for name in found if name not in without
        }
    )
    sample = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    targets, weights, folds = worth[kept], 1 / odds[kept], users % _FOLDS
    # One BLAS thread, so that the weights' last bits do not depend on the machine's cores.
    with threadpool_limits(1, "blas"):
        blank = Logistic.blank(sample, weights, context)
        terms = blank.terms(blank.standardised(sample))
        model = blank.fit(terms, targets, weights)
        others = [
            model.fit(terms, targets, weights * (folds[kept] != fold)) for fold in range(_FOLDS)
        ]

    def out_of_fold(entries: slice, found: Columns) -> Floats:
        chances = np.empty(entries.stop - entries.start, np.float32)
        for fold, other in enumerate(others):
            own = np.flatnonzero(folds[entries] == fold)
            chances[own] = other.predict({name: values.take(own) for name, values in found.items()})
        return chances

    chances = np.concatenate(features.each_block(out_of_fold))
    ours, theirs = (_ndcg(batch, gains, worth) for gains in (chances, batch.scores))
    lift = ours.mean() / max(theirs.mean(), 1e-9) - 1
    error = np.std(ours - theirs) / np.sqrt(len(ours)) / max(theirs.mean(), 1e-9)
    if lift <= max(0, _Z * error - _TOLERATED_LOSS):
        note = f"the score, since a learned one was not clearly better ({lift:+.1%} NDCG)"
        return LearnedGain(None, item_stats, 1.0, note), batch
    scale = float(1 / np.maximum.reduceat(chances, lists.offsets[:-1][lists.lengths > 0]).mean())
    note = f"learned from {hits.sum():,} validation hits; cross-fitted, it adds {lift:.1%} to NDCG"
    return LearnedGain(model, item_stats, scale, note), batch.with_gain(chances * np.float32(scale))


def _sampling_odds(hits: Mask, positions: Indices) -> Doubles:
    """Each candidate's chance to be in the training sample; misses near the top count most."""
    misses = ~hits / np.sqrt(positions + 1.0)
    share_of_hits = min(1.0, _MOST_HITS / hits.sum())
    return np.where(
        hits, share_of_hits, np.minimum(1, misses * _MOST_MISSES / max(misses.sum(), 1))
    )


def _ndcg(batch: PreparedBatch, gains: Floats, worth: Doubles) -> Doubles:
    """Each user's, for the top k by these gains."""
    lists = batch.candidates
    by_position = np.append(discounts(batch.k), 0)[np.minimum(lists.positions, batch.k)]
    return lists.sum(worth[lists.order_by(-gains)] * by_position)
