"""Learning the gain from held-out events."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from recsys.base.arrays import Doubles, Floats, Indices, Mask, Offsets
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.data.ranks import discounts, ideal_dcg
from recsys.io.embedding_files import Vectors
from recsys.io.loading.events import load_histories
from recsys.io.loading.joins import check_join
from recsys.io.loading.lists import Lists
from recsys.io.loading.options import EventOptions
from recsys.io.loading.ranked import load_candidates
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.gain import layout
from recsys.rerank.gain.features import Features, histories, other_scores, usual_of
from recsys.rerank.gain.item_stats import ItemStats
from recsys.rerank.gain.learned import LearnedGain
from recsys.rerank.gain.model import CONTEXT, Regression
from recsys.rerank.gain.scores import FUSION
from recsys.rerank.gain.timing import request_times, unaware

REACH = layout.Reach(head=50, together=64)
_FOLDS = 4
# The gain must beat the scores, and its one-sided 90% bound must not be far below them.
_Z, _TOLERATED_LOSS = 1.28, 0.01
_LEAST_HITS, _LEAST_USERS = 100, 20
# So many misses are drawn from the first 100 of the pools. Deeper ones come on top.
_MOST_MISSES, _USUAL_POOL, _MOST_HITS = 60_000, 100, 30_000
# A candidate counts by its rank to this power, so that a deep pool's tail cannot drown its head.
_FOCUS = -0.75
_FUSED = layout.NAMES.index("fused")


def fit_gain(
    candidates: Lists,
    embeddings: Vectors,
    history: Lists | None,
    truth: Lists,
    k: int,
    options: dict[str, Any],
) -> LearnedGain:
    """From users' inputs."""
    reading = EventOptions(**options)
    lists = load_candidates(candidates, reading)
    past, held_out = load_histories([history, truth], reading, lists=lists)
    assert held_out is not None
    batch = PreparedBatch.prepare(lists, embeddings, k, past, reading=reading)
    check_join(batch.candidates, "the candidates", held_out, "the truth", new_users=False)
    judged = held_out.for_keys(batch.candidates.key_ids).lengths > 0
    return cross_fit(batch.take(np.flatnonzero(judged)), held_out, {})[0]


def cross_fit(
    batch: PreparedBatch,
    truth: ItemLists,
    side_spaces: Mapping[str, Embeddings],
    *,
    without: Collection[str] = (),
    more: Collection[str] = (),
) -> tuple[LearnedGain, PreparedBatch]:
    """The gain fitted on all users, and the batch with gains from models that never saw its user.

    Tuning on the first would trust it too much. `without` and `more` are for ablations.
    """
    lists, log = batch.candidates, histories(batch) if batch.history is None else batch.history
    clusters = np.arange(len(lists)) if lists.requests is None else lists.requests.clusters()
    hits = lists.shared_with(truth)
    if hits.sum() < _LEAST_HITS or len(np.unique(clusters[lists.count(hits) > 0])) < _LEAST_USERS:
        note = f"{hits.sum():,} validation hits are too few to learn a gain, so it is the score"
        return _scores(batch, note), batch
    ideal = ideal_dcg(truth.for_keys(lists.key_ids).lengths, batch.k)
    worth = np.repeat((1 / ideal).astype(np.float32), lists.lengths) * hits.astype(np.float32)
    stats, times = ItemStats.fit(log, side_spaces), request_times(batch, truth)
    sources, ids = other_scores(lists), Features.ids_of(batch, stats)
    wanted = [*more, *(layout.POOL if batch.history is None else ())]
    wanted += layout.HAD if batch.history is not None and batch.policy.allow_repeats else ()
    features = Features(ids, batch.space, unaware(stats, batch), REACH, sources, wanted)
    entries, sample, weights = _sample(batch, features, hits, times)
    for name in {*without, *_unused(batch, sources)} & sample.keys():
        del sample[name]
    folds = np.repeat((clusters % _FOLDS).astype(np.int8), lists.lengths)
    # One BLAS thread, so that the weights' last bits do not depend on the machine's cores.
    with threadpool_limits(1, "blas"):
        subsets = [folds[entries] != fold for fold in range(_FOLDS)]
        model, *others = Regression(sample, worth[entries], weights, CONTEXT).fit(subsets)
        plain = None
        if sources:
            read = {"fused", *(name for source in sources for name in layout.source_names(source))}
            sample = {name: values for name, values in sample.items() if name not in read}
            plain = Regression(sample, worth[entries], weights, CONTEXT).fit()[0]
    predictors = [other.predictor(features.names) for other in others]

    def out_of_fold(entries: slice, found: Floats) -> Floats:
        gains = np.empty(found.shape[1], np.float32)
        for fold, predict in enumerate(predictors):
            own = np.flatnonzero(folds[entries] == fold)
            gains[own] = predict(found.take(own, axis=1))
        return gains

    gains = np.concatenate(features.each_block(batch, out_of_fold, times))
    lift, error = _lift(batch, gains, worth, clusters)
    if lift <= max(0, _Z * error - _TOLERATED_LOSS):
        note = f"the score, since a learned one was not clearly better ({lift:+.1%} NDCG)"
        return _scores(batch, note), batch
    scale = float(1 / np.maximum.reduceat(gains, lists.offsets[:-1][lists.lengths > 0]).mean())
    note = f"learned from {hits.sum():,} validation hits; cross-fitted, it adds {lift:.1%} to NDCG"
    line = _hit_line(histories(batch).lengths, ideal, lists.count(hits))
    usual = usual_of(features, batch, np.arange(len(lists)), times)
    gain = LearnedGain(model, stats, scale, note, tuple(sources), plain, REACH, line, usual)
    gains *= np.float32(scale)
    return gain, gain.with_chances(batch, gains).with_gain(gains)


def _scores(batch: PreparedBatch, note: str) -> LearnedGain:
    nothing = batch.candidates.take(np.arange(0))
    return LearnedGain(
        None, ItemStats.fit(replace(nothing, item_ids=nothing.key_ids), {}), 1.0, note
    )


def _unused(batch: PreparedBatch, sources: Sequence[str]) -> set[str]:
    """Features that say nothing here, or that one request could not give as the batch does."""
    unused = set() if sources else {"fused"}
    if not batch.policy.allow_repeats:
        unused |= {*layout.OF_REPEATS}
    elif batch.history is not None and batch.history.times is None:
        unused |= {"had_lately", "had_lately_share"}
    return unused


def _sample(
    batch: PreparedBatch, features: Features, hits: Mask, times: Offsets | None
) -> tuple[Offsets, dict[str, Floats], Doubles]:
    """Some entries, with their features and weights.

    A weight depends on the outcome only to undo the sampling, so the fit stays calibrated.
    """
    lists = batch.candidates
    masses = np.cumsum(np.append(0, _focus(np.arange(_USUAL_POOL) + 1.0)))
    mass = masses[np.minimum(lists.lengths, _USUAL_POOL)].sum()
    rate, share_of_hits = _MOST_MISSES / mass, min(1.0, _MOST_HITS / hits.sum())
    draws = np.random.default_rng(0).random(len(hits), np.float32)

    def choose(entries: slice, found: Floats) -> tuple[Offsets, Floats, Floats]:
        focus = _focus(np.maximum(np.exp(-found[_FUSED]) - FUSION, 1))
        odds = np.where(hits[entries], share_of_hits, np.minimum(1, rate * focus))
        kept = np.flatnonzero(draws[entries] < odds)
        return entries.start + kept, found.take(kept, axis=1), (focus / odds)[kept]

    blocks = zip(*features.each_block(batch, choose, times), strict=True)
    entries, sample, weights = (np.concatenate(parts, axis=-1) for parts in blocks)
    # In all, the hits weigh as much as their number.
    weights = weights * (hits.sum() / weights[hits[entries]].sum())
    return entries, dict(zip(features.names, sample, strict=True)), weights


def _focus(ranks: Any) -> Any:
    return (ranks + 5) ** _FOCUS


def _lift(
    batch: PreparedBatch, gains: Floats, worth: Floats, clusters: Indices | Offsets
) -> tuple[float, float]:
    """The relative change in NDCG from ranking by the gains, and its standard error."""
    lists = batch.candidates
    by_position = np.append(discounts(batch.k), 0)[np.minimum(lists.positions, batch.k)]
    ours, theirs = (
        np.bincount(clusters, lists.sum(worth[lists.order_by(-by)] * by_position))
        for by in (gains, batch.scores)
    )
    base = max(theirs.mean(), 1e-9)
    return ours.mean() / base - 1, np.std(ours - theirs) / np.sqrt(len(ours)) / base


def _hit_line(lengths: Offsets, ideal: Doubles, hits: Offsets) -> tuple[float, float]:
    """A hit adds 1 / ideal to NDCG, so the chance of one is about the gain times the ideal."""
    logs = np.log(np.maximum(lengths, 1))
    (variance, covariance), _ = np.cov(logs, np.log(ideal), aweights=hits, bias=True)
    slope = float(covariance / variance) if variance > 1e-9 else 0.0
    return slope, float(-slope * logs.mean())
