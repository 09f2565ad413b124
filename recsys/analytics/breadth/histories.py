"""A batch's histories, with what their events say of them: weights, baskets and windows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from recsys.analytics.columns import column_of
from recsys.base.arrays import Doubles, Floats, Mask, Offsets, plain
from recsys.base.errors import InputError
from recsys.batches.dataset import Batch
from recsys.data.ids import Ids
from recsys.data.items.catalogue import commonest_per
from recsys.data.lists import ItemLists
from recsys.data.log.events import Events
from recsys.density.baskets import LEAST_BASKETS
from recsys.metrics.propensities import Propensities

_DAY = 86_400e6


@dataclass(frozen=True, eq=False)
class Weighting:
    half_life: float | None
    column: str | None
    """The events' own propensities."""
    of_items: Propensities | None
    has_basket_column: bool


@dataclass(frozen=True, eq=False)
class Histories:
    lists: ItemLists
    events: Events | None
    """None when the lists came ready-made."""
    extra: pl.DataFrame | None
    """The extra columns, in the events' source rows."""

    @classmethod
    def of(cls, batch: Batch) -> Self:
        assert batch.history is not None
        return cls(batch.history, batch.events, batch.extra)

    def column(self, name: str) -> pl.Series:
        """An extra column's value for each event."""
        assert self.events is not None and self.extra is not None
        return column_of(self.extra, name).gather(self.events.source_rows)

    def commonest(self, name: str) -> pl.Series:
        """Each user's commonest value of an extra column."""
        assert self.events is not None
        values = pl.DataFrame({"user": self.events.log.users, "value": self.column(name)})
        return commonest_per("user", values)["value"]

    def title_counts(self) -> pl.DataFrame:
        """How many events, `len`, give each `item` each `title`."""
        assert self.events is not None
        log, title = self.events.log, self.column("title").cast(pl.String)
        named = pl.DataFrame({"item": log.items, "title": title}).drop_nulls()
        counts = named.group_by("item", "title").len().cast({"len": pl.Int64})
        return counts.with_columns(item=log.item_ids.values.gather(counts["item"]))

    def by_window(self, span: str) -> tuple["Histories", pl.DataFrame]:
        """Each user's window as a user of its own, with its `user`, `window`, `events`, `days`."""
        assert self.events is not None
        whole = self.events.log
        assert whole.times is not None
        window = pl.Series(whole.times).cast(pl.Datetime("us")).dt.truncate(span)
        ticks, users = window.to_physical().to_numpy(), whole.users
        starts = np.flatnonzero(np.r_[True, (np.diff(ticks) != 0) | (np.diff(users) != 0)])
        cut = replace(whole, offsets=np.r_[starts, len(ticks)], key_ids=Ids.count(len(starts)))
        window = window if span.endswith("h") else window.dt.date()
        new_day = np.diff(whole.times // int(_DAY), prepend=0) != 0
        new_day[starts] = True
        keys = {
            "user": whole.key_ids.values.gather(users[starts]),
            "window": window.gather(starts),
            "events": cut.lengths,
            "days": cut.count(new_day),
            # The least length is of a whole history, not of each window.
            "_counts": (self.lists.lengths > 0)[users[starts]] | (self.events.min_history == 1),
        }
        events = replace(self.events, log=cut).unfiltered
        return Histories(events.lists(), events, self.extra), pl.DataFrame(keys)

    def weighted(self, weighting: Weighting) -> tuple[ItemLists, Offsets | None]:
        """The lists with their weights as values, and each entry's basket if any are shared.

        The entries of a basket lie together.
        """
        lists = replace(self.lists, values=self._weights(weighting), origins=None, columns={})
        if weighting.has_basket_column:
            named = self.column("basket").filter(self._is_entry)
            labels = _hashed(named)
            labels = (
                np.where(named.is_null(), item_labels(lists), labels)
                if named.has_nulls()
                else labels
            )
            order = lists.order_by(labels)
            return lists.reordered(order), labels[order]
        if lists.times is None or not (tied := np.diff(lists.times, prepend=0) == 0).any():
            return lists, None
        # One or two times for a whole history say when it was recorded, and not how it was chosen.
        tied[lists.offsets[:-1][lists.lengths > 0]] = False
        shared = lists.count(tied)
        apart = np.repeat((shared == 0) | (lists.lengths - shared < LEAST_BASKETS), lists.lengths)
        return lists, np.where(apart, item_labels(lists), lists.times)

    @cached_property
    def _firsts(self) -> Offsets:
        assert self.events is not None
        return self.events.log.first_occurrences()

    @cached_property
    def _is_entry(self) -> Mask:
        """Which events are the first of a liked item."""
        assert self.events is not None
        is_first: Mask = self._firsts == np.arange(len(self._firsts))
        return is_first & self.events.log.shared_with(self.lists)

    def _weights(self, weighting: Weighting) -> Floats | None:
        """Of repeats, the largest counts."""
        if not (weighting.half_life or weighting.column or weighting.of_items):
            return None
        lists, logs = self.lists, np.zeros(len(self.lists.items))
        if self.events is not None:
            each = self._log_weights(weighting, self.events)
            np.maximum.at(each, self._firsts, each.copy())
            logs = each[self._is_entry]
        if weighting.of_items is not None:
            logs -= np.log2(weighting.of_items.of(lists.item_ids))[lists.items]
        # Only ratios within a list matter, so its largest weight is made 1, which float32 holds.
        top, users = np.full(len(lists), -np.inf), lists.users
        np.maximum.at(top, users, logs)
        return plain(np.exp2(np.maximum(logs - top[users], -100)), np.float32)

    def _log_weights(self, weighting: Weighting, events: Events) -> Doubles:
        logs = np.zeros(len(events))
        if weighting.half_life and events.times is not None:
            logs += events.times / _DAY / weighting.half_life
        if weighting.column:
            given = self.column(weighting.column)
            chances = plain(given, np.float64)
            if len(wrong := np.flatnonzero(~((chances > 0) & (chances < np.inf)))):
                user, value = events.log.key_ids[events.log.users[wrong[0]]], given[int(wrong[0])]
                raise InputError(
                    f"{weighting.column!r} must be above 0, but an event of user {user!r} has "
                    f"{'none' if value is None else value}"
                )
            logs -= np.log2(chances)
        return logs


def item_labels(lists: ItemLists) -> Offsets:
    """A basket of its own for each entry, which is the same in whatever batch the list is."""
    return _hashed(lists.item_ids.values)[lists.items]


def _hashed(values: pl.Series) -> Offsets:
    """Of 52 bits, which sort exactly as floats."""
    return plain(values.hash() // 4096, np.int64)
