"""Re-ranking part by part, with the slates that the whole batch would get in memory.

What a slate takes from other users is found first: the usual densities, popularity and prices.
"""

import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from recsys.base.arrays import Doubles, Offsets, evenly, offsets_of
from recsys.base.limits import check_candidates
from recsys.batches.executors import Result, with_warnings
from recsys.batches.partition import Partition
from recsys.batches.runs import joined, scan_parts
from recsys.batches.sampling import histories_at, map_rows, stacked
from recsys.batches.spilled import Spilled
from recsys.data.embeddings import Embeddings
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.density.shrinkage import Population
from recsys.density.statistic import Densities, densities
from recsys.io.formats.write import write_table
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.explanation import explanation
from recsys.rerank.gain.learned import LearnedGain
from recsys.rerank.method import Method
from recsys.rerank.methods.density import Density
from recsys.rerank.norms import Norms, Spread
from recsys.rerank.terms.exposure import pricing_users

Part = tuple[Spilled, Spilled | None]


def slates_table(
    batch: PreparedBatch, slates: ItemLists, weighed: PreparedBatch, explain: bool
) -> pl.DataFrame:
    return explanation(batch, slates, weighed) if explain else slates.to_frame()


@dataclass(frozen=True, eq=False)
class Stream:
    partition: Partition
    pools: Spilled
    events: Spilled | None
    blank: PreparedBatch
    """With all that the parts have in common, and none of their users."""
    gain: LearnedGain | None

    def fitted(self, reranker: Method) -> Self:
        """With the batch's norms and bonus. No pass is made that the setting has no use for."""
        if not isinstance(reranker, Density):
            return self
        population = self._population()
        spread, sizes, items = Spread.of(np.empty(0)), np.empty(0, np.int64), 0
        if reranker.pool_slope or reranker.exposure:
            spread, sizes, items = self._candidates()
        norms = Norms(population=population, pools=spread, bias=self.blank.bias)
        batch = blank = replace(self.blank, known_norms=norms)
        if self.events is not None:
            batch = replace(blank, history=self.events.outline())
        if reranker.exposure:
            most = pricing_users(items, blank.k)
            batch = self._sample(blank, evenly(int(sizes.sum()), most), sizes)
        bonus, _ = with_warnings(reranker.item_bonus, batch)  # A sample's counts would mislead.
        return replace(self, blank=replace(blank, known_bonus=bonus))

    def write(self, reranker: Method, explain: bool, scratch: Path, out: Path) -> int:
        """Returns how many users have a slate."""
        self.partition.workers.share(self.blank)
        task = partial(_write_part, self.blank, self.gain, reranker, explain, scratch)
        label = f"Re-ranking {self.pools.rows:,} candidates in {self.partition.count} parts."
        found, capped = [], Ids.count(0)
        for of_part, *written in self._map(task, label):
            capped = of_part.union(capped)
            found.append(written)
        files, users, events = zip(*found, strict=True)
        # Parts share items, so those that no cap holds are counted here, as one user's.
        items = np.arange(len(capped), dtype=np.int32)
        pool = ItemLists(offsets_of([len(items)]), items, None, Ids.count(1), capped)
        _ = replace(self.blank, candidates=pool).cap_groups
        if self.gain is not None:
            self.gain.warn_if_stale(sum(events))
        write_table(scan_parts(files), out)
        return int(sum(users))

    def _map(self, task: Callable[[Part], Result], label: str) -> Iterator[Result]:
        return self.partition.map(task, self.pools, self.events, label=label)

    def _population(self) -> Population | None:
        if (events := self.events) is None:
            return None
        space = self.blank.space
        task = partial(_measure_histories, space, bool(self.partition.numeric))
        found = self.partition.map(task, events, label="Measuring the histories.")
        n, density, users = zip(*found, strict=True)
        order = np.arange(sum(map(len, n)))
        if all(part is not None for part in users):
            order[Ids.encode(joined(users))[1]] = order.copy()

        def with_errors(some: Offsets) -> Densities:
            return densities(histories_at(self.partition, events, order[some]), space, errors=True)

        whole = Densities(np.concatenate(n)[order], np.concatenate(density)[order], np.empty(0))
        return Population.of(whole, with_errors)

    def _candidates(self) -> tuple[Spread, Offsets, int]:
        """The spread of the pools' densities, each part's users, and the number of items in use."""
        found, items = [], Ids.count(0)
        task = partial(_measure_pools, self.blank, self.gain)
        for density, of_part in self._map(task, "Measuring the candidates."):
            found.append(density)
            items = of_part.union(items)
        return Spread.of(np.concatenate(found)), np.array(list(map(len, found))), len(items)

    def _sample(self, blank: PreparedBatch, rows: Offsets, sizes: Offsets) -> PreparedBatch:
        found = map_rows(self.partition, _some_users, rows, sizes, self.pools, self.events)
        pools, histories = zip(*found, strict=True)
        tally = None if self.events is None else self.events.tally
        past = None if tally is None else tally.onto(stacked(histories))
        batch = replace(blank, is_sample=True).with_lists(stacked(pools), past)
        return batch if self.gain is None else self.gain.apply(batch)


def _requests(
    blank: PreparedBatch, gain: LearnedGain | None, part: Part
) -> tuple[PreparedBatch, PreparedBatch]:
    """As the model gave it, and with the learned gain."""
    pool = part[0].ranked()
    check_candidates(pool.longest)
    batch = blank.with_lists(pool, None if part[1] is None else part[1].history())
    return batch, gain.apply(batch) if gain and len(pool) else batch


def _write_part(
    blank: PreparedBatch,
    gain: LearnedGain | None,
    reranker: Method,
    explain: bool,
    scratch: Path,
    part: Part,
) -> tuple[Ids, Path, int, int]:
    """The items that caps apply to, the file, and how many slates and events it is from."""
    batch, weighed = _requests(blank, gain, part)
    caps, _ = with_warnings(attrgetter("cap_groups"), weighed)
    slates, file = reranker.deliver(weighed), scratch / f"{uuid.uuid4().hex}.parquet"
    slates_table(batch, slates, weighed, explain).write_parquet(file, compression="lz4")
    capped = Ids.count(0) if caps is None else weighed.candidates.ids_in_use
    events = 0 if batch.history is None else len(batch.history.items)
    return capped, file, slates.active_users, events


def _measure_histories(space: Embeddings, numeric: bool, part: tuple[Spilled]) -> tuple[Any, ...]:
    """The ids come too if their type differs from the candidates', as their order may then."""
    history = part[0].history()
    measured, users = densities(history, space), history.key_ids.values
    return measured.n, measured.density, None if users.dtype.is_integer() == numeric else users


def _measure_pools(
    blank: PreparedBatch, gain: LearnedGain | None, part: Part
) -> tuple[Doubles, Ids]:
    batch = _requests(blank, gain, part)[1]
    return batch.pool_density, batch.candidates.ids_in_use


def _some_users(wanted: tuple[Part, Offsets]) -> tuple[ItemLists, ItemLists | None]:
    (pools, events), rows = wanted
    pool = pools.ranked(rows)
    return pool, None if events is None else events.history().for_keys(pool.key_ids)
