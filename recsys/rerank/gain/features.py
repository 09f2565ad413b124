"""The features of each candidate. None depends on the scores' units, so a retraining keeps them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recsys.base.arrays import Floats, Offsets, plain
from recsys.base.blocks import map_blocks
from recsys.base.jit import leaf_kernel
from recsys.data.embedding_files import Vectors
from recsys.data.loading import Lists
from recsys.data.options import EventOptions
from recsys.rerank.gain import companions, geometry
from recsys.rerank.gain.census import Census
from recsys.rerank.request import Request

USER_FEATURES = ("history_length", "history_density", "pool_density", "history_popularity")
_RELATIVE = ("centroid", "recent", "nearest_3", "popularity", "together")
_FROM_SIDES = ("centroid", "recent", "nearest_3")
# Features are made for this many candidates at a time, so memory does not grow with the users.
_BLOCK_ENTRIES = 100_000

Columns = dict[str, NDArray[Any]]


class Features:
    def __init__(self, request: Request, census: Census) -> None:
        self.lists, self.past, self.census = request.candidates, request.own_history, census
        self.scores = request.scores
        # By score, since lists made from arrays need not be in order.
        self.ranks = np.empty(len(self.scores), np.int32)
        self.ranks[self.lists.order_by(-self.scores)] = self.lists.positions + 1
        spaces = {"": request.space} | {
            f"{name}_": space for name, space in census.side_spaces.items()
        }
        self.spaces = {
            prefix: (
                space.vectors,
                space.rows_of(self.lists.item_ids) if prefix else request.rows,
                space.rows_of(self.past.item_ids),
            )
            for prefix, space in spaces.items()
        }
        self.known = census.ids.locate(self.lists.item_ids)
        self.known_past = census.ids.locate(self.past.item_ids)
        lengths = self.past.lengths
        popularity = self.past.sum(census.columns["popularity"][self.known_past][self.past.items])
        of_users = (
            np.log(np.maximum(lengths, 1)),
            request.history_densities.density,
            request.pool_density,
            popularity / np.where(lengths, lengths, np.nan),
        )
        self.of_users = dict(zip(USER_FEATURES, of_users, strict=True))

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
        lengths, known = np.diff(offsets), self.known[items]

        found: Columns = {
            "score_z": _z_scores(offsets, self.scores[entries]),
            "log_rank": np.log(self.ranks[entries]),
        }
        for prefix, (vectors, rows, past_rows) in self.spaces.items():
            out = np.empty((len(geometry.NAMES), len(items)), np.float32)
            geometry.describe_candidates(
                offsets, rows[items], past_offsets, past_rows[past_items], vectors, out
            )
            named = dict(zip(geometry.NAMES, out, strict=True))
            found |= {prefix + name: named[name] for name in (_FROM_SIDES if prefix else named)}
        out = np.zeros((len(companions.NAMES), len(items)), np.float32)
        company = self.census.companions
        companions.describe_company(
            offsets,
            known,
            past_offsets,
            self.known_past[past_items],
            company.items,
            company.strengths,
            out,
        )
        found |= dict(zip(companions.NAMES, np.sqrt(out), strict=True))
        found |= {name: values[known] for name, values in self.census.columns.items()}
        found |= {
            name: np.repeat(values[start:stop], lengths) for name, values in self.of_users.items()
        }
        found["popularity_gap"] = np.abs(found["popularity"] - found["history_popularity"])
        return found | {f"{name}_z": _z_scores(offsets, found[name]) for name in _RELATIVE}


def density_features(
    candidates: Lists, embeddings: Vectors, *, history: Lists, **options: Any
) -> pl.DataFrame:
    """A row for each unseen candidate with the learned gain's features, for your own ranker."""
    request = Request.prepare(candidates, embeddings, 1, history, reading=EventOptions(**options))
    assert request.history is not None
    features = Features(request, Census.fit(request.history, {}))
    blocks = features.each_block(lambda _, found: pl.DataFrame(found).cast(pl.Float32))
    return request.candidates.to_frame().hstack(pl.concat(blocks).fill_nan(None))


def _z_scores(offsets: Offsets, values: NDArray[Any]) -> Floats:
    scores = plain(values, np.float32).copy()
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
