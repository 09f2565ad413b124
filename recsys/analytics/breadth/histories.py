"""The histories of a breadth analysis, with the other columns of their events, and weights."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from recsys.analytics.breadth.options import BreadthOptions
from recsys.base.arrays import Doubles, Floats, plain
from recsys.base.errors import InputError
from recsys.batches.runs import selected
from recsys.batches.spilled import Tally
from recsys.data.catalogue import commonest_per
from recsys.data.events import Events
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.io.loading.lists import EVENT_COLUMNS, Lists, load_history
from recsys.io.tables.read import read_table
from recsys.metrics.propensities import Propensities

_DAY = 86_400e6


@dataclass(frozen=True, eq=False)
class Histories:
    """Of all users or some. In the `lists`, each item is as popular as it is among all."""

    lists: ItemLists
    events: Events | None = None
    """None when the lists came ready-made."""
    table: pl.DataFrame | None = None
    """The extra columns, in the events' source rows."""
    slates: ItemLists | None = None

    @classmethod
    def load(cls, source: Lists, options: BreadthOptions, slates: ItemLists | None) -> Self:
        if isinstance(source, ItemLists) or hasattr(source, "tocsr"):
            if options.window or options.half_life or len(options.extra_columns()) > 1:
                raise InputError(
                    "cohorts, windows and weights come from the events' columns: "
                    "give the frame or file itself, not lists made from it"
                )
            return cls(load_history(source, options), slates=slates)
        table = read_table(source, options.columns(), options)
        core, extra = (selected(table.frame, of) for of in (EVENT_COLUMNS, options.extra_columns()))
        events = Events.from_table(
            replace(table, frame=core), options.min_rating, options.min_history
        )
        options.check_times(table.name, events.times is not None)
        events.counts(lists := events.lists()).report(table.name)
        return cls(lists, events, extra, slates)

    def block(self, users: slice) -> "Histories":
        """Some of the users, with nothing of the others' but the items' counts."""
        rows, events, table = np.arange(users.start, users.stop), self.events, self.table
        lists = Tally.of(self.lists).onto(self.lists.take(rows))
        if events is not None and table is not None:
            own = slice(*events.log.offsets[[users.start, users.stop]])
            table = table.select(pl.all().gather(events.source_rows[own]))
            events = replace(
                events,
                log=events.log.take(rows),
                ratings=None if events.ratings is None else events.ratings[own],
                source_rows=np.arange(own.stop - own.start),
            )
        slates = None if self.slates is None else self.slates.for_keys(lists.key_ids)
        return Histories(lists, events, table, slates)

    def column(self, name: str) -> pl.Series:
        """An extra column's value for each event."""
        assert self.events is not None and self.table is not None
        return self.table[name].gather(self.events.source_rows)

    def commonest(self, name: str) -> pl.Series:
        """Each user's commonest value of an extra column."""
        assert self.events is not None
        values = pl.DataFrame({"user": self.events.log.users, "value": self.column(name)})
        return commonest_per("user", values)["value"]

    def title_counts(self) -> pl.DataFrame:
        """How many events, `len`, give each `item`, an index, each `title`."""
        assert self.events is not None
        title = self.column("title").cast(pl.String)
        named = pl.DataFrame({"item": self.events.log.items, "title": title}).drop_nulls()
        return named.group_by("item", "title").len().cast({"len": pl.Int64})

    def by_window(self, span: str) -> tuple["Histories", pl.DataFrame]:
        """Each user's window as a user of its own, with its `user`, `window` and if it `counts`."""
        assert self.events is not None
        whole = self.events.log
        window = pl.Series(whole.times).cast(pl.Datetime("us")).dt.truncate(span)
        ticks, users = window.to_physical().to_numpy(), whole.users
        starts = np.flatnonzero(np.r_[True, (np.diff(ticks) != 0) | (np.diff(users) != 0)])
        cut = replace(whole, offsets=np.r_[starts, len(ticks)], key_ids=Ids.count(len(starts)))
        window = window if span.endswith("h") else window.dt.date()
        keys = {
            "user": whole.key_ids.values.gather(users[starts]),
            "window": window.gather(starts),
            # The least length is of a whole history, not of each window.
            "counts": (self.lists.lengths > 0)[users[starts]] | (self.events.min_history == 1),
        }
        events = replace(self.events, log=cut).unfiltered
        return Histories(events.lists(), events, self.table), pl.DataFrame(keys)


@dataclass(frozen=True, eq=False)
class Weighting:
    half_life: float | None
    column: str | None
    """The events' own propensities."""
    of_items: Doubles | None
    """The propensity of each of the log's items."""

    @classmethod
    def of(cls, options: BreadthOptions, log: ItemLists) -> Self:
        column, of_items = options.propensity_column, None
        if options.propensities is not None and not column:
            of_items = Propensities.load(options.propensities, log, options).of(log.item_ids)
        return cls(options.half_life, column, of_items)

    def of_entries(self, histories: Histories) -> Floats | None:
        """The weight of each entry of the lists. Of repeats, the largest counts."""
        if not (self.half_life or self.column) and self.of_items is None:
            return None
        lists, events = histories.lists, histories.events
        logs = np.zeros(len(lists.items))
        if events is not None:
            each, first = self._log_weights(histories, events), events.log.first_occurrences()
            np.maximum.at(each, first, each.copy())
            logs = each[(first == np.arange(len(first))) & events.log.shared_with(lists)]
        if self.of_items is not None:
            logs -= np.log2(self.of_items)[lists.items]
        # Only ratios within a list matter, so its largest weight is made 1, which float32 holds.
        top, users = np.full(len(lists), -np.inf), lists.users
        np.maximum.at(top, users, logs)
        return plain(np.exp2(np.maximum(logs - top[users], -100)), np.float32)

    def _log_weights(self, histories: Histories, events: Events) -> Doubles:
        logs = np.zeros(len(events))
        if self.half_life and events.times is not None:
            logs += events.times / _DAY / self.half_life
        if self.column:
            given = histories.column(self.column)
            chances = plain(given, np.float64)
            if len(wrong := np.flatnonzero(~((chances > 0) & (chances < np.inf)))):
                user, value = events.log.key_ids[events.log.users[wrong[0]]], given[int(wrong[0])]
                raise InputError(
                    f"{self.column!r} must be above 0, but an event of user {user!r} has "
                    f"{'none' if value is None else value}"
                )
            logs -= np.log2(chances)
        return logs
