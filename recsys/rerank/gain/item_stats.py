"""What a whole log says about each item, kept so that one user's request needs no other's."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from recsys.base.arrays import Doubles, plain
from recsys.data.embeddings import Embeddings
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.io.archive import Tables
from recsys.rerank.gain.cooccurrence import CoOccurrence

# How fast old events fade, as a share of all events.
_TRENDS = {"trend_fast": 0.02, "trend_slow": 0.1}
_TIME_STEPS = 1_000


@dataclass(frozen=True, eq=False)
class ItemStats:
    ids: Ids
    columns: dict[str, Doubles]
    """A value for each item, and a last one for an item that is not known."""
    cooccurrence: CoOccurrence
    side_spaces: Mapping[str, Embeddings]
    """Spaces that inform the gain, but that slates are not re-ranked in."""

    @classmethod
    def fit(cls, history: ItemLists, side_spaces: Mapping[str, Embeddings]) -> Self:
        counts = np.append(history.item_counts, 0)
        columns = {"popularity": np.log((counts + 1) / max(1, history.active_users))}
        if history.times is not None and len(history.times):
            some = np.sort(history.times[:: 1 + len(history.times) // 100_000])
            edges = some[np.arange(1, _TIME_STEPS) * len(some) // _TIME_STEPS]
            steps = np.searchsorted(edges, history.times)
            for name, scale in _TRENDS.items():
                weights = np.exp((np.arange(_TIME_STEPS) / _TIME_STEPS - 1) / scale)[steps]
                recent = np.bincount(history.items, weights, len(counts)) / weights.mean()
                columns[name] = np.log((recent + 1 / scale) / (counts + 1 / scale))
        if history.disliked is not None:
            against = np.append(history.disliked.item_counts, 0)
            usual = against.sum() / (against.sum() + counts.sum())
            columns["disliked"] = (against + 4 * usual) / (against + counts + 4)
        return cls(history.item_ids, columns, CoOccurrence.fit(history), side_spaces)

    @cached_property
    def events(self) -> int:
        """How many the log had."""
        shares = np.exp(self.columns["popularity"])
        return round(float(shares.sum() / shares[-1])) - len(shares)

    def to_tables(self) -> Tables:
        cooccurrence = {"items": self.cooccurrence.items, "strengths": self.cooccurrence.strengths}
        return {
            "census": pl.DataFrame(self.columns),
            "companions": pl.DataFrame({"item": self.ids.values, **cooccurrence}),
        } | {f"side_{name}": space.to_frame() for name, space in self.side_spaces.items()}

    @classmethod
    def from_tables(cls, tables: Tables) -> Self:
        stored = tables["companions"]
        cooccurrence = CoOccurrence(
            plain(stored["items"].to_numpy(), np.int32),
            plain(stored["strengths"].to_numpy(), np.float32),
        )
        columns = {column.name: column.to_numpy() for column in tables["census"]}
        sides = {
            name.removeprefix("side_"): Embeddings.load(frame)
            for name, frame in tables.items()
            if name.startswith("side_")
        }
        return cls(Ids(stored["item"]), columns, cooccurrence, sides)
