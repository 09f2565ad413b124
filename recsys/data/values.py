"""Giving lists their weights or scores, which are checked and stored as float32."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recsys.base.arrays import plain
from recsys.base.errors import InputError
from recsys.data.lists import ItemLists

_LARGEST = float(np.finfo(np.float32).max)
# Scores that spread over less than this share of their size lose too many digits to it.
_NARROW = 1 / 64


def with_weights(lists: ItemLists, weights: NDArray[Any]) -> ItemLists:
    _check(lists, weights, "weight")
    return replace(lists, values=plain(weights, np.float32))


def with_scores(lists: ItemLists, scores: NDArray[Any]) -> ItemLists:
    """Only differences within a list matter, so a large offset, such as 1e9, is set aside."""
    _check(lists, scores, "score")
    origins = None
    if scores.dtype != np.float32:
        starts = lists.offsets[:-1][filled := lists.lengths > 0]
        top = np.maximum.reduceat(scores, starts)
        spread = top - np.minimum.reduceat(scores, starts)
        if (narrow := (spread > 0) & (spread < _NARROW * np.abs(top))).any():
            origins = np.zeros(len(lists))
            origins[filled] = top * narrow
            scores = scores - np.repeat(origins, lists.lengths)
    return replace(lists, values=plain(scores, np.float32), origins=origins)


def _check(lists: ItemLists, values: NDArray[Any], what: str) -> None:
    if not -_LARGEST <= float(values.min(initial=0)) <= float(values.max(initial=0)) <= _LARGEST:
        entry = int((np.abs(values, dtype=np.float64) <= _LARGEST).argmin())
        raise InputError(
            f"user {lists.key_ids[lists.users[entry]]!r} has the value {values[entry]} for item "
            f"{lists.item_ids[lists.items[entry]]!r}; {what}s must be finite numbers, below 3e38"
        )
