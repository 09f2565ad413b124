"""ItemLists: one ordered list of distinct items for each user, or for each request."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Protocol, cast
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from recsys.base.arrays import Doubles, Floats, Indices, Mask, Offsets, evenly, offsets_of, plain
from recsys.base.kernels.blocks import map_blocks
from recsys.data import ragged
from recsys.data.ids import Ids
from recsys.data.requests import Requests
from recsys.data.tallies import tally

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


class Unmerged(Protocol):
    def lists_before(self, lists: ItemLists) -> ItemLists:
        """The history of each request, from its user's events before its time."""


@dataclass(frozen=True, eq=False, repr=False)
class ItemLists:
    """Histories, candidates, slates and held-out items.

    Each list has a key in `key_ids`: its user or, where `requests` is set, its request.
    List u's items are `items[offsets[u]:offsets[u + 1]]`, as indices into `item_ids`. Candidates
    and slates run from best to worst, and `values` are scores. Histories run from old to new,
    `values` are weights, and `disliked` holds what was seen but is no interest.
    """

    offsets: Offsets
    items: Indices
    values: Floats | None
    key_ids: Ids
    item_ids: Ids
    disliked: ItemLists | None = None
    times: NDArray[np.int64] | None = None
    """When each entry of a history happened, in microseconds since 1970."""
    origins: Doubles | None = None
    """What was taken off each list's scores, where float32 could not tell them apart otherwise."""
    requests: Requests | None = None
    """Each list's user and time, where the keys are requests."""
    columns: Mapping[str, NDArray[np.floating[Any]]] = field(default_factory=dict)
    """Further numbers for each entry, such as other models' scores; NaN where there is none."""
    unmerged: Unmerged | None = None
    """The events behind a history, kept where requests need it as it was at earlier times."""

    @staticmethod
    def empty(key_ids: Ids, item_ids: Ids, requests: Requests | None = None) -> ItemLists:
        """An empty list for each key."""
        offsets, items = np.zeros(len(key_ids) + 1, np.int64), np.empty(0, np.int32)
        return ItemLists(offsets, items, None, key_ids, item_ids, requests=requests)

    @staticmethod
    def from_frame(frame: Any, **options: Any) -> ItemLists:
        """From a polars or pandas frame, or a file; `options` are those of `ReadOptions`.

        A table with a `score` or `rank` column is read as ranked lists, any other as events.
        """
        return _built_by("recsys.io.loading.lists:lists_from_frame", frame, **options)

    @staticmethod
    def from_arrays(
        items: ArrayLike,
        scores: ArrayLike | None = None,
        *,
        users: Any = None,
        ids: Any = None,
        distances: ArrayLike | None = None,
    ) -> ItemLists:
        """From (users, candidates) arrays, as implicit and FAISS return them; padding is dropped.

        Rows belong to `users`, by default 0, 1, 2... Integer items index `ids` if that is given,
        and are the ids themselves otherwise. `distances` stand in for scores where lower is
        better, as from FAISS's L2 index.
        """
        return _built_by(
            "recsys.data.matrices:lists_from_arrays", items, scores, users, ids, distances
        )

    @staticmethod
    def from_csr(matrix: Any, *, users: Any = None, ids: Any = None) -> ItemLists:
        """From any SciPy sparse (users, items) matrix. Entries of 0 or less count as disliked."""
        return _built_by("recsys.data.matrices:lists_from_sparse", matrix, users, ids)

    def key_columns(self) -> dict[str, pl.Series]:
        """Each list's `user`; or its `request`, and its user if requests have users."""
        if (requests := self.requests) is None:
            return {"user": self.key_ids.values}
        users = {"user": requests.user_column()} if len(requests.user_ids) else {}
        return {"request": self.key_ids.values, **users}

    def to_frame(self, value: str = "score") -> pl.DataFrame:
        """The columns `user`, `item`, `rank` (from 1) and, if there are any, `request`, `score`."""
        columns = {name: ids.gather(self.users) for name, ids in self.key_columns().items()} | {
            "item": self.item_ids.values.gather(self.items),
            "rank": pl.Series(self.positions + 1),
        }
        if (values := self.as_given().values) is not None:
            columns[value] = pl.Series(values, nan_to_null=True)
        for name, scores in self.columns.items():
            if name.startswith("score_"):
                columns[name] = pl.Series(scores, nan_to_null=True)
        if self.times is not None:
            columns["timestamp"] = pl.Series(self.times).cast(pl.Datetime("us"))
        return pl.DataFrame(columns)

    def to_csr(self) -> csr_matrix[np.float32]:
        """A (users, items) matrix of the values, or of ones; it shares no memory with the lists."""
        from scipy.sparse import csr_matrix

        if (values := self.as_given().values) is None:
            values = np.ones(len(self.items), np.float32)
        shape = (len(self), len(self.item_ids))
        return csr_matrix((values, self.items, self.offsets), shape=shape, copy=True)

    def as_given(self) -> ItemLists:
        """With the `origins` back in the values, for uses where more than differences matter."""
        if self.origins is None or self.values is None:
            return self
        values = plain(self.values + np.repeat(self.origins, self.lengths), np.float32)
        return replace(self, values=values, origins=None)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __repr__(self) -> str:
        keys = "users" if self.requests is None else "requests"
        return f"ItemLists({len(self):,} {keys}, {len(self.items):,} entries)"

    @cached_property
    def lengths(self) -> Offsets:
        return np.diff(self.offsets)

    @cached_property
    def longest(self) -> int:
        return int(self.lengths.max(initial=0))

    @cached_property
    def item_counts(self) -> Offsets:
        """How many lists hold each item."""
        return tally(self.items, len(self.item_ids))

    @property
    def user_ids(self) -> Ids:
        """The users whose lists these are."""
        if (requests := self.requests) is None:
            return self.key_ids
        return requests.user_ids.take(np.unique(requests.users[requests.users >= 0]))

    @property
    def ids_in_use(self) -> Ids:
        """The items that some list holds."""
        return self.item_ids.take(np.flatnonzero(self.item_counts))

    @property
    def items_in_use(self) -> int:
        return int(np.count_nonzero(self.item_counts))

    @cached_property
    def active_users(self) -> int:
        """How many lists are not empty."""
        return int(np.count_nonzero(self.lengths))

    @property
    def users(self) -> Indices:
        """The user of each entry."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    @property
    def positions(self) -> Indices:
        """The place of each entry in its list, from 0."""
        positions = np.empty(len(self.items), np.int32)
        ragged.number_entries(self.offsets, positions)
        return positions

    def where(self, keep: Mask) -> ItemLists:
        """Only the entries marked in `keep`."""
        return self if keep.all() else self.gather(keep, offsets_of(self.count(keep)))

    def count(self, marked: Mask) -> Offsets:
        """How many entries of each list are marked."""
        counts = np.empty(len(self), np.int64)
        ragged.count_marked(self.offsets, marked, counts)
        return counts

    def sum(self, values: NDArray[Any]) -> Doubles:
        """The sum over each list of a value that every entry has."""
        sums, filled = np.zeros(len(self)), self.lengths > 0
        sums[filled] = np.add.reduceat(values, self.offsets[:-1][filled], dtype=np.float64)
        return sums

    def split_by_liking(self, liked: Mask) -> ItemLists:
        """The liked entries, with the others kept aside as `disliked`."""
        return self if liked.all() else replace(self.where(liked), disliked=self.where(~liked))

    def extended(self, more: ItemLists) -> ItemLists:
        """Each list, then the same user's new items in `more`, which has the same users."""
        item_ids = self.item_ids.union(more.item_ids)
        offsets, order = group_rows(np.concatenate([self.users, more.users]), len(self))
        items = np.concatenate([self.items, item_ids.locate(more.item_ids)[more.items]])[order]
        values = None
        if self.values is not None and more.values is not None:
            values = np.concatenate([self.values, more.values])[order]
        columns = {
            name: np.concatenate(
                [ours, more.columns.get(name, np.full(len(more.items), np.nan, ours.dtype))]
            )[order]
            for name, ours in self.columns.items()
        }
        both = replace(self, offsets=offsets, items=items, values=values, item_ids=item_ids)
        return replace(both, disliked=None, times=None, columns=columns).distinct()

    def head(self, k: int) -> ItemLists:
        return self if self.longest <= k else self.where(self.positions < k)

    def tail(self, k: int) -> ItemLists:
        if self.longest <= k:
            return self
        firsts = np.repeat((self.lengths - k).astype(np.int32), self.lengths)
        return self.where(self.positions >= firsts)

    def repeat_gaps(self) -> Indices:
        """For every entry, how far back in its list the item first came; 0 if it is the first."""
        gaps = np.zeros(len(self.items), np.int32)
        task = partial(ragged.find_repeats, self.offsets, self.items, len(self.item_ids), gaps)
        map_blocks(task, len(self), len(gaps))
        return gaps

    def first_occurrences(self) -> Offsets:
        """For every entry, the earliest entry of its list with the same item."""
        return np.arange(len(self.items)) - self.repeat_gaps()

    def distinct(self) -> ItemLists:
        gaps = self.repeat_gaps()
        return self.where(gaps == 0) if np.count_nonzero(gaps) else self

    def order_by(self, keys: ArrayLike) -> Offsets:
        """The entries of each list by rising key; ties keep their order."""
        order, doubles = np.arange(len(self.items)), plain(keys, np.float64)
        longest = self.longest

        def sort(start: int, stop: int) -> None:
            spare = np.empty(longest, np.int64)
            ragged.sort_lists(self.offsets, doubles, order, spare, start, stop)

        map_blocks(sort, len(self), len(order))
        return order

    def reordered(self, order: Offsets) -> ItemLists:
        return self.gather(order, self.offsets)

    def shared_with(self, other: ItemLists) -> Mask:
        """Which entries are also in the same user's list in `other`."""
        shared = np.zeros(len(self.items), np.bool_)
        task = partial(
            ragged.mark_shared,
            *(self.offsets, self.items, len(self.item_ids), other.offsets, other.items),
            other.key_ids.locate(self.key_ids),
            self.item_ids.locate(other.item_ids),
            shared,
        )
        map_blocks(task, len(self), len(shared))
        return shared

    def without(self, seen: ItemLists) -> ItemLists:
        """Drop what each user has in `seen`, liked or not."""
        unseen = self.where(~self.shared_with(seen))
        return unseen if seen.disliked is None else unseen.without(seen.disliked)

    def for_keys(self, key_ids: Ids) -> ItemLists:
        """The lists of these users, in their order; empty for a user who has none."""
        if self.key_ids.same_as(key_ids):
            return self
        alive = _SELECTIONS.setdefault(self, WeakValueDictionary())
        if (found := alive.get(id(key_ids))) is None:
            disliked = None if self.disliked is None else self.disliked.for_keys(key_ids)
            found = replace(self._rows(self.key_ids.locate(key_ids), key_ids), disliked=disliked)
            alive[id(key_ids)] = found
        return found

    def for_lists(self, lists: ItemLists) -> ItemLists:
        """The history of each list's user, under the list's key; before its time, if it has one."""
        if (requests := lists.requests) is None:
            return self.for_keys(lists.key_ids)
        if requests.times is not None and self.unmerged is not None:
            return self.unmerged.lists_before(lists)
        rows = np.append(self.key_ids.locate(requests.user_ids), -1)[requests.users]
        own = replace(self._rows(rows, lists.key_ids), requests=requests, disliked=None)
        if requests.times is not None:
            own = own._before(requests.times)
        return (
            own if self.disliked is None else replace(own, disliked=self.disliked.for_lists(lists))
        )

    def _before(self, limits: NDArray[np.int64]) -> ItemLists:
        """An entry that merges later events too counts as its first event alone."""
        if self.times is None:
            return self
        own = self.where(self.times < np.repeat(limits, self.lengths))
        if "last_time" not in own.columns:
            return own
        assert own.times is not None
        count, last = own.columns["count"], own.columns["last_time"]
        later = last >= np.repeat(limits, own.lengths)
        first = {"count": np.where(later, 1, count), "last_time": np.where(later, own.times, last)}
        weights = own.values
        if weights is not None:
            weights = plain(np.where(later, weights / count, weights), np.float32)
        return replace(own, values=weights, columns={**own.columns, **first})

    def take(self, users: NDArray[np.integer[Any]]) -> ItemLists:
        """The lists at these indices."""
        taken = self._rows(users, self.key_ids.take(users))
        disliked = None if self.disliked is None else self.disliked._rows(users, taken.key_ids)
        return replace(taken, disliked=disliked, unmerged=self.unmerged)

    def among(self, key_ids: Ids) -> ItemLists:
        """Only the users who are also in `key_ids`."""
        rows = np.flatnonzero(key_ids.locate(self.key_ids) >= 0)
        return self if len(rows) == len(self) else self.take(rows)

    def sample(self, most: int, seed: int) -> ItemLists:
        """At most this many users, at random."""
        if len(self) <= most:
            return self
        return self.take(
            np.sort(np.random.default_rng(seed).choice(len(self), most, replace=False))
        )

    def evenly(self, most: int) -> ItemLists:
        """At most this many lists, evenly spaced."""
        return self if len(self) <= most else self.take(evenly(len(self), most))

    def _rows(self, rows: NDArray[np.integer[Any]], key_ids: Ids) -> ItemLists:
        lengths = np.where(rows < 0, 0, self.offsets[rows + 1] - self.offsets[rows])
        offsets = offsets_of(lengths)
        entries = np.repeat(self.offsets[rows] - offsets[:-1], lengths)
        entries += np.arange(offsets[-1])
        origins = None if self.origins is None else self.origins[rows]
        requests = self.requests and self.requests.take(rows)
        taken = self.gather(entries, offsets)
        return replace(taken, key_ids=key_ids, origins=origins, requests=requests)

    def gather(self, entries: Offsets | Mask, offsets: Offsets) -> ItemLists:
        """New lists, at `offsets`, of these entries."""
        values = None if self.values is None else self.values[entries]
        times = None if self.times is None else self.times[entries]
        columns = {name: column[entries] for name, column in self.columns.items()}
        return replace(
            self,
            offsets=offsets,
            items=self.items[entries],
            values=values,
            times=times,
            columns=columns,
            unmerged=None,
        )


# Several parts of a job ask for the same users' histories, and share one copy while it is in use.
_SELECTIONS: WeakKeyDictionary[ItemLists, WeakValueDictionary[int, ItemLists]] = WeakKeyDictionary()


def _built_by(loader: str, *arguments: Any, **options: Any) -> ItemLists:
    """Loaders are found by name when they are needed, since they import this type."""
    return cast(ItemLists, resolve_name(loader)(*arguments, **options))


def group_rows(users: Indices, user_count: int) -> tuple[Offsets, Offsets]:
    """The offsets of each user's rows, and the stable order that brings those rows together."""
    offsets = offsets_of(tally(users, user_count))
    order = np.empty(len(users), np.int64)
    ragged.place_by_user(users, offsets.copy(), order)
    return offsets, order
