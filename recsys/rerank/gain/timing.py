"""Keeping what happened after a list was asked for out of its features."""

from dataclasses import replace
from typing import Any

import numpy as np

from recsys.base.arrays import Offsets
from recsys.data.lists import ItemLists
from recsys.data.requests import ANY_TIME
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.gain.item_stats import ItemStats


def request_times(batch: PreparedBatch, truth: ItemLists) -> Offsets | None:
    """When each list is asked for, unless all come after the log's end.

    A split that cuts each user at their own time leaves other users' later events in the log.
    Such a list is asked for at its first held-out event, but not before its history is complete.
    """
    lists, log = batch.candidates, batch.history
    if log is None or log.times is None or not len(log.times) or not np.ptp(log.times):
        return None
    if lists.requests is not None and lists.requests.times is not None:
        times = lists.requests.times
    else:
        first = _of_each(np.minimum, truth.for_keys(lists.key_ids), ANY_TIME)
        times = np.maximum(first, _of_each(np.maximum, batch.own_history, log.times.min()))
    return times if times.min(initial=ANY_TIME) < log.times.max() else None


def _of_each(extreme: np.ufunc, lists: ItemLists, otherwise: Any) -> Offsets:
    """Each list's earliest or latest time."""
    found, filled = np.full(len(lists), otherwise), lists.lengths > 0
    if lists.times is not None:
        found[filled] = extreme.reduceat(lists.times, lists.offsets[:-1][filled])
    return found


def unaware(stats: ItemStats, batch: PreparedBatch) -> ItemStats:
    """With no co-occurrence from what a user did after a request, as that holds its hits."""
    log, requests = batch.history, batch.candidates.requests
    if log is None or log.times is None or requests is None or requests.times is None:
        return stats
    first = np.full(len(log) + 1, ANY_TIME)
    users = np.append(log.key_ids.locate(requests.user_ids), -1)[requests.users]
    np.minimum.at(first, users, requests.times)
    earlier = log.where(log.times < first[log.users])
    return stats if earlier is log else replace(stats, cooccurrence=stats.cooccurrence.fit(earlier))
