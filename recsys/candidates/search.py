"""A short search of each source's settings, because a weak baseline flatters every re-ranker."""

from collections.abc import Generator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from recsys.base.errors import InputError
from recsys.base.progress import log
from recsys.candidates.options import SourceOptions
from recsys.candidates.pool import filled
from recsys.candidates.registry import SOURCES
from recsys.candidates.source import Scorer, Source, Training
from recsys.data.lists import ItemLists
from recsys.metrics.accuracy import ndcg
from recsys.metrics.evaluation import average
from recsys.metrics.scoring import Reference, ScoredSlates

_MOST_EVENTS, _MOST_USERS = 2_000_000, 10_000
# After t settings, a source is given up if a further gain of _HOPE / t would not make it the best.
_HOPE, _LEAST_TRIALS = 0.8, 3
_LEAST_GAIN = 1.002


class Judge:
    """NDCG@k on a sample of the validation users."""

    def __init__(self, training: Training, truth: ItemLists, k: int) -> None:
        history = training.history
        truth = truth.among(history.key_ids).sample(_MOST_USERS, training.seed)
        self.training, self.users, self.k = training, training.users(truth.key_ids), k
        self.reference = Reference(truth.key_ids, k, len(history.item_ids), truth)

    def __call__(self, scorer: Scorer) -> float:
        slates = filled(scorer.top(self.users, self.k), self.users, self.k)
        return float(np.nan_to_num(average(ndcg.compute(ScoredSlates(self.reference, slates)))))


def search_sources(
    training: Training, truth: ItemLists, k: int, options: SourceOptions, fitted: dict[str, Scorer]
) -> dict[str, Any]:
    """The base's name and every source's best settings, as JSON. Their fits are left in `fitted`.

    A large log is searched on a sample of its users. The base is chosen on the whole of it.
    """
    kinds, skipped = _usable(training, options.source)
    history = training.history
    sample = history.sample(len(history) * _MOST_EVENTS // len(history.items), training.seed)
    whole = judge = Judge(training, truth, k)
    if sample is not history:
        judge = Judge(replace(training, history=sample), truth, k)
    rows: dict[str, dict[str, Any]] = {}
    leader = 0.0
    with threadpool_limits(1, "blas"):
        for name, kind in kinds.items():
            log.info("Tuning the source %s on validation.", name)
            fixed, trials = (
                (options.als, options.als_trials) if name == "als" else ({}, kind.trials)
            )
            start = kind(**kind.first_guess(training).model_dump() | fixed)
            moves = [move for move in start.moves(training) if not set(move) & set(fixed)]
            scores: dict[Source, float] = {}
            best, scorer = _search(
                _climb(start, moves, scores, training), scores, judge, trials, leader
            )
            leader = max(leader, scores[best])
            # Not warm, so that the settings alone give this fit again.
            fitted[name] = best.fit(training, None if scorer.warm_start() else scorer)
            rows[name] = {
                "settings": best.model_dump(),
                "validation_ndcg": whole(fitted[name]),
                "note": best.limit(training),
                "tried": [step.model_dump() | {"ndcg": score} for step, score in scores.items()],
            }
    base = max(rows, key=lambda name: rows[name]["validation_ndcg"])
    return {"base": base, "rows": rows, "skipped": skipped}


def _usable(
    training: Training, asked: tuple[str, ...]
) -> tuple[dict[str, type[Source]], dict[str, str]]:
    """The sources to try, and why each of the others is skipped."""
    wanted = {name: kind for name, kind in SOURCES.items() if name in asked or not asked}
    skipped = {name: why for name, kind in wanted.items() if (why := kind.obstacle(training))}
    if asked and skipped:
        name, why = next(iter(skipped.items()))
        raise InputError(f"--source {name} cannot be used: {why}")
    return {name: kind for name, kind in wanted.items() if name not in skipped}, skipped


def _search(
    proposals: Generator[Source, None, None],
    scores: dict[Source, float],
    judge: Judge,
    trials: int,
    leader: float,
) -> tuple[Source, Scorer]:
    best = next(proposals)
    scorer = best.fit(judge.training)
    scores[best] = judge(scorer)
    for done, source in zip(range(1, trials), proposals, strict=False):
        if done >= _LEAST_TRIALS and scores[best] * (1 + _HOPE / done) < leader:
            break
        fit = source.fit(judge.training, scorer)
        scores[source] = judge(fit)
        if scores[source] > scores[best]:
            best, scorer = source, fit
    return best, scorer


def _climb(
    best: Source, moves: list[dict[str, float]], scores: Mapping[Source, float], training: Training
) -> Generator[Source, None, None]:
    """Try the moves in turn, each first in the direction that last helped; then shorter ones."""
    yield best
    signs = [1] * len(moves)
    for length in (1.0, 0.5):
        origin = None
        while origin is None or scores[best] > scores[origin] * _LEAST_GAIN:
            origin = best
            for at, move in enumerate(moves):
                for sign in (signs[at], -signs[at]):
                    step = best.moved(move, sign * length, training)
                    if step is not None and step not in scores:
                        yield step
                    if step is not None and scores[step] > scores[best]:
                        best, signs[at] = step, sign
                        break
