"""Re-ranking part by part, with the slates that the whole batch would get in memory.

What a slate takes from other users is found first: the usual densities, popularity and prices.
"""

import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from recsys.base.arrays import Doubles, Offsets, offsets_of
from recsys.base.limits import check_candidates
from recsys.base.workers import Result
from recsys.data.embeddings import Embeddings
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.data.parts.partition import Partition
from recsys.data.parts.runs import joined
from recsys.data.parts.spilled import Spilled, Tally
from recsys.data.tables.write import write_table
from recsys.density.shrinkage import Population
from recsys.density.statistic import Densities, densities
from recsys.rerank.base import Method
from recsys.rerank.density import Density
from recsys.rerank.explanation import explanation
from recsys.rerank.exposure import pricing_users
from recsys.rerank.gain.learned import LearnedGain
from recsys.rerank.norms import Norms, Spread
from recsys.rerank.request import Request, evenly

Part = tuple[Spilled, Spilled | None]


def slates_table(
    request: Request, slates: ItemLists, weighed: Request, explain: bool
) -> pl.DataFrame:
    return explanation(request, slates, weighed) if explain else slates.to_frame()


@dataclass(frozen=True, eq=False)
class Stream:
    partition: Partition
    pools: Spilled
    events: Spilled | None
    blank: Request
    """With all that the parts have in common, and none of their users."""
    gain: LearnedGain | None

    def fitted(self, reranker: Method) -> Self:
        """With the batch's norms and bonus. No pass is made that the setting has no use for."""
        if not isinstance(reranker, Density):
            return self
        population, tally = self._histories()
        spread, sizes, items = Spread.of(np.empty(0)), np.empty(0, np.int64), 0
        if reranker.pool_slope or reranker.exposure:
            spread, sizes, items = self._candidates()
        norms = Norms(population=population, pools=spread, bias=self.blank.bias)
        request = blank = replace(self.blank, known_norms=norms)
        if self.events is not None and tally is not None:
            request = replace(blank, history=tally.onto(self.events.outline()))
        if reranker.exposure:
            most = pricing_users(items, blank.k)
            request = self._sample(blank, evenly(most, int(sizes.sum())), sizes, tally)
        return replace(self, blank=replace(blank, known_bonus=reranker.item_bonus(request)))

    def write(self, reranker: Method, explain: bool, scratch: Path, out: Path) -> int:
        """Returns how many users have a slate."""
        self.partition.workers.share(self.blank)
        task = partial(_write_part, self.blank, self.gain, reranker, explain, scratch)
        label = f"Re-ranking {self.pools.rows:,} candidates in {self.partition.count} parts."
        files, users, events = zip(*self._map(task, label), strict=True)
        if self.gain is not None:
            self.gain.warn_if_stale(sum(events))
        parts = [pl.scan_parquet(file, glob=False, hive_partitioning=False) for file in files]
        write_table(pl.concat(parts, how="vertical_relaxed"), out)
        return int(sum(users))

    def _map(self, task: Callable[[Part], Result], label: str) -> Iterator[Result]:
        parts = self.partition.parts(self.pools, self.events, label=label)
        return self.partition.workers.map(task, parts)

    def _histories(self) -> tuple[Population | None, Tally | None]:
        if (events := self.events) is None:
            return None, None
        workers, space = self.partition.workers, self.blank.space
        found, tally = [], Tally(np.zeros(len(events.ids["item"]), np.int64), 0)
        task = partial(_measure_histories, space, bool(self.partition.numeric))
        for of_part, *measured in self._map(task, "Measuring the histories."):
            tally += of_part
            found.append(measured)
        n, density, users = zip(*found, strict=True)
        sizes, order = np.array([len(part) for part in n]), np.arange(sum(map(len, n)))
        if all(part is not None for part in users):
            order[Ids.encode(joined(users))[1]] = order.copy()

        def with_errors(sample: Offsets) -> Densities:
            rows = np.sort(order[sample])
            parts = zip(self.partition.parts(events), _by_part(rows, sizes), strict=True)
            some = ((part, wanted) for (part,), wanted in parts if len(wanted))
            lists = _stacked(list(workers.map(_some_histories, some)))
            return densities(lists.take(np.searchsorted(rows, order[sample])), space, errors=True)

        whole = Densities(np.concatenate(n)[order], np.concatenate(density)[order], np.empty(0))
        return Population.of(whole, with_errors), tally

    def _candidates(self) -> tuple[Spread, Offsets, int]:
        """The spread of the pools' densities, each part's users, and the number of items in use."""
        found, items = [], Ids.count(0)
        task = partial(_measure_pools, self.blank, self.gain)
        for density, of_part in self._map(task, "Measuring the candidates."):
            found.append(density)
            items = of_part.union(items)
        return Spread.of(np.concatenate(found)), np.array(list(map(len, found))), len(items)

    def _sample(
        self, blank: Request, rows: Offsets, sizes: Offsets, tally: Tally | None
    ) -> Request:
        parts = self.partition.parts(self.pools, self.events, label="Drawing users for prices.")
        some = (pair for pair in zip(parts, _by_part(rows, sizes), strict=True) if len(pair[1]))
        pools, histories = zip(*self.partition.workers.map(_some_users, some), strict=True)
        past = None if tally is None else tally.onto(_stacked(histories))
        request = replace(blank, is_sample=True).with_lists(_stacked(pools), past)
        return request if self.gain is None else self.gain.apply(request)


def _requests(blank: Request, gain: LearnedGain | None, part: Part) -> tuple[Request, Request]:
    """As the model gave it, and with the learned gain."""
    pool = part[0].ranked()
    check_candidates(pool.longest)
    request = blank.with_lists(pool, None if part[1] is None else part[1].history())
    return request, gain.apply(request) if gain and len(pool) else request


def _write_part(
    blank: Request,
    gain: LearnedGain | None,
    reranker: Method,
    explain: bool,
    scratch: Path,
    part: Part,
) -> tuple[Path, int, int]:
    request, weighed = _requests(blank, gain, part)
    slates, file = reranker.deliver(weighed), scratch / f"{uuid.uuid4().hex}.parquet"
    slates_table(request, slates, weighed, explain).write_parquet(file, compression="lz4")
    return file, slates.active_users, 0 if request.history is None else len(request.history.items)


def _measure_histories(space: Embeddings, numeric: bool, part: Part) -> tuple[Any, ...]:
    """The ids come too if their type differs from the candidates', as their order may then."""
    assert part[1] is not None
    history = part[1].history()
    measured, users = densities(history, space), history.user_ids.values
    in_order = users.dtype.is_integer() == numeric
    return Tally.of(history), measured.n, measured.density, None if in_order else users


def _measure_pools(blank: Request, gain: LearnedGain | None, part: Part) -> tuple[Doubles, Ids]:
    request = _requests(blank, gain, part)[1]
    pools = request.candidates
    return request.pool_density, pools.item_ids.take(np.flatnonzero(pools.item_counts))


def _some_histories(wanted: tuple[Spilled, Offsets]) -> ItemLists:
    return wanted[0].history(wanted[1])


def _some_users(wanted: tuple[Part, Offsets]) -> tuple[ItemLists, ItemLists | None]:
    (pools, events), rows = wanted
    pool = pools.ranked(rows)
    return pool, None if events is None else events.history().for_users(pool.user_ids)


def _by_part(rows: Offsets, sizes: Offsets) -> list[Offsets]:
    """Sorted rows of the whole, as rows of each part."""
    starts = offsets_of(sizes)
    pieces = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    return [piece - start for piece, start in zip(pieces, starts[:-1], strict=True)]


def _stacked(parts: Any) -> ItemLists:
    """The lists of several parts of one table, end to end."""
    first: ItemLists = parts[0]
    disliked = None
    if any(part.disliked is not None for part in parts):
        disliked = _stacked(
            [part.head(0) if part.disliked is None else part.disliked for part in parts]
        )
    return ItemLists(
        offsets_of(np.concatenate([part.lengths for part in parts])),
        np.concatenate([part.items for part in parts]),
        None if first.values is None else np.concatenate([part.values for part in parts]),
        Ids(joined([part.user_ids.values for part in parts])),
        first.item_ids,
        disliked and replace(disliked, disliked=None),
    )
