"""A short search of ALS's own settings, because a weak baseline flatters every re-ranker."""

from collections.abc import Generator
from typing import Any

import numpy as np

from recsys.base.progress import track
from recsys.candidates.als import ALS
from recsys.candidates.retrieval import recommend
from recsys.data.lists import ItemLists
from recsys.metrics.accuracy import ndcg
from recsys.metrics.evaluation import average
from recsys.metrics.scoring import Reference, ScoredSlates

# Confidence and regularisation trade against each other, so one move scales both.
_MOVES = (
    {"regularization": 1 / 3},
    {"alpha": 1 / 3, "regularization": 1 / 3},
    {"factors": 2.0},
    {"alpha": 2.0},
)
_FACTORS = range(16, 257)
# Scoring every item for every user grows with the factors, and so does the memory of a run.
_LARGE_PRODUCT, _FACTORS_WHEN_LARGE = 2e10, range(16, 129)
_MOST_EVENTS, _MOST_USERS = 2_000_000, 10_000


def tune_als(
    history: ItemLists, truth: ItemLists, k: int, fixed: dict[str, Any], trials: int, seed: int
) -> tuple[ALS, list[dict[str, float]]]:
    """The best settings by NDCG@k, and all that were tried. A large log is sampled by user."""
    start = ALS(**fixed)
    moves = [move for move in _MOVES if not set(move) & set(fixed)]
    if trials == 1 or not moves:
        return start, []
    large = len(history) * len(history.item_ids) > _LARGE_PRODUCT
    history = history.sample(len(history) * _MOST_EVENTS // len(history.items), seed)
    truth = truth.among(history.key_ids).sample(_MOST_USERS, seed)
    reference = Reference(truth.key_ids, k, len(history.item_ids), truth)
    scores: dict[ALS, float] = {}
    proposals = _climb(start, moves, scores, _FACTORS_WHEN_LARGE if large else _FACTORS)
    for _, als in zip(track(range(trials), "Tuning ALS on validation."), proposals, strict=False):
        slates = recommend(als.fit(history, seed), history, truth.key_ids, k)
        scores[als] = float(np.nan_to_num(average(ndcg.compute(ScoredSlates(reference, slates)))))
    tried = [als.model_dump() | {"ndcg": score} for als, score in scores.items()]
    return max(scores, key=scores.__getitem__), tried


def _climb(
    best: ALS, moves: list[dict[str, float]], scores: dict[ALS, float], factors: range
) -> Generator[ALS, None, None]:
    """Try the moves in turn, each first in the direction that last helped; then shorter ones."""
    yield best
    signs, length = [1] * len(moves), 1.0
    while length > 0.2:
        origin = best
        for at, move in enumerate(moves):
            for sign in (signs[at], -signs[at]):
                step = _moved(best, move, sign * length, factors)
                if step is not None and step not in scores:
                    yield step
                if step is not None and scores[step] > scores[best]:
                    best, signs[at] = step, sign
                    break
        length /= 2 if best == origin else 1


def _moved(als: ALS, move: dict[str, float], power: float, factors: range) -> ALS | None:
    fields: dict[str, Any] = {
        key: float(f"{getattr(als, key) * by**power:.3g}") for key, by in move.items()
    }
    if "factors" in fields:
        fields["factors"] = 8 * round(fields["factors"] / 8)
        if fields["factors"] not in factors:
            return None
    return ALS(**als.model_dump() | fields)
