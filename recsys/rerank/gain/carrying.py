"""Taking a run's gain from the stage that it was learned on to a later one, with a longer log."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from recsys.base.arrays import Offsets
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.gain.features import Features, usual_of
from recsys.rerank.gain.learned import LearnedGain
from recsys.rerank.gain.timing import request_times, unaware


def carry_over(
    gain: LearnedGain,
    batch: PreparedBatch,
    truth: ItemLists,
    side_spaces: Mapping[str, Embeddings],
) -> tuple[LearnedGain, PreparedBatch]:
    """The gain refitted to this stage's log, and the batch with its gains.

    Of `truth`, only the time at which each list is asked for is read.
    """
    if batch.history is None or gain.model is None:
        return gain, gain.apply(batch)
    has_grown, times = (
        len(batch.history.items) > gain.item_stats.events,
        request_times(batch, truth),
    )
    stats = gain.refit(batch.history, side_spaces).item_stats
    gain = replace(gain, item_stats=unaware(stats, batch))
    if has_grown:
        gain = _recentred(gain, batch, np.arange(len(batch.candidates)), times)
    return replace(gain, item_stats=stats), gain.apply(batch, times)


def carry_to_all(
    gain: LearnedGain, batch: PreparedBatch, side_spaces: Mapping[str, Embeddings]
) -> PreparedBatch:
    """Every user's candidates with their gains.

    Drift is measured on users that the gain was learned on, since the others are less active.
    """
    if batch.history is None or gain.usual is None:
        return gain.apply(batch)
    rows = batch.candidates.key_ids.locate(gain.usual.keys)
    gain = gain.refit(batch.history, side_spaces)
    return _recentred(gain, batch, rows[rows >= 0].astype(np.int64), None).apply(batch)


def _recentred(
    gain: LearnedGain, batch: PreparedBatch, rows: Offsets, times: Offsets | None
) -> LearnedGain:
    """Popularity, co-occurrence and histories all grow with the log, which says nothing of hits.

    So each feature is measured from what is usual for it now.
    """
    if gain.usual is None or gain.model is None or not len(rows):
        return gain
    ids = Features.ids_of(batch, gain.item_stats)
    now = usual_of(gain.bind(ids, batch.space, batch.candidates.columns)[0], batch, rows, times)
    then = gain.usual.means
    drift = {name: mean - then[name] for name, mean in now.means.items() if name in then}
    plain = gain.plain and gain.plain.shifted(drift)
    return replace(gain, model=gain.model.shifted(drift), plain=plain, usual=now)
