"""Giving lists their weights or scores, which are checked and stored as float32."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recsys.base.arrays import plain
from recsys.base.errors import InputError
from recsys.data.lists import ItemLists

_LARGEST_SCORE = float(np.finfo(np.float32).max)
# Weights are added up and squared in float32.
_LARGEST_WEIGHT = 1e15
TINY = 1e-30
"""Below this, float32 soon loses a score's digits, and then the score."""
# Scores that spread over less than this share of their size lose too many digits to it.
_NARROW = 1 / 64


def with_weights(lists: ItemLists, weights: NDArray[Any]) -> ItemLists:
    _check(lists, weights, "weight", _LARGEST_WEIGHT)
    return replace(lists, values=plain(weights, np.float32))


def with_scores(lists: ItemLists, scores: NDArray[Any]) -> ItemLists:
    """Only differences within a list matter, so a large offset, such as 1e9, is set aside.

    Nor does their unit matter, so a list of tiny scores is scaled up.
    """
    _check(lists, scores, "score", _LARGEST_SCORE)
    origins = None
    if scores.dtype != np.float32:
        starts = lists.offsets[:-1][filled := lists.lengths > 0]
        top = np.maximum.reduceat(scores, starts)
        bottom = np.minimum.reduceat(scores, starts)
        size = np.maximum(top, -bottom)
        if (tiny := (size > 0) & (size < TINY)).any():
            powers = np.where(tiny, -np.frexp(size)[1], 0)
            scores = np.ldexp(scores, np.repeat(powers, lists.lengths[filled]))
            top, bottom = np.ldexp(top, powers), np.ldexp(bottom, powers)
        spread = top - bottom
        if (narrow := (spread > 0) & (spread < _NARROW * np.abs(top))).any():
            origins = np.zeros(len(lists))
            origins[filled] = top * narrow
            scores = scores - np.repeat(origins, lists.lengths)
    return replace(lists, values=plain(scores, np.float32), origins=origins)


def _check(lists: ItemLists, values: NDArray[Any], what: str, limit: float) -> None:
    if not -limit <= float(values.min(initial=0)) <= float(values.max(initial=0)) <= limit:
        entry = int((np.abs(values, dtype=np.float64) <= limit).argmin())
        key = "user" if lists.requests is None else "request"
        fix = "use a larger unit" if np.isfinite(values[entry]) else "correct or delete that row"
        raise InputError(
            f"{key} {lists.key_ids[lists.users[entry]]!r} has the value {values[entry]} for item "
            f"{lists.item_ids[lists.items[entry]]!r}; {what}s must be finite numbers, below "
            f"{limit:.0e}, so {fix}"
        )
