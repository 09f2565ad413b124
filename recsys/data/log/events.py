"""An interaction log, and its merging into one list for each user."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recsys.base.arrays import Doubles, Indices, Mask, Offsets
from recsys.base.errors import InputError
from recsys.base.notices import Remark, notify
from recsys.base.progress import log
from recsys.data.lists import ItemLists


@dataclass(frozen=True)
class EventCounts:
    """What became of a log's rows: `rows` is the sum of `incomplete`, `merged` and `pairs`."""

    rows: int
    incomplete: dict[str, int]
    """Rows dropped, by the first column that they lack."""
    merged: int
    pairs: int
    disliked: int
    users: int
    items: int
    min_rating: float | None
    columns: dict[str, str]
    min_history: int
    short_users: int
    """Users with likes, but under `min_history`."""
    short_pairs: int
    """Their likes, which count as seen only, and are not among `disliked`."""

    def report(self, name: str) -> None:
        """As a warning if anything was left out."""
        if self.incomplete or self.disliked or self.short_users:
            notify(Remark(f"{name}: {self}."))
        else:
            log.info("%s: %s.", name, self)

    def __str__(self) -> str:
        parts = [f"{self.rows:,} rows: {self.users:,} users, {self.items:,} items"]
        parts += [f"{rows:,} dropped for no {name}" for name, rows in self.incomplete.items()]
        if self.merged:
            parts.append(f"{self.merged:,} repeats merged")
        reasons = [] if self.min_rating is None else [f"rated below {self.min_rating:g}"]
        if "relevance" in self.columns and self.disliked:
            reasons.append(f"ruled out by {self.columns['relevance']!r}")
        if self.columns.keys() & {"weight", "event"} and self.disliked:
            reasons.append("with a total weight of 0 or less")
        if reasons:
            parts.append(f"{self.disliked:,} {' or '.join(reasons)} count as seen but not liked")
        if self.short_users:
            parts.append(
                f"{self.short_users:,} users with under {self.min_history} liked items are set "
                f"aside, with their {self.short_pairs:,} likes"
            )
        return "; ".join(parts)


@dataclass(frozen=True, eq=False)
class Events:
    """Unmerged events, grouped by user and in time order; the arrays line up with `log.items`."""

    log: ItemLists
    ratings: Doubles | None
    """NaN for an event that has none."""
    source_rows: Offsets
    """Each event's row in the table."""
    min_rating: float | None
    incomplete: dict[str, int]
    columns: dict[str, str]
    min_history: int = 1

    def __len__(self) -> int:
        return len(self.log.items)

    @property
    def times(self) -> NDArray[np.int64] | None:
        return self.log.times

    def where(self, chosen: Mask) -> "Events":
        """The chosen events, numbered as if there had been no others."""
        return replace(
            self,
            log=_with_used_ids(self.log.where(chosen)),
            ratings=_pick(self.ratings, chosen),
            source_rows=self.source_rows[chosen],
        )

    def lists(self, chosen: Mask | None = None) -> ItemLists:
        """Merge the chosen events: weights add up, and the latest rating counts.

        If any item comes twice, `columns` gets each entry's `count` and `last_time`.

        The ids are those of the chosen events alone, so nothing about the others can leak. They
        alone count toward `min_history`, too.
        """
        log, ratings = self.log, self.ratings
        if chosen is not None:
            log, ratings = _with_used_ids(log.where(chosen)), _pick(ratings, chosen)
        merged, liked = self._merged(log, ratings)
        if self.min_history > 1:
            liked &= np.repeat(merged.count(liked) >= self.min_history, merged.lengths)
        return merged.split_by_liking(liked)

    def lists_before(self, lists: ItemLists) -> ItemLists:
        """Each list's history, merged from the events before its request's time alone."""
        numbered = replace(self.log, columns={"event": np.arange(len(self), dtype=np.float64)})
        log = numbered.for_lists(lists)
        events = log.columns["event"].astype(np.int64)
        log = replace(log, columns={name: of[events] for name, of in self.log.columns.items()})
        merged, liked = self._merged(log, None if self.ratings is None else self.ratings[events])
        return merged.split_by_liking(liked)

    def _merged(self, log: ItemLists, ratings: Doubles | None) -> tuple[ItemLists, Mask]:
        """An entry for each item of a list, and which of them are liked."""
        gaps = log.repeat_gaps()
        is_first = gaps == 0
        merged, repeats = log.where(is_first), np.flatnonzero(~is_first)
        weights = np.ones(len(merged.items), np.float32) if merged.values is None else merged.values
        columns = dict(merged.columns)
        if len(repeats):
            firsts = repeats - gaps[repeats]
            firsts -= np.searchsorted(repeats, firsts)
            added = None if log.values is None else log.values[repeats]
            # A return or a "no" is not another time that the item was had.
            had = slice(None) if added is None else added > 0
            again = np.bincount(firsts[had], minlength=len(weights))
            columns["count"] = np.add(again, weights > 0, dtype=np.float32)
            more = again if added is None else np.bincount(firsts, added, len(weights))
            weights = (weights + more).astype(np.float32)
            # Of several values for one place, NumPy assigns the last.
            if log.times is not None and merged.times is not None:
                columns["last_time"] = merged.times.astype(np.float64)
                columns["last_time"][firsts[had]] = log.times[repeats[had]]
            if "grade" in columns:
                np.maximum.at(columns["grade"], firsts, log.columns["grade"][repeats])
            if ratings is not None:
                ratings, later = ratings[is_first], ratings[repeats]
                rated = ~np.isnan(later)
                ratings[firsts[rated]] = later[rated]
        liked = weights > 0
        if ratings is not None and self.min_rating is not None:
            liked &= ~(ratings < self.min_rating)
        return replace(merged, values=weights, columns=columns), liked

    @property
    def unfiltered(self) -> "Events":
        """With no least length of history, as held-out events are."""
        return replace(self, min_history=1)

    def counts(self, merged: ItemLists) -> EventCounts:
        """`merged` is `self.lists()`."""
        disliked = 0 if merged.disliked is None else len(merged.disliked.items)
        pairs = len(merged.items) + disliked
        whole = self.unfiltered.lists() if self.min_history > 1 else merged
        short_pairs = len(whole.items) - len(merged.items)
        if short_pairs and not len(merged.items):
            raise InputError(
                f"no user has {self.min_history:,} liked items; the most is {whole.longest:,}, so "
                "lower --min-history"
            )
        return EventCounts(
            rows=len(self) + sum(self.incomplete.values()),
            incomplete=self.incomplete,
            merged=len(self) - pairs,
            pairs=pairs,
            disliked=disliked - short_pairs,
            users=len(merged),
            items=len(merged.item_ids),
            min_rating=self.min_rating,
            columns=self.columns,
            min_history=self.min_history,
            short_users=whole.active_users - merged.active_users,
            short_pairs=short_pairs,
        )


def _pick(values: Doubles | None, chosen: Mask) -> Doubles | None:
    return None if values is None else values[chosen]


def _with_used_ids(log: ItemLists) -> ItemLists:
    active, used = np.flatnonzero(log.lengths), log.item_counts > 0
    renumbered: Indices = np.cumsum(used, dtype=np.int32) - 1
    offsets: NDArray[Any] = np.append(log.offsets[active], log.offsets[-1])
    item_ids = log.item_ids.take(np.flatnonzero(used))
    key_ids, items = log.key_ids.take(active), renumbered[log.items]
    log = replace(log, requests=log.requests and log.requests.take(active))
    return replace(log, offsets=offsets, items=items, key_ids=key_ids, item_ids=item_ids)
