"""The features of each candidate, by the same kernels for a batch and for one request."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from recsys.base.arrays import Doubles, Floats, Indices, Offsets, plain
from recsys.base.blocks import map_blocks
from recsys.base.limits import MAX_CANDIDATES, MAX_K
from recsys.data.embeddings import Embeddings
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.io.embedding_files import Vectors
from recsys.io.loading.lists import Lists
from recsys.io.loading.options import EventOptions
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.gain import layout
from recsys.rerank.gain.cooccurrence import describe_cooccurrence
from recsys.rerank.gain.geometry import describe_geometry
from recsys.rerank.gain.item_stats import ItemStats
from recsys.rerank.gain.layout import SCORE_PREFIX, Reach
from recsys.rerank.gain.profiles import describe_profiles, describe_repeats
from recsys.rerank.gain.scores import describe_scores

Result = TypeVar("Result")

# Features are made for this many candidates at a time, so that they stay in the cache.
_BLOCK_ENTRIES = 8_000
# Pinned items come on top of the candidates.
_LOGS = np.log(np.arange(1, 2 * MAX_CANDIDATES + MAX_K), dtype=np.float32)
NO_COUNTS, NO_TIMES = np.empty(0, np.float32), np.empty(0)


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
    own_table: Floats | None = None
    """Item statistics for each entry and then each past one, if not those of the log's end."""


class Features:
    """The tables that the kernels need, for some items in one space. Threads may share it."""

    def __init__(
        self,
        ids: Ids,
        space: Embeddings,
        item_stats: ItemStats,
        reach: Reach,
        sources: Sequence[str] = (),
        repeats: bool = False,
    ) -> None:
        """`ids` start with those of `item_stats`."""
        self.ids, self.item_stats, self.reach = ids, item_stats, reach
        self.sources, self.repeats = tuple(sources), repeats
        self.names = [*layout.NAMES, *(n for at in sources for n in layout.source_names(at))]
        spaces = [(slice(len(layout.GEOMETRY)), space, reach.nearest)]
        for name, side in item_stats.side_spaces.items():
            start = len(self.names)
            self.names += layout.side_names(name, reach)
            latest = reach.together if reach.brief_sides else reach.nearest
            spaces.append((slice(start, len(self.names)), side, latest))
        # The main space comes last, so that the densities are its own.
        self._geometry = [
            (rows, np.append(of.rows_of(ids), np.int32(-1)), of.vectors, latest)
            for rows, of, latest in reversed(spaces)
        ]
        self._log_head, self._scratch = float(_LOGS[reach.head - 1]), threading.local()

    def describe(self, block: Block) -> tuple[Floats, Doubles]:
        """(names, entries), with NaN for what is not known, and `describe_geometry`'s densities.

        The rows of `layout.HAD` are filled only if repeats were asked for.
        """
        offsets, items, scores, past_offsets, past, counts, times, table = block
        stats, lists = self.item_stats, (offsets, items, past_offsets, past)
        out, densities = (
            np.empty((len(self.names), len(items)), np.float32),
            np.empty((len(offsets) - 1, 3)),
        )
        if (marks := getattr(self._scratch, "marks", None)) is None:
            marks = self._scratch.marks = np.zeros(len(self.ids) + len(_LOGS), np.int32)
        describe_scores(offsets, scores, self.reach.head, _LOGS, out)
        for features, rows, vectors, latest in self._geometry:
            describe_geometry(*lists, rows, vectors, latest, out[features], densities)
        pairs = stats.cooccurrence
        describe_cooccurrence(*lists, pairs.items, pairs.strengths, self.reach.together, marks, out)
        if self.repeats:
            describe_repeats(*lists, counts, times, marks, out)
        if table is None:
            table = stats.table
        else:
            rows = np.arange(len(table), dtype=np.int32)
            lists = (offsets, rows[: len(items)], past_offsets, rows[len(items) :])
        describe_profiles(*lists, counts, table, densities, self._log_head, out)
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
        table = None
        if times is not None and batch.history is not None:
            entries = (lists.offsets, own[lists.items]), (past.offsets, had[past.items])
            table = self.item_stats.as_of(batch.history, times, *entries)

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
                None
                if table is None
                else np.vstack([table[at], table[len(lists.items) :][before]]),
            )
            return use(at, self.describe(block)[0])

        marks = np.searchsorted(lists.offsets, np.arange(0, len(lists.items), _BLOCK_ENTRIES)[1:])
        edges = [0, *sorted(set(marks.tolist()) - {len(lists)}), len(lists)]
        parts = map_blocks(
            lambda first, last: [*map(work, edges[first:last], edges[first + 1 : last + 1])],
            *(len(edges) - 1, 4 * len(lists.items)),
        )
        return [found for part in parts for found in part]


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
    features = Features(ids, batch.space, stats, Reach(), other_scores(lists), repeats)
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
