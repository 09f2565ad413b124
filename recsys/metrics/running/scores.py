"""Each list's values, measured batch by batch and read back one metric at a time."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from recsys.base.arrays import Doubles, Offsets, offsets_of
from recsys.batches.scratch import Scratch
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.metrics.attention import Exposure
from recsys.metrics.registry import find_metric
from recsys.metrics.scoring import Metric, Reference, ScoredSlates

Portable = Sequence[str | Metric]
_MOST_VALUES = 50_000_000


def portable(metrics: Sequence[Metric]) -> Portable:
    """Built-in metrics travel by name, so that workers use their own compiled kernels."""
    return [one.name if one.compute.__module__.startswith("recsys.") else one for one in metrics]


@dataclass(frozen=True, eq=False)
class BatchScores:
    """Arrays by name, or the files that hold them. A system's names start with its number."""

    size: int
    arrays: Mapping[str, NDArray[Any] | Path]

    @classmethod
    def of(
        cls,
        systems: Sequence[ItemLists],
        reference: Reference,
        metrics: Portable,
        scratch: Path | None = None,
    ) -> Self:
        """With `scratch`, the metrics' values go there as soon as they are found."""
        arrays: dict[str, NDArray[Any] | Path] = {}
        for number, lists in enumerate(systems):
            shown = ScoredSlates.of(lists, reference)
            arrays |= {
                f"{number}-lengths": shown.slates.lengths,
                f"{number}-items": shown.slates.items,
            }
            for at, metric in enumerate(map(find_metric, metrics)):
                values = np.asarray(metric.values(shown))
                arrays[f"{number}-{at}"] = values if scratch is None else _saved(values, scratch)
        if reference.truth is not None:
            arrays["relevant"] = reference.relevant
        return cls(len(reference.users), arrays)

    def stored(self, reference: Reference, scratch: Path) -> Self:
        """On disk, with what segments need of the histories, which will be gone."""
        arrays = {name: self[name] for name in self.arrays}
        if reference.history is not None:
            arrays["activity"] = reference.own_history.lengths
            if reference.space is not None:
                arrays["breadth"] = reference.history_density
        return replace(self, arrays={name: _saved(own, scratch) for name, own in arrays.items()})

    def __getitem__(self, name: str) -> NDArray[Any]:
        found = self.arrays[name]
        return np.load(found) if isinstance(found, Path) else found


def _saved(values: NDArray[Any], scratch: Path) -> Path:
    np.save(file := scratch / f"{uuid.uuid4().hex}.npy", values)
    return file


@dataclass(frozen=True, eq=False)
class Scores:
    """All the batches' scores, end to end."""

    batches: Sequence[BatchScores]
    numbers: Mapping[str, int]
    """Each system's number. One set of slates can go by two names, such as `tuned`."""
    item_ids: Sequence[Ids]
    """By number."""
    slates: Sequence[ItemLists] = ()
    """By number, if they are at hand."""
    members: Offsets | None = None
    """The lists that count, if not all."""
    scratch: object = None
    """Keeps the batches' files."""

    @classmethod
    def of(
        cls, slates: Mapping[str, ItemLists], reference: Reference, metrics: Sequence[Metric]
    ) -> Self:
        """Of one batch."""
        distinct = list(dict.fromkeys(slates.values()))
        numbers = {name: distinct.index(lists) for name, lists in slates.items()}
        many = len(distinct) * len(metrics) * len(reference.users) > _MOST_VALUES
        scratch = Scratch() if many else None
        batch = BatchScores.of(distinct, reference, metrics, scratch.path if scratch else None)
        item_ids = [lists.item_ids for lists in distinct]
        return cls([batch], numbers, item_ids, distinct, scratch=scratch)

    def take(self, rows: Offsets) -> Self:
        return replace(self, members=rows if self.members is None else self.members[rows])

    def holds(self, name: str) -> bool:
        return name in self.batches[0].arrays

    def column(self, name: str) -> NDArray[Any]:
        pieces = [batch[name][chosen] for batch, chosen in self._chosen()]
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    def values(
        self, reference: Reference, metrics: Sequence[Metric]
    ) -> dict[str, Mapping[str, Doubles | float]]:
        each = [_Values(self, at, reference, metrics) for at in range(len(self.item_ids))]
        return {name: each[number] for name, number in self.numbers.items()}

    def exposure(self, number: int, reference: Reference) -> Exposure:
        parts = (self._shown(number, *each) for each in self._chosen())
        return reduce(add, (ScoredSlates(reference, part).exposure for part in parts))

    def shown(self, number: int, reference: Reference) -> ScoredSlates:
        """All of a system's slates."""
        if self.slates:
            return ScoredSlates.of(self.slates[number], reference)
        parts = [self._shown(number, *each) for each in self._chosen()]
        offsets = offsets_of(np.concatenate([part.lengths for part in parts]))
        items = np.concatenate([part.items for part in parts])
        lists = ItemLists(offsets, items, None, reference.users, self.item_ids[number])
        return ScoredSlates(reference, lists)

    def _shown(self, number: int, batch: BatchScores, chosen: Offsets | slice) -> ItemLists:
        offsets, items = offsets_of(batch[f"{number}-lengths"]), batch[f"{number}-items"]
        lists = ItemLists(offsets, items, None, Ids.count(batch.size), self.item_ids[number])
        return lists if isinstance(chosen, slice) else lists.take(chosen)

    def _chosen(self) -> Iterator[tuple[BatchScores, Offsets | slice]]:
        starts = offsets_of([batch.size for batch in self.batches])
        for at, batch in enumerate(self.batches):
            if self.members is None:
                yield batch, slice(None)
            else:
                first, last = np.searchsorted(self.members, starts[at : at + 2])
                yield batch, self.members[first:last] - starts[at]


class _Values(Mapping[str, Doubles | float]):
    """One system's values, by metric."""

    def __init__(
        self, scores: Scores, number: int, reference: Reference, metrics: Sequence[Metric]
    ) -> None:
        self._scores, self._number, self._reference = scores, number, reference
        self._metrics = {one.name: (f"{number}-{at}", one) for at, one in enumerate(metrics)}
        self._whole: dict[str, float] = {}
        self._exposure: Exposure | None = None

    def __getitem__(self, name: str) -> Doubles | float:
        key, metric = self._metrics[name]
        if self._scores.batches[0][key].ndim:
            return self._scores.column(key)
        if name not in self._whole:
            self._whole[name] = self._of_whole_system(key, metric)
        return self._whole[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._metrics)

    def __len__(self) -> int:
        return len(self._metrics)

    def _of_whole_system(self, key: str, metric: Metric) -> float:
        scores = self._scores
        if len(scores.batches) == 1 and scores.members is None:
            return float(scores.batches[0][key])
        if metric.from_exposure is None:
            return float(metric.values(scores.shown(self._number, self._reference)))
        self._exposure = self._exposure or scores.exposure(self._number, self._reference)
        return metric.from_exposure(self._exposure, self._reference)
