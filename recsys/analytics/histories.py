"""What a breadth analysis is given: its settings, and the histories that they describe."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from pydantic import Field, field_validator

from recsys.base.arrays import Doubles, Floats, plain
from recsys.base.errors import InputError
from recsys.base.progress import log
from recsys.base.scale import ClusterOptions
from recsys.base.settings import Input, Settings
from recsys.data.catalogue import Catalogue, commonest_per
from recsys.data.events import Events
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.data.loading import Lists, load_history
from recsys.data.options import EventOptions
from recsys.data.tables.columns import ITEM, RATING, TIMESTAMP, TITLE, USER, WEIGHT, Column
from recsys.data.tables.read import Source, read_table
from recsys.metrics.propensities import Propensities

_WINDOWS = {"day": "1d", "week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}
_DAY = 86_400e6


class _Questions(Settings):
    items: Input = None
    """A table of item titles. By default, the events' own title column."""
    by: str | None = None
    """A column, such as country, whose cohorts to compare. A user gets their commonest value."""
    users: Input = None
    """A table of users that holds the --by column, if the events do not."""
    compare: tuple[Any, Any] | None = None
    """Two cohorts to set against each other. By default, each is set against the rest."""
    window: str | None = None
    """Follow breadth by day, week, month, quarter, year, or a span such as 6mo or 30d."""
    slates: Input = None
    """Recommendations to set against the histories."""
    shape: bool = False
    """Add the mean angle, quantiles, outliers, and each user's distinct interests."""
    half_life: float | None = Field(None, gt=0)
    """Halve an event's weight for every so many days of its age."""
    propensities: Input = None
    """Weight by the inverse of a table of item and propensity, 'popularity', or an event column."""
    in_sample: bool | None = None
    """Whether the embeddings are factors fitted on these events. By default, if they are ALS."""
    seed: int = Field(0, ge=0)
    """For ALS and for sampling."""

    @field_validator("window")
    @classmethod
    def _span(cls, value: str | None) -> str | None:
        span = value and _WINDOWS.get(value.lower(), value)
        if span is not None and not re.fullmatch(r"[1-9]\d{0,3}(h|d|w|mo|q|y)", span):
            raise ValueError(f"use {', '.join(_WINDOWS)} or a span such as 6mo, not {value!r}")
        return span


class BreadthOptions(EventOptions, ClusterOptions, _Questions):
    @property
    def propensity_column(self) -> str | None:
        """A name that is neither 'popularity' nor a file is a column of the events."""
        name = self.propensities
        if not isinstance(name, str) or name == "popularity" or Path(name).expanduser().is_file():
            return None
        return name


@dataclass(frozen=True, eq=False)
class Histories:
    options: BreadthOptions
    lists: ItemLists
    events: Events | None = None
    """None when the lists came ready-made."""
    table: pl.DataFrame | None = None

    @classmethod
    def load(cls, source: Lists, options: BreadthOptions) -> Self:
        if options.by is None and (options.compare or options.users is not None):
            raise InputError("--compare and --users need --by, the column that names the cohorts")
        extra = [Column(options.by, "id")] if options.by and options.users is None else []
        if options.propensity_column:
            extra.append(Column(options.propensity_column, "number"))
        timed = options.window or options.half_life
        if isinstance(source, ItemLists) or hasattr(source, "tocsr"):
            if extra or timed:
                raise InputError(
                    "cohorts, windows and weights come from the events' columns: "
                    "give the frame or file itself, not lists made from it"
                )
            return cls(options, load_history(source, options))
        own = [USER, ITEM, RATING.optional(), TIMESTAMP if timed else TIMESTAMP.optional()]
        own.append(WEIGHT.optional())
        names = [column.name for column in own]
        extra = [column for column in [*extra, TITLE.optional()] if column.name not in names]
        table = read_table(source, [*own, *extra], options)
        core = table.frame.select(name for name in names if name in table.frame)
        events = Events.from_table(
            replace(table, frame=core), options.min_rating, options.min_history
        )
        if timed and events.times is None:
            raise InputError(f"{table.name}: windows and recency need times, but it has none")
        lists = events.lists()
        counts = events.counts(lists)
        left_out = counts.incomplete or counts.disliked or counts.short_users
        (log.warning if left_out else log.info)("%s: %s.", table.name, counts)
        return cls(options, lists, events, table.frame)

    def titles(self) -> pl.Series:
        """Of the lists' items, or else their ids."""
        source: Source | None = self.options.items
        if source is not None:
            return Catalogue.load(source, options=self.options).titles(self.lists.item_ids)
        if self.table is None or "title" not in self.table:
            return self.lists.item_ids.values
        named = self.table.select("item", "title").drop_nulls("item")
        return Catalogue.load(named).titles(self.lists.item_ids)

    def cohorts(self, by: str) -> pl.Series:
        """Each user's commonest value of the column."""
        table = self.table
        if self.options.users is not None:
            table = read_table(self.options.users, [USER, Column(by, "id")], self.options).frame
        assert table is not None
        named = commonest_per("user", table.select("user", by))
        rows = pl.Series(Ids(named["user"]).locate(self.lists.user_ids)).replace(-1, None)
        if not (cohorts := named[by].gather(rows)).count():
            raise InputError(f"no user of the events has a {by!r}; check that the user ids match")
        return cohorts

    def weights(self, lists: ItemLists, events: Events | None) -> Floats | None:
        """For the entries of `lists`, which is `events.lists()`. Of repeats, the largest counts."""
        options = self.options
        if options.half_life is None and options.propensities is None:
            return None
        logs = np.zeros(len(lists.items))
        if events is not None:
            each, first = self._log_weights(events), events.log.first_occurrences()
            np.maximum.at(each, first, each.copy())
            kept = (first == np.arange(len(first))) & events.log.shared_with(lists)
            logs = each[kept]
        if options.propensities is not None and not options.propensity_column:
            chances = Propensities.load(options.propensities, self.lists, options)
            logs -= np.log2(chances.of(lists.item_ids))[lists.items]
        # Only ratios within a list matter, so its largest weight is made 1, which float32 holds.
        top = np.full(len(lists), -np.inf)
        np.maximum.at(top, lists.users, logs)
        return plain(np.exp2(np.maximum(logs - top[lists.users], -100)), np.float32)

    def _log_weights(self, events: Events) -> Doubles:
        logs, column = np.zeros(len(events)), self.options.propensity_column
        if self.options.half_life and events.times is not None:
            logs += events.times / _DAY / self.options.half_life
        if column and self.table is not None:
            chances = plain(self.table[column], np.float64)[events.source_rows]
            if wrong := np.count_nonzero(~((chances > 0) & (chances < np.inf))):
                raise InputError(f"{column!r} must be above 0, but {wrong:,} events' is not")
            logs -= np.log2(chances)
        return logs

    def by_window(self, span: str) -> tuple[Events, pl.DataFrame]:
        """The events with each user's window as a user of its own, and their `user`, `window`."""
        assert self.events is not None
        events = self.events
        if events.min_history > 1:  # The least length is of a whole history, not of each window.
            events = events.where((self.lists.lengths > 0)[events.log.users]).unfiltered
        whole = events.log
        window = pl.Series(events.times).cast(pl.Datetime("us")).dt.truncate(span)
        ticks, users = window.to_physical().to_numpy(), whole.users
        starts = np.flatnonzero(np.r_[True, (np.diff(ticks) != 0) | (np.diff(users) != 0)])
        cut = replace(whole, offsets=np.r_[starts, len(ticks)], user_ids=Ids.count(len(starts)))
        window = window if span.endswith("h") else window.dt.date()
        keys = {
            "user": whole.user_ids.values.gather(users[starts]),
            "window": window.gather(starts),
        }
        return replace(events, log=cut), pl.DataFrame(keys)
