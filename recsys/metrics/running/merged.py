"""An evaluation whose users' values lie on disk, and are read one metric at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recsys.base.arrays import Doubles, Offsets, offsets_of
from recsys.batches.partition import Scratch
from recsys.batches.runs import joined
from recsys.batches.spilled import Tally
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.io.tables.read import Source
from recsys.metrics.evaluation import Evaluation, Values
from recsys.metrics.exposure import FROM_COUNTS
from recsys.metrics.scoring import Reference, ScoredSlates
from recsys.metrics.segments import segment_users


@dataclass(frozen=True, eq=False)
class Stored:
    """What the workers wrote: a folder of arrays for each part."""

    scratch: Scratch
    folders: Sequence[Path]
    sizes: Offsets
    item_ids: dict[str, Ids]
    """Of each system."""
    members: Offsets | None = None
    """The users that count, if not all."""

    def column(self, name: str) -> NDArray[Any]:
        return np.concatenate([values[chosen] for values, chosen in self._each(name)])

    def users(self) -> Ids:
        files = [(folder / "users.ids").read_bytes() for folder in self.folders]
        users = Ids(joined([pl.read_ipc(file).to_series() for file in files]))
        return users if self.members is None else users.take(self.members)

    def times_shown(self, number: int, items: int) -> Offsets:
        counts = np.zeros(items, np.int64)
        both = zip(self._each(f"{number}-lengths"), self._each(f"{number}-items"), strict=True)
        for (lengths, chosen), (shown, _) in both:
            counted = np.zeros(len(lengths), np.bool_)
            counted[chosen] = True
            counts += np.bincount(shown[np.repeat(counted, lengths)], minlength=items)
        return counts

    def _each(self, name: str) -> Iterator[tuple[NDArray[Any], Offsets | slice]]:
        starts = offsets_of(self.sizes)
        for at, folder in enumerate(self.folders):
            chosen: Offsets | slice = slice(None)
            if self.members is not None:
                first, last = np.searchsorted(self.members, starts[at : at + 2])
                chosen = self.members[first:last] - starts[at]
            yield np.load(folder / f"{name}.npy"), chosen


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MergedEvaluation(Evaluation):
    """Its `slates` are not kept, and its `reference` has no users' lists."""

    stored: Stored

    @classmethod
    def of(cls, stored: Stored, blank: Reference, metrics: Sequence[Any]) -> "MergedEvaluation":
        reference = replace(blank, users=stored.users())
        known: dict[str, Any] = {}
        if blank.truth is not None:
            known["relevant"] = stored.column("relevant")
        if blank.history is not None:
            lengths = stored.column("activity")
            known["own_history"] = replace(blank.history, offsets=offsets_of(lengths))
            if blank.space is not None:
                known["history_density"] = stored.column("breadth")
        vars(reference).update(known)
        return cls(reference, {}, metrics, stored=stored)

    @cached_property
    def values(self) -> dict[str, Values]:
        return {name: _Values(self, at, name) for at, name in enumerate(self.stored.item_ids)}

    def by_segment(self, by: str, users: Source | None = None) -> dict[str, Evaluation]:
        groups, own = self.segments.get(by) or segment_users(by, self.reference, users), {}
        for name, rows in groups.items():
            members = rows if self.stored.members is None else self.stored.members[rows]
            own[name] = self.of(replace(self.stored, members=members), self.reference, self.metrics)
        return dict(own)


class _Values(Mapping[str, Doubles | float]):
    def __init__(self, evaluation: MergedEvaluation, number: int, system: str) -> None:
        self._stored, self._reference = evaluation.stored, evaluation.reference
        self._number, self._items = number, evaluation.stored.item_ids[system]
        self._metrics = {one.name: (at, one) for at, one in enumerate(evaluation.metrics)}

    def __getitem__(self, name: str) -> Doubles | float:
        at, metric = self._metrics[name]
        if metric in FROM_COUNTS:
            return metric.compute(self._shown)
        return self._stored.column(f"{self._number}-{at}")

    def __iter__(self) -> Iterator[str]:
        return iter(self._metrics)

    def __len__(self) -> int:
        return len(self._metrics)

    @cached_property
    def _shown(self) -> ScoredSlates:
        nobody = ItemLists(offsets_of([]), np.empty(0, np.int32), None, Ids.count(0), self._items)
        counts = self._stored.times_shown(self._number, len(self._items))
        return ScoredSlates(self._reference, Tally(counts, 0).onto(nobody))
