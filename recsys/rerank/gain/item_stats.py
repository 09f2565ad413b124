"""What a whole log says about each item, kept so that one user's request needs no other's."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from recsys.base.arrays import Doubles, Floats, Indices, Offsets
from recsys.data.embeddings import Embeddings
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists, group_rows
from recsys.rerank.gain.cooccurrence import CoOccurrence
from recsys.rerank.gain.layout import OF_ITEMS

# How fast old events fade, as a share of all events.
_TRENDS = {"trend_fast": 0.02, "trend_slow": 0.1}
_TIME_STEPS = 1_000
_SNAPSHOTS, _MOST_COUNTED = (10, 100), 20_000_000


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
        columns = _trends(history.items, history.times, len(counts), history.active_users)
        if history.disliked is not None:
            columns["disliked"] = _share(np.append(history.disliked.item_counts, 0), counts)
        if (times_had := history.columns.get("count")) is not None:
            again = np.bincount(history.items[times_had > 1], minlength=len(counts))
            columns["repeated"] = _share(again, counts - again)
        return cls(history.item_ids, columns, CoOccurrence.fit(history), side_spaces)

    @cached_property
    def table(self) -> Floats:
        """(items + 1, `OF_ITEMS`), with NaN for what the log does not tell."""
        return _table(self.columns)

    def as_of(self, history: ItemLists, times: Offsets, *lists: tuple[Offsets, Indices]) -> Floats:
        """The table's row for each entry of `lists`, from the events before its list's time.

        `history` is the log that was fitted. Each of `lists` is offsets and indices into `ids`.
        """
        assert history.times is not None
        order = np.argsort(history.times, kind="stable")
        items, moments = history.items[order], history.times[order]
        arrivals = np.sort(
            np.minimum.reduceat(history.times, history.offsets[:-1][history.lengths > 0])
        )
        # The log is counted at a few moments, and each list gets the last one before its time.
        steps = np.clip(_MOST_COUNTED // len(items), *_SNAPSHOTS)
        ends = np.append(np.searchsorted(moments, moments[:: -(-len(items) // steps)]), len(items))
        own = np.searchsorted(ends, np.searchsorted(moments, times), "right") - 1
        snapshots = np.concatenate([np.repeat(own, np.diff(offsets)) for offsets, _ in lists])
        rows = np.minimum(np.concatenate([rows for _, rows in lists]), len(self.ids))
        starts, entries = group_rows(snapshots.astype(np.int32), len(ends))
        table: Floats = self.table[rows]
        for snapshot in np.unique(own[ends[own] < len(items)]):
            end, chosen = ends[snapshot], entries[starts[snapshot] : starts[snapshot + 1]]
            users = int(np.searchsorted(arrivals, moments[end]))
            found = _trends(items[:end], moments[:end], len(self.table), users)
            table[chosen] = _table(self.columns | found)[rows[chosen]]
        return table

    @cached_property
    def events(self) -> int:
        """How many the log had."""
        shares = np.exp(self.columns["popularity"])
        return round(float(shares.sum() / shares[-1])) - len(shares)


def _trends(items: Indices, times: Offsets | None, size: int, users: int) -> dict[str, Doubles]:
    """Each item's log share of the users, and its recent events against all of its events."""
    counts = np.bincount(items, minlength=size)
    columns = {"popularity": np.log((counts + 1) / max(1, users))}
    if times is None:
        return columns
    if not len(times):
        return columns | {name: np.zeros(size) for name in _TRENDS}
    some = np.sort(times[:: 1 + len(times) // 100_000])
    steps = np.searchsorted(some[np.arange(1, _TIME_STEPS) * len(some) // _TIME_STEPS], times)
    for name, scale in _TRENDS.items():
        weights = np.exp((np.arange(_TIME_STEPS) / _TIME_STEPS - 1) / scale)[steps]
        recent = np.bincount(items, weights, size) / weights.mean()
        columns[name] = np.log((recent + 1 / scale) / (counts + 1 / scale))
    return columns


def _share(some: Offsets, others: Offsets) -> Doubles:
    """Of each item's users, shrunk toward the share over all items."""
    usual = some.sum() / max(1, some.sum() + others.sum())
    return np.asarray((some + 4 * usual) / (some + others + 4))


def _table(columns: Mapping[str, Doubles]) -> Floats:
    table = np.full((len(columns["popularity"]), len(OF_ITEMS)), np.nan, np.float32)
    for name, values in columns.items():
        table[:, OF_ITEMS.index(name)] = values
    return table
