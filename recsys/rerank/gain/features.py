"""The features of each candidate. None depends on the scores' units, so a retraining keeps them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from recsys.base.arrays import Floats, Indices, Offsets
from recsys.base.blocks import map_blocks
from recsys.base.jit import leaf_kernel
from recsys.data import ragged
from recsys.io.embedding_files import Vectors
from recsys.io.loading.lists import Lists
from recsys.io.loading.options import EventOptions
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.gain import cooccurrence as cooccurrence
from recsys.rerank.gain import geometry
from recsys.rerank.gain.item_stats import ItemStats

USER_FEATURES = ("history_length", "history_density", "pool_density", "history_popularity")
_RELATIVE = ("centroid", "recent", "nearest_3", "popularity", "together")
_FROM_SIDES = ("centroid", "recent", "nearest_3")
# Features are made for this many candidates at a time, so memory does not grow with the users.
_BLOCK_ENTRIES = 40_000

Columns = dict[str, Floats]


class Features:
    def __init__(self, batch: PreparedBatch, item_stats: ItemStats) -> None:
        self.lists, self.past, self.item_stats = batch.candidates, batch.own_history, item_stats
        self.scores = batch.scores
        spaces = {"": batch.space} | {
            f"{name}_": space for name, space in item_stats.side_spaces.items()
        }
        self.spaces = {
            prefix: (
                space.vectors,
                space.rows_of(self.lists.item_ids) if prefix else batch.rows,
                space.rows_of(self.past.item_ids),
            )
            for prefix, space in spaces.items()
        }
        self.known = item_stats.ids.locate(self.lists.item_ids)
        self.known_past = item_stats.ids.locate(self.past.item_ids)
        lengths = self.past.lengths
        popularity = self.past.sum(
            item_stats.columns["popularity"][self.known_past][self.past.items]
        )
        of_users = (
            np.log(np.maximum(lengths, 1)),
            batch.history_densities.density,
            batch.pool_density,
            popularity / np.where(lengths, lengths, np.nan),
        )
        self.of_users = dict(zip(USER_FEATURES, np.array(of_users, np.float32), strict=True))
        self.of_items = {
            name: values[self.known].astype(np.float32)
            for name, values in item_stats.columns.items()
        }

    def each_block(self, use: Callable[[slice, Columns], Any]) -> list[Any]:
        """Call `use(entries, their features)` for blocks of whole users, on all cores, in order."""
        offsets = self.lists.offsets
        marks = np.searchsorted(offsets, np.arange(_BLOCK_ENTRIES, offsets[-1], _BLOCK_ENTRIES))
        edges = [0, *sorted(set(marks.tolist()) - {len(self.lists)}), len(self.lists)]

        def work(first: int, last: int) -> list[Any]:
            ranges = zip(edges[first:last], edges[first + 1 : last + 1], strict=True)
            return [use(slice(offsets[a], offsets[b]), self._block(a, b)) for a, b in ranges]

        return [found for part in map_blocks(work, len(edges) - 1, offsets[-1]) for found in part]

    def _block(self, start: int, stop: int) -> Columns:
        """NaN stands for what is not known."""
        lists, past = self.lists, self.past
        entries = slice(lists.offsets[start], lists.offsets[stop])
        offsets, items = lists.offsets[start : stop + 1] - entries.start, lists.items[entries]
        past_offsets = past.offsets[start : stop + 1] - past.offsets[start]
        past_items = past.items[past.offsets[start] : past.offsets[stop]]
        lengths, known = np.diff(offsets), self.known.take(items)

        found: Columns = {
            "score_z": _z_scores(offsets, self.scores[entries]),
            "log_rank": np.log(_ranks(offsets, self.scores[entries]), dtype=np.float32),
        }
        for prefix, (vectors, rows, past_rows) in self.spaces.items():
            out = np.empty((len(geometry.NAMES), len(items)), np.float32)
            geometry.describe_candidates(
                offsets, rows.take(items), past_offsets, past_rows[past_items], vectors, out
            )
            named = dict(zip(geometry.NAMES, out, strict=True))
            found |= {prefix + name: named[name] for name in (_FROM_SIDES if prefix else named)}
        out = np.zeros((len(cooccurrence.NAMES), len(items)), np.float32)
        company = self.item_stats.cooccurrence
        cooccurrence.describe_cooccurrence(
            offsets,
            known,
            past_offsets,
            self.known_past[past_items],
            company.items,
            company.strengths,
            out,
        )
        found |= dict(zip(cooccurrence.NAMES, np.sqrt(out), strict=True))
        found |= {name: values.take(items) for name, values in self.of_items.items()}
        found |= {
            name: np.repeat(values[start:stop], lengths) for name, values in self.of_users.items()
        }
        found["popularity_gap"] = np.abs(found["popularity"] - found["history_popularity"])
        return found | {f"{name}_z": _z_scores(offsets, found[name]) for name in _RELATIVE}


def density_features(
    candidates: Lists, embeddings: Vectors, *, history: Lists, **options: Any
) -> pl.DataFrame:
    """A row for each unseen candidate with the learned gain's features, for your own ranker."""
    batch = PreparedBatch.prepare(
        candidates, embeddings, 1, history, reading=EventOptions(**options)
    )
    assert batch.history is not None
    features = Features(batch, ItemStats.fit(batch.history, {}))
    blocks = features.each_block(lambda _, found: pl.DataFrame(found).fill_nan(None))
    return batch.candidates.to_frame().hstack(pl.concat(blocks))


def _ranks(offsets: Offsets, scores: Floats) -> Indices:
    """From 1 and by score, since lists made from arrays need not be in order."""
    # Not `ItemLists.order_by`: this runs on the thread pool, which that would wait for.
    order, ranks = np.arange(len(scores)), np.empty(len(scores), np.int32)
    positions = np.empty_like(ranks)
    ragged.sort_lists(offsets, -scores.astype(float), order, order.copy(), 0, len(offsets) - 1)
    ragged.number_entries(offsets, positions)
    ranks[order] = positions + 1
    return ranks


def _z_scores(offsets: Offsets, values: Floats) -> Floats:
    scores = values.copy()
    _standardise(offsets, scores)
    return scores


@leaf_kernel
def _standardise(offsets: Offsets, values: Floats) -> None:
    """Within each list, over the values that are not NaN."""
    for user in range(len(offsets) - 1):
        own = values[offsets[user] : offsets[user + 1]]
        count, total, square = 0, 0.0, 0.0
        for index in range(len(own)):
            known = not np.isnan(own[index])
            count, total = count + known, total + (own[index] if known else 0.0)
        mean = total / max(count, 1)
        for index in range(len(own)):
            square += 0.0 if np.isnan(own[index]) else (own[index] - mean) ** 2
        factor = np.sqrt(count / square) if square > 0 else 0.0
        for index in range(len(own)):
            own[index] = (own[index] - mean) * factor
