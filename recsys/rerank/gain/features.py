"""The features of each candidate, by the same kernels for a batch and for one request."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from recsys.base.arrays import Doubles, Floats, Indices, Offsets, evenly, plain
from recsys.base.kernels.blocks import map_blocks
from recsys.base.limits import MAX_CANDIDATES, MAX_K
from recsys.data.ids import Ids
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.io.embedding_files import Vectors
from recsys.io.loading.lists import Lists
from recsys.io.loading.options import EventOptions
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.gain import layout
from recsys.rerank.gain.cooccurrence import describe_cooccurrence, sums_for
from recsys.rerank.gain.geometry import describe_directions, describe_nearest
from recsys.rerank.gain.item_stats import ItemStats
from recsys.rerank.gain.layout import SCORE_PREFIX, Reach
from recsys.rerank.gain.profiles import describe_profiles, describe_repeats
from recsys.rerank.gain.scores import describe_scores

Result = TypeVar("Result")

# Features are made for this many candidates at a time, so that they stay in the cache.
_BLOCK_ENTRIES = 8_000
_USUAL_LISTS, _USUAL_BEST = 2_000, 30
# Pinned items come on top of the candidates.
_LOGS = np.log(np.arange(1, 2 * MAX_CANDIDATES + MAX_K), dtype=np.float32)
NO_COUNTS, NO_TIMES, _NOW = np.empty(0, np.float32), np.empty(0), np.empty(0, np.int64)


class Block(NamedTuple):
    """Some lists with their histories. Items are indices into the `Features`' ids, or past them."""

    offsets: Offsets
    items: Indices
    scores: Floats
    """(1 + sources, entries)"""
    past_offsets: Offsets
    past_items: Indices
    counts: Floats = NO_COUNTS
    """How often each past item was had; with `times`, needed only for the features of repeats."""
    times: Doubles = NO_TIMES
    tables: Floats | None = None
    """Item statistics at several moments, if not only at the log's end; and each list's moment."""
    moments: Offsets = _NOW


class Features:
    """The tables that the kernels need, for some items in one space. Threads may share it."""

    def __init__(
        self,
        ids: Ids,
        space: Embeddings,
        item_stats: ItemStats,
        reach: Reach,
        sources: Sequence[str] = (),
        wanted: Collection[str] = (),
    ) -> None:
        """`ids` start with those of `item_stats`. `wanted` names the optional features."""
        self.ids, self.item_stats, self.reach = ids, item_stats, reach
        self.sources = tuple(sources)
        self.names = [*layout.NAMES, *(n for at in sources for n in layout.source_names(at))]

        def add(names: Sequence[str], always: bool = False) -> int:
            """Their first row, or 0 if they are not wanted."""
            if not always and {*names}.isdisjoint(wanted):
                return 0
            self.names += names
            return len(self.names) - len(names)

        self._had, self._pool = add(layout.HAD), add(layout.POOL)
        self.repeats = self._had > 0
        # The main space comes last, so that the densities are its own.
        self._spaces: list[tuple[Indices, Floats, int, int]] = []
        for name, of in (*item_stats.side_spaces.items(), ("", space)):
            first = add([f"{name}_{own}" for own in layout.DIRECTIONS], always=True) if name else 0
            nearest = add([f"{name}_{own}" if name else own for own in layout.NEAREST])
            self._spaces.append(
                (np.append(of.rows_of(ids), np.int32(-1)), of.vectors, first, nearest)
            )
        self._log_head, self._scratch = float(_LOGS[reach.head - 1]), threading.local()

    def describe(self, block: Block) -> tuple[Floats, Doubles]:
        """(names, entries), with NaN for what is not known, and the histories' densities."""
        offsets, items, scores, past_offsets, past, counts, times, tables, moments = block
        stats, lists = self.item_stats, (offsets, items, past_offsets, past)
        out = np.empty((len(self.names), len(items)), np.float32)
        densities, pairs = np.zeros((len(offsets) - 1, 3)), stats.cooccurrence
        try:
            marks, sums = self._scratch.own
        except AttributeError:
            marks, sums = np.zeros(len(self.ids) + len(_LOGS), np.int32), sums_for(len(_LOGS))
            self._scratch.own = marks, sums
        describe_scores(offsets, scores, self.reach.head, _LOGS, out)
        if self._pool:  # As if the pool were the history.
            describe_directions(
                offsets, items, offsets, items, *self._spaces[-1][:2], self._pool, out, densities
            )
            out[self._pool + 1] = densities[:, 1].repeat(offsets[1:] - offsets[:-1])
        for rows, vectors, first, nearest in self._spaces:
            describe_directions(*lists, rows, vectors, first, out, densities)
            if nearest:
                describe_nearest(*lists, rows, vectors, nearest, out)
        describe_cooccurrence(
            *lists, pairs.items, pairs.strengths, self.reach.together, marks, sums, out
        )
        if self._had:
            describe_repeats(*lists, counts, times, marks, self._had, out)
        tables = stats.tables if tables is None else tables
        describe_profiles(*lists, counts, tables, moments, densities, self._log_head, out)
        return out, densities

    @staticmethod
    def ids_of(batch: PreparedBatch, item_stats: ItemStats) -> Ids:
        ids = item_stats.ids.union(batch.candidates.item_ids)
        return ids if batch.history is None else ids.union(batch.history.item_ids)

    def each_block(
        self,
        batch: PreparedBatch,
        use: Callable[[slice, Floats], Result],
        times: Offsets | None = None,
    ) -> list[Result]:
        """Call `use(entries, their features)` for blocks of whole lists, on all cores, in order.

        With `times`, each list sees the popularity and trends from before its own.
        """
        lists, past = batch.candidates, histories(batch)
        own, had = (self.ids.locate(each.item_ids) for each in (lists, past))
        absent = np.broadcast_to(np.float32(np.nan), lists.items.shape)
        scores = [batch.scores, *(lists.columns.get(name, absent) for name in self.sources)]
        counts, latest = _repeats(past) if self.repeats else (NO_COUNTS, NO_TIMES)
        tables, moments = None, _NOW
        if times is not None and batch.history is not None:
            tables, moments = self.item_stats.as_of(batch.history, times)

        def work(start: int, stop: int) -> Result:
            at, before = (slice(each.offsets[start], each.offsets[stop]) for each in (lists, past))
            block = Block(
                lists.offsets[start : stop + 1] - at.start,
                own.take(lists.items[at]),
                np.array([column[at] for column in scores], np.float32),
                past.offsets[start : stop + 1] - before.start,
                had.take(past.items[before]),
                counts[before],
                latest[before],
                tables,
                moments[start:stop],
            )
            return use(at, self.describe(block)[0])

        marks = np.searchsorted(lists.offsets, np.arange(0, len(lists.items), _BLOCK_ENTRIES)[1:])
        edges = [0, *sorted(set(marks.tolist()) - {len(lists)}), len(lists)]
        parts = map_blocks(
            lambda first, last: [*map(work, edges[first:last], edges[first + 1 : last + 1])],
            *(len(edges) - 1, 4 * len(lists.items)),
        )
        return [found for part in parts for found in part]


class Usual(NamedTuple):
    """Each feature's mean over the best candidates of some lists, and those lists' keys."""

    means: dict[str, float]
    keys: Ids


def usual_of(
    features: Features, batch: PreparedBatch, rows: Offsets, times: Offsets | None
) -> Usual:
    """Among these of the batch's lists."""
    rows = rows[evenly(len(rows), _USUAL_LISTS)]
    some, rank = (
        replace(batch, candidates=batch.candidates.take(rows)),
        features.names.index("log_rank"),
    )

    def sums(_: slice, found: Floats) -> Doubles:
        best = found[:, found[rank] < _LOGS[_USUAL_BEST - 1]]
        return np.array([np.nansum(best, axis=1, dtype=float), np.isfinite(best).sum(axis=1)])

    totals, counts = np.sum(
        features.each_block(some, sums, None if times is None else times[rows]), axis=0
    )
    known = zip(features.names, totals, counts, strict=True)
    return Usual({name: float(total / n) for name, total, n in known if n}, some.candidates.key_ids)


def histories(batch: PreparedBatch) -> ItemLists:
    """Each list's; empty ones where there are no events."""
    if batch.history is not None:
        return batch.own_history
    lists = batch.candidates
    return ItemLists(0 * lists.offsets, lists.items[:0], None, lists.key_ids, lists.item_ids)


def other_scores(lists: ItemLists) -> list[str]:
    """The columns that hold further scores, apart from any that repeats the lists' own."""
    return [
        name
        for name, column in sorted(lists.columns.items())
        if name.startswith(SCORE_PREFIX) and not (np.isnan(column) | (column == lists.values)).all()
    ]


def density_features(
    candidates: Lists, embeddings: Vectors, *, history: Lists, **options: Any
) -> pl.DataFrame:
    """A row for each candidate that may be shown, with features for a ranker of your own."""
    batch = PreparedBatch.prepare(
        candidates, embeddings, 1, history, reading=EventOptions(**options)
    )
    assert batch.history is not None
    stats, lists = ItemStats.fit(batch.history, {}), batch.candidates
    repeats = batch.policy.allow_repeats
    ids = Features.ids_of(batch, stats)
    wanted = (*layout.POOL, *layout.NEAREST, *(layout.HAD if repeats else ()))
    features = Features(ids, batch.space, stats, Reach(), other_scores(lists), wanted)
    unknown = {*layout.OF_ITEMS} - {*stats.columns} | {*(() if repeats else layout.OF_REPEATS)}
    unknown |= set() if "trend_fast" in stats.columns else {"history_trend"}
    rows = {name: row for row, name in enumerate(features.names) if name not in unknown}
    table = np.empty((len(rows), len(lists.items)), np.float32)

    def keep(entries: slice, found: Floats) -> None:
        table[:, entries] = found[[*rows.values()]]

    features.each_block(batch, keep)
    columns = [pl.Series(*column, nan_to_null=True) for column in zip(rows, table, strict=True)]
    return lists.to_frame().hstack(columns)


def _repeats(past: ItemLists) -> tuple[Floats, Doubles]:
    """How often each item was had, and when last."""
    latest = past.columns.get("last_time", past.positions if past.times is None else past.times)
    return plain(past.columns.get("count", NO_COUNTS), np.float32), plain(latest, np.float64)
