"""What a whole log says about each item, kept so that one user's request needs no other's."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from recsys.base.arrays import Doubles, Floats, Offsets
from recsys.data.ids import Ids
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.rerank.gain.cooccurrence import CoOccurrence
from recsys.rerank.gain.layout import OF_ITEMS

# How fast old events fade, as a share of all events.
_TRENDS = {"trend_fast": 0.02, "trend_slow": 0.1}
_TIME_STEPS = 1_000
# The log is counted at so many moments, or at fewer where moments × items would pass the limit.
_MOMENTS, _MOST_CELLS = (100, 50, 20, 10), 5_000_000


@dataclass(frozen=True, eq=False)
class ItemStats:
    ids: Ids
    columns: dict[str, Doubles]
    """A value for each item, and a last one for an item that is not known."""
    cooccurrence: CoOccurrence
    side_spaces: Mapping[str, Embeddings]
    """Spaces that inform the gain, but that slates are not re-ranked in."""

    @classmethod
    def fit(cls, history: ItemLists, side_spaces: Mapping[str, Embeddings]) -> Self:
        counts = np.append(history.item_counts, 0)
        columns = {"popularity": _popularity(counts, history.active_users)}
        if history.times is not None:
            steps = np.searchsorted(_step_edges(history.times), history.times)
            columns |= {
                name: own[0] for name, own in _trends(history, steps, 0, counts[None]).items()
            }
        if history.disliked is not None:
            columns["disliked"] = _share(np.append(history.disliked.item_counts, 0), counts)
        if (times_had := history.columns.get("count")) is not None:
            again = np.bincount(history.items[times_had > 1], minlength=len(counts))
            columns["repeated"] = _share(again, counts - again)
        return cls(history.item_ids, columns, CoOccurrence.fit(history), side_spaces)

    @cached_property
    def tables(self) -> Floats:
        """(1, items + 1, `OF_ITEMS`), with NaN for what the log does not tell."""
        return _tables(self.columns, 1)

    def as_of(self, history: ItemLists, times: Offsets) -> tuple[Floats, Offsets]:
        """`tables` at several moments, and for each time the last moment that is wholly before it.

        `history` is the log that was fitted.
        """
        assert history.times is not None
        size, edges = len(self.ids) + 1, _step_edges(history.times)
        parts = next((n for n in _MOMENTS if n * size <= _MOST_CELLS), _MOMENTS[-1])
        steps = np.searchsorted(edges, history.times)
        # Moment 0 has no events, and the last has them all.
        first_in = steps // (_TIME_STEPS // parts) + 1
        counts = _running(first_in * size + history.items, None, (parts + 1, size))
        arrivals = np.minimum.reduceat(first_in, history.offsets[:-1][history.lengths > 0])
        users = _running(arrivals, None, (parts + 1, 1))
        found = _trends(history, steps, first_in, counts) | {
            "popularity": _popularity(counts, users)
        }
        moments = np.searchsorted(edges, times) // (_TIME_STEPS // parts)
        moments[times > history.times.max()] = parts
        return _tables(self.columns | found, parts + 1), moments

    @cached_property
    def events(self) -> int:
        """How many the log had."""
        shares = np.exp(self.columns["popularity"])
        return round(float(shares.sum() / shares[-1])) - len(shares)


def _popularity(counts: Any, users: Any) -> Doubles:
    return np.asarray(np.log((counts + 1) / np.maximum(1, users)))


def _step_edges(times: Offsets) -> Offsets:
    """They cut the log into steps of as many events. Events of one time share a step."""
    some = np.sort(times[:: 1 + len(times) // 100_000])
    return some[np.arange(1, _TIME_STEPS) * len(some) // _TIME_STEPS] if len(some) else some


def _trends(history: ItemLists, steps: Offsets, first_in: Any, counts: Any) -> dict[str, Doubles]:
    """Each item's recent events against all of its events, as (moments, items) like `counts`.

    `first_in` is the first moment that has each event.
    """
    cells, found = first_in * counts.shape[1] + history.items, {}
    for name, scale in _TRENDS.items():
        weights = np.exp((np.arange(_TIME_STEPS) / _TIME_STEPS - 1) / scale)[steps]
        recent = _running(cells, weights, counts.shape)
        recent *= counts.sum(axis=1)[:, None] / np.maximum(recent.sum(axis=1)[:, None], 1e-100)
        found[name] = np.log((recent + 1 / scale) / (counts + 1 / scale))
    return found


def _running(cells: Any, weights: Doubles | None, shape: tuple[int, int]) -> Doubles:
    """For each moment, the sums over the cells of that moment and of all before it."""
    sums = np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape)
    return np.cumsum(sums, axis=0, dtype=np.float64)


def _share(some: Offsets, others: Offsets) -> Doubles:
    """Of each item's users, shrunk toward the share over all items."""
    usual = some.sum() / max(1, some.sum() + others.sum())
    return np.asarray((some + 4 * usual) / (some + others + 4))


def _tables(columns: Mapping[str, Doubles], moments: int) -> Floats:
    tables = np.full((moments, columns["popularity"].shape[-1], len(OF_ITEMS)), np.nan, np.float32)
    for name, values in columns.items():
        tables[:, :, OF_ITEMS.index(name)] = values
    return tables
