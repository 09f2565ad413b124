"""Batches of lists, and the one way to run a task on them all."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from pathlib import Path
from typing import Protocol

import numpy as np
import polars as pl

from recsys.base.arrays import Offsets, evenly
from recsys.base.errors import InputError
from recsys.base.notices import Notice, notify, summed
from recsys.batches.executors import Executor, Result
from recsys.batches.scratch import Scratch
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.data.log.events import Events
from recsys.data.log.stats import LogStats
from recsys.data.requests import Requests

CANDIDATES = "the candidates"
"""The name of lists that are to be re-ranked, and not only scored."""


@dataclass(frozen=True, eq=False)
class Batch:
    """Some lists, with their truth and their users' histories.

    The history's own counts are of these users alone; those of the log are in `Dataset.stats`.
    """

    ranked: Mapping[str, ItemLists]
    """The candidates, or each system's slates."""
    history: ItemLists | None = None
    truth: ItemLists | None = None
    events: Events | None = None
    """The history's events, unmerged, if extra columns were asked for."""
    extra: pl.DataFrame | None = None
    """Those columns, by the events' `source_rows`."""

    def load(self) -> "Batch":
        return self

    @property
    def keyed(self) -> list[ItemLists]:
        """All that has the lists' keys."""
        return [*self.ranked.values(), *([] if self.truth is None else [self.truth])]

    @cached_property
    def key_ids(self) -> Ids:
        return reduce(Ids.union, (lists.key_ids for lists in self.keyed))

    @property
    def requests(self) -> Requests | None:
        """For each of `key_ids`, from the first table that has it."""
        if not (parts := [lists.requests for lists in self.keyed if lists.requests is not None]):
            return None
        if len(parts) < len(self.keyed):
            raise InputError("some of the slates have a request column and others have none")
        places = np.concatenate([self.key_ids.locate(lists.key_ids) for lists in self.keyed])
        return Requests.joined(parts).take(np.unique(places, return_index=True)[1])

    @property
    def empty_lists(self) -> ItemLists:
        return ItemLists.empty(self.key_ids, Ids.count(0), self.requests)

    def take(self, keys: Ids, rows: Offsets) -> "Batch":
        """Only the lists whose keys are at these rows."""
        wanted = keys.take(rows)

        def some(lists: ItemLists) -> ItemLists:
            if not lists.key_ids.same_as(keys):
                return lists.among(wanted)
            return lists if len(rows) == len(keys) else lists.take(rows)

        ranked = {name: some(lists) for name, lists in self.ranked.items()}
        part = Batch(ranked, None, self.truth and some(self.truth))
        if self.history is None:
            return part
        if all(lists.requests is None for lists in part.keyed):
            return replace(part, history=some(self.history))
        users = reduce(Ids.union, (lists.user_ids for lists in part.keyed))
        return replace(part, history=self.history.among(users))

    def of_users(self, users: slice) -> "Batch":
        """Only these of the history's users, with their events."""
        assert self.history is not None
        rows, events, extra = np.arange(users.start, users.stop), self.events, self.extra
        if events is not None and extra is not None:
            own = slice(*events.log.offsets[[users.start, users.stop]])
            extra = extra.select(pl.all().gather(events.source_rows[own]))
            events = replace(
                events,
                log=events.log.take(rows),
                ratings=None if events.ratings is None else events.ratings[own],
                source_rows=np.arange(own.stop - own.start),
            )
        history = self.history.take(rows)
        ranked = {name: lists.for_keys(history.key_ids) for name, lists in self.ranked.items()}
        return Batch(ranked, history, None, events, extra)


class Loadable(Protocol):
    def load(self) -> Batch: ...


@dataclass(frozen=True, eq=False)
class Dataset(ABC):
    """A job's lists in batches, and what is known of them all."""

    executor: Executor
    stats: LogStats | None
    """Of the history."""
    ranked_stats: Mapping[str, LogStats]
    name: str
    headers: Mapping[str, str]
    """The name and the columns of the table of events."""
    scratch: Scratch | None
    """If the lists lie on disk, a folder for results that are as large."""
    subtopics: pl.DataFrame | None
    """Those that the truth gives for its items, if any."""
    _said: set[str] = field(default_factory=set, init=False)

    @property
    def folder(self) -> Path | None:
        return None if self.scratch is None else self.scratch.path

    def map(self, task: Callable[[Batch], Result], label: str = "") -> Iterator[Result]:
        """The task's result on each batch, in the order of the users.

        Notices are added up and given at the end, unless an earlier pass gave the same.
        """
        held: list[Notice] = []
        for result, notices in self.executor.outcomes(partial(_on, task), self.parts(label)):
            held = summed(held + notices)
            yield result
        for notice in held:
            if str(notice) not in self._said:
                self._said.add(str(notice))
                notify(notice)

    @abstractmethod
    def parts(self, label: str) -> Iterable[Loadable]:
        """`label` names a pass that takes long."""

    @abstractmethod
    def sample(self, most: int) -> Batch:
        """At most this many lists, evenly spaced among those of the first ranked table."""

    @abstractmethod
    def histories_at(self, rows: Offsets) -> ItemLists:
        """As `take` gives them from the whole history."""

    def whole_history(self) -> ItemLists:
        """For what cannot be fitted in batches, such as ALS."""
        assert self.stats is not None
        return self.histories_at(np.arange(self.stats.lists))

    def histories(self, most: int) -> ItemLists | None:
        """At most this many, evenly spaced."""
        return None if self.stats is None else self.histories_at(evenly(self.stats.lists, most))


@dataclass(frozen=True, eq=False)
class InMemory(Dataset):
    """One batch or, for a cluster, blocks of it."""

    whole: Batch
    by_history: bool = False
    """Whether blocks follow the history's users, and not the lists' keys."""

    def parts(self, label: str) -> Iterable[Batch]:
        whole, past = self.whole, self.whole.history
        if self.executor.is_local:
            return [whole]
        every = [*whole.keyed, *([] if past is None else [past])]
        self.executor.share(*(lists.item_ids for lists in every), past and past.unmerged)
        entries = sum(len(lists.items) for lists in every)
        if self.by_history and past is not None:
            return map(whole.of_users, self.executor.ranges(len(past), entries))
        keys = whole.key_ids
        blocks = self.executor.ranges(len(keys), entries)
        return (whole.take(keys, np.arange(at.start, at.stop)) for at in blocks)

    def sample(self, most: int) -> Batch:
        keys = next(iter(self.whole.ranked.values())).key_ids
        return self.whole.take(keys, evenly(len(keys), most))

    def histories_at(self, rows: Offsets) -> ItemLists:
        assert self.whole.history is not None
        history = self.whole.history
        return history if np.array_equal(rows, np.arange(len(history))) else history.take(rows)


def _on(task: Callable[[Batch], Result], part: Loadable) -> Result:
    return task(part.load())
