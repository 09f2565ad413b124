"""A short search of each source's settings, because a weak baseline flatters every re-ranker."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from threadpoolctl import threadpool_limits

from recsys.base.arrays import Doubles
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

_MOST_EVENTS, _MOST_USERS, _LEAST_USERS = 2_000_000, 10_000, 1_000
# Settings are compared on enough users to know NDCG to this share; their differences far better.
_ERROR = 0.025
# After t settings that brought no clear gain, a source is given up if a further gain of _HOPE / t
# would not make it the best.
_HOPE, _LEAST_STALLS = 0.5, 3
# A costly model is only made larger if a gain of this much would make it the best.
_CHEAP, _GAIN_OF_SIZE = 2e10, 1.2
_CLEAR_GAIN, _LEAST_GAIN = 1.02, 1.002


class Judge:
    """NDCG@k on a sample of the validation users."""

    def __init__(self, training: Training, truth: ItemLists, k: int, users: int) -> None:
        history = training.history
        truth = truth.among(history.key_ids).sample(users, training.seed)
        self.training, self.users, self.k = training, training.users(truth.key_ids), k
        self.reference = Reference(truth.key_ids, k, len(history.item_ids), truth)
        self._known = WeakKeyDictionary[Scorer, Doubles]()

    def __call__(self, scorer: Scorer) -> float:
        return float(np.nan_to_num(average(self._values(scorer))))

    def users_needed(self, scorer: Scorer) -> int:
        values = np.nan_to_num(self._values(scorer))
        needed = values.var() / (_ERROR * values.mean()) ** 2 if values.any() else _MOST_USERS
        return int(np.clip(needed, _LEAST_USERS, _MOST_USERS))

    def _values(self, scorer: Scorer) -> Doubles:
        if scorer not in self._known:
            slates = filled(scorer.top(self.users, self.k), self.users, self.k)
            self._known[scorer] = np.asarray(ndcg.compute(ScoredSlates(self.reference, slates)))
        return self._known[scorer]


def search_sources(
    training: Training, truth: ItemLists, k: int, options: SourceOptions, fitted: dict[str, Scorer]
) -> dict[str, Any]:
    """The base's name and every source's best settings, as JSON. Their fits are left in `fitted`.

    A large log is searched on a sample of its users. The base is chosen on the whole of it.
    """
    kinds, skipped = _usable(training, options.source)
    history, searched = training.history, training
    sample = history.sample(len(history) * _MOST_EVENTS // len(history.items), training.seed)
    if sample is not history:
        searched = replace(training, history=sample)
    log.info("Tuning the sources on validation: %s.", ", ".join(kinds))
    fixed = {name: options.als if name == "als" else {} for name in kinds}
    starts = {
        name: kind(**kind.first_guess(training).model_dump() | fixed[name])
        for name, kind in kinds.items()
    }
    rows: dict[str, dict[str, Any]] = {}
    with threadpool_limits(1, "blas"):
        fits = {name: start.fit(searched) for name, start in starts.items()}
        # On a small log the three are one judge, which scores no fit twice.
        judge_on = cache(lambda events, users: Judge(events, truth, k, users))
        few = judge_on(searched, min(len(truth), _LEAST_USERS))
        judge = judge_on(searched, min(len(truth), *map(few.users_needed, fits.values())))
        whole = judge_on(training, min(len(truth), _MOST_USERS))
        first, leader = {name: judge(fit) for name, fit in fits.items()}, 0.0
        # The most promising goes first, so that the hopeless ones stop early.
        for name in sorted(kinds, key=lambda name: -first[name]):
            start = starts[name]
            moves = [move for move in start.moves(training) if not set(move) & set(fixed[name])]
            scores = {start: first[name]}
            trials = options.als_trials if name == "als" else start.trials
            proposals = islice(_climb(start, moves, scores, training, leader), trials - 1)
            best, scorer = _search(start, fits.pop(name), proposals, scores, judge, leader)
            leader = max(leader, scores[best])
            if best is not start or searched is not training:
                # Not warm, so that the settings alone give this fit again.
                scorer = best.fit(training, None if scorer.warm_start() else scorer)
            fitted[name] = scorer
            rows[name] = {
                "settings": best.model_dump(),
                "validation_ndcg": whole(scorer),
                "note": best.limit(training),
                "tried": [step.model_dump() | {"ndcg": score} for step, score in scores.items()],
            }
    rows = {name: rows[name] for name in kinds}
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
    best: Source,
    scorer: Scorer,
    proposals: Iterator[Source],
    scores: dict[Source, float],
    judge: Judge,
    leader: float,
) -> tuple[Source, Scorer]:
    stalls = 0
    for source in proposals:
        if stalls >= _LEAST_STALLS and scores[best] * (1 + _HOPE / stalls) < leader:
            break
        fit = source.fit(judge.training, scorer)
        scores[source] = judge(fit)
        stalls += scores[source] < scores[best] * _CLEAR_GAIN
        if scores[source] > scores[best]:
            best, scorer = source, fit
    return best, scorer


def _climb(
    best: Source,
    moves: list[dict[str, float]],
    scores: Mapping[Source, float],
    training: Training,
    leader: float = 0,
) -> Iterator[Source]:
    """Try the moves in turn, and then shorter ones.

    Each goes first in the direction that last helped, and is repeated while it clearly gains.
    """
    signs = [1] * len(moves)
    for length in (1.0, 0.5):
        origin = None
        while origin is None or scores[best] > scores[origin] * _LEAST_GAIN:
            origin = best
            for at, move in enumerate(moves):
                for sign in (signs[at], -signs[at]):
                    before = best
                    while (step := best.moved(move, sign * length, training)) is not None:
                        costly = step.cost(training) > max(best.cost(training), _CHEAP)
                        if costly and scores[best] * _GAIN_OF_SIZE < leader:
                            break
                        if step not in scores:
                            yield step
                        gain = scores[step] / (scores[best] or 1e-9)
                        best = step if gain > 1 else best
                        if gain < _CLEAR_GAIN:
                            break
                    if best is not before:
                        signs[at] = sign
                        break
