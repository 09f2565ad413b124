"""What a list may show, and what counts as a hit. Every stage asks here."""

from dataclasses import dataclass, replace

import numpy as np

from recsys.base.arrays import Doubles, Floats, Offsets
from recsys.base.notices import Notice, notify
from recsys.data.lists import ItemLists
from recsys.data.requests import ANY_TIME
from recsys.data.scoped import NO_NUMBER, ScopedItems

_DAY = 86_400e6


@dataclass(frozen=True)
class SeenRemoved(Notice):
    count: int

    def __str__(self) -> str:
        return (
            f"Candidates left out because their user has had them: {self.count:,}. "
            "--repeats allow, or repeats='allow', keeps them."
        )


@dataclass(frozen=True, eq=False)
class ShowPolicy:
    """A `history` is keyed by user; what comes back is keyed like the lists that were given."""

    allow_repeats: bool = False
    """Whether an item that the user has had may be shown, and is a hit."""
    blocked: ScopedItems | None = None
    shown: ScopedItems | None = None
    """Its numbers are times. What has none is on an earlier page, and is not shown again."""
    half_life: float = 3
    """The days after which an item that was shown and not taken has half of its gain back."""

    def hidden(self, history: ItemLists, lists: ItemLists) -> ItemLists | None:
        """What each list's user has had, for retrieval to pass over; None if it may be shown."""
        if self.allow_repeats:
            return None
        own = history.for_lists(lists)
        return own if own.disliked is None else own.extended(own.disliked)

    def admit(
        self, candidates: ItemLists, history: ItemLists | None, pins: ItemLists | None = None
    ) -> ItemLists:
        """The candidates that may be shown. `pins` join them, seen or not, unless blocked."""
        pool = self._without_repeats(candidates, history)
        if seen := len(candidates.items) - len(pool.items):
            notify(SeenRemoved(seen))
        pool = pool if pins is None else _with_pins(pool, pins)
        if self.blocked:
            if len(general := self.blocked.for_everyone):
                allowed = self.blocked.ids_at(general).locate(pool.item_ids) < 0
                pool = pool.where(allowed.take(pool.items))
            if len(general) < len(self.blocked):
                pool = pool.without(self.blocked.for_lists(pool, general=False))
        return pool if (pages := self.pages(pool)) is None else pool.without(pages)

    def hits(self, truth: ItemLists, history: ItemLists | None) -> ItemLists:
        """The held-out items that count."""
        return self._without_repeats(truth, history)

    def pages(self, lists: ItemLists) -> ItemLists | None:
        """What each list's earlier pages held."""
        if not self.shown:
            return None
        shown = self.shown.for_lists(lists)
        assert shown.times is not None
        return shown.where(shown.times == NO_NUMBER).distinct()

    def freshness(self, candidates: ItemLists, history: ItemLists | None) -> Floats | None:
        """The share of its gain that each candidate keeps after the times that it was shown.

        Now is a request's own time, or else the latest time at which anything was shown.
        """
        if not self.shown or self.shown.latest == NO_NUMBER:
            return None
        shown = self.shown.for_lists(candidates)
        now = np.full(len(candidates), self.shown.latest)
        if candidates.requests is not None and (asked := candidates.requests.times) is not None:
            now = np.where(asked == ANY_TIME, now, asked)
        assert shown.times is not None
        counts = (shown.times != NO_NUMBER) & (shown.times <= now[shown.users])
        if history is not None and self.allow_repeats:
            own = history.for_lists(candidates)
            last = own.columns.get("last_time", own.times)
            had = _entries_in(own, shown)
            counts &= (had < 0) | (last is not None and np.append(last, 0)[had] < shown.times)
        entries = _entries_in(candidates, shown)
        counts &= entries >= 0
        kept = np.ones(len(candidates.items), np.float32)
        ages = now[shown.users[counts]] - shown.times[counts]
        np.multiply.at(kept, entries[counts], self.recovery(ages).astype(np.float32))
        return kept

    def recovery(self, ages: Offsets) -> Doubles:
        """The share of its gain that an item has, so many microseconds after one showing."""
        return np.asarray(1 - 0.5 ** (ages / (self.half_life * _DAY)))

    def _without_repeats(self, lists: ItemLists, history: ItemLists | None) -> ItemLists:
        if history is None or self.allow_repeats:
            return lists
        return lists.without(history if lists.requests is None else history.for_lists(lists))


def _with_pins(lists: ItemLists, pins: ItemLists) -> ItemLists:
    """Each pinned item is put last, at its list's lowest score, unless it is there already."""
    pins = pins.distinct()
    pins, ids = pins.where(~pins.shared_with(lists)), lists.item_ids.union(pins.item_ids)
    ends, values = lists.offsets[1:][pins.users], lists.values
    if values is not None:
        lowest, filled = np.zeros(len(lists), np.float32), lists.lengths > 0
        lowest[filled] = np.minimum.reduceat(values, lists.offsets[:-1][filled])
        values = np.insert(values, ends, lowest[pins.users])
    return replace(
        lists,
        offsets=lists.offsets + pins.offsets,
        items=np.insert(lists.items, ends, ids.locate(pins.item_ids)[pins.items]),
        values=values,
        item_ids=ids,
        times=None,
        columns={name: np.insert(own, ends, np.nan) for name, own in lists.columns.items()},
    )


def _entries_in(lists: ItemLists, wanted: ItemLists) -> Offsets:
    """For each entry of `wanted`, the entry with its item in the same row of `lists`, or -1."""
    width, entries = len(lists.item_ids) + 1, np.flatnonzero(lists.shared_with(wanted))
    keys = (np.searchsorted(lists.offsets, entries, "right") - 1) * width + lists.items[entries]
    sought = wanted.users * np.int64(width) + lists.item_ids.locate(wanted.item_ids)[wanted.items]
    order = np.argsort(keys)
    at = np.searchsorted(keys[order], sought)
    return np.where(np.append(keys[order], -2)[at] == sought, np.append(entries[order], -1)[at], -1)
