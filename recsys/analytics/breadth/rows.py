"""What is measured in each batch: a row for each user, or for each user and window."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from recsys.analytics.breadth.histories import Histories, Weighting, item_labels
from recsys.analytics.breadth.interests import Interests
from recsys.analytics.breadth.scale import FOLDS, Scale
from recsys.analytics.breadth.shapes import shape_columns
from recsys.base.arrays import Doubles, Offsets, plain
from recsys.batches.dataset import Batch
from recsys.data.embeddings import Embeddings
from recsys.data.ids import Ids
from recsys.data.lists import ItemLists
from recsys.density.baseline import Baseline
from recsys.density.baskets import by_basket
from recsys.density.intervals import SHORT, estimate
from recsys.density.statistic import densities


@dataclass(frozen=True, eq=False)
class UserRows:
    """A task for `Dataset.map`. Columns that start with _ are for the driver alone."""

    scale: Scale
    weighting: Weighting
    seed: int
    by: str | None
    categories: Embeddings | None
    interests: Interests | None
    shape_names: pl.Series | None
    """For shapes: the name of each row of the scale's space."""
    split_one_in: int | None
    """For reliability: the share of users whose histories are also measured in halves."""

    def __call__(self, batch: Batch) -> pl.DataFrame:
        histories, space = Histories.of(batch), self.scale.space
        lists, baskets = histories.weighted(self.weighting)
        placed, folds = self.scale.place(lists, lists.key_ids)
        columns: dict[str, Any] = {
            "_pool": folds,
            "random": self.scale.expected(placed, folds, placed.values),
        }
        if self.categories is not None:
            found = densities(lists, self.categories, weights=lists.values)
            columns["category_density"] = found.density
        if (slates := batch.ranked.get("slates")) is not None:
            shown, _ = self.scale.place(slates.for_keys(lists.key_ids), lists.key_ids)
            columns["slate_density"] = densities(shown, space).density
        if self.split_one_in:
            columns |= self._halves(replace(lists, times=baskets))
        if self.interests is not None:
            columns["_shares"] = self.interests.shares(lists)
        frame = lists.key_ids.values.to_frame("user").hstack(_measured(placed, baskets, space))
        frame = frame.hstack(pl.DataFrame(columns, nan_to_null=True))
        if self.shape_names is not None:
            names = self.shape_names.gather(pl.Series(space.ids.locate(placed.item_ids)))
            frame = frame.hstack(shape_columns(placed, space, names, self.seed))
        return frame.with_columns(_cohort=histories.commonest(self.by)) if self.by else frame

    def _halves(self, lists: ItemLists) -> dict[str, Doubles]:
        """How far each random half of a history lies above chance. `times` label the baskets."""
        drawn = np.flatnonzero(lists.key_ids.values.hash(self.seed) % self.split_one_in == 0)
        some = lists.take(drawn)
        labels = pl.Series(item_labels(some) if some.times is None else some.times)
        keys = plain(labels.hash(self.seed), np.float64)
        some, folds = self.scale.place(some, some.key_ids)
        order = some.order_by(keys)
        turns = np.cumsum(np.diff(keys[order], prepend=0) != 0)
        turns -= turns[np.arange(len(turns)) - some.positions]
        halves = np.full((2, len(lists)), np.nan)
        for side in (0, 1):
            half = some.reordered(order).where(turns % 2 == side)
            halves[side, drawn] = densities(half, self.scale.space).density
            halves[side, drawn] -= self.scale.expected(half, folds)
        return {"_first_half": halves[0], "_second_half": halves[1]}


def window_counts(scale: Scale, span: str, batch: Batch) -> pl.DataFrame:
    """How many users, `count`, like each `row` of the space in each `window`."""
    windows, keys = Histories.of(batch).by_window(span)
    entries = _entries(scale, scale.place(windows.lists, Ids(keys["user"]))[0], keys)
    counted = entries.filter(keys["_counts"].gather(windows.lists.users), pl.col("row") >= 0)
    return counted.group_by("window", "row").agg(count=pl.len().cast(pl.Int64))


@dataclass(frozen=True, eq=False)
class WindowRows:
    """Chance is that of the window: what was popular then is alike for that reason alone."""

    scale: Scale
    weighting: Weighting
    span: str
    windows: pl.Series
    """Sorted."""
    bands: pl.DataFrame
    """The `band` of each `window` and `row`."""
    baseline: Baseline

    def __call__(self, batch: Batch) -> pl.DataFrame:
        windows, keys = Histories.of(batch).by_window(self.span)
        lists, baskets = windows.weighted(self.weighting)
        placed, folds = self.scale.place(lists, Ids(keys["user"]))
        entries = _entries(self.scale, placed, keys)
        found = entries.join(self.bands, ["window", "row"], "left", maintain_order="left")
        bands = plain(found["band"].fill_null(-1), np.int32)
        pools = plain(pool_of(self.windows, keys["window"], folds), np.int32)
        apart = replace(placed, items=np.arange(len(bands), dtype=np.int32))
        random = pl.Series(self.baseline.expected(apart, bands, pools, placed.values))
        frame = keys.hstack(_measured(placed, baskets, self.scale.space))
        return frame.with_columns(_pool=pools, random=random).filter("_counts").drop("_counts")


def pool_of(windows: pl.Series, window: pl.Series, folds: Any) -> Offsets:
    """A window in which nothing is liked has no use for its pool, and shares another's."""
    return np.asarray(windows[:-1].search_sorted(window).to_numpy() * np.int64(FOLDS) + folds)


def _entries(scale: Scale, placed: ItemLists, keys: pl.DataFrame) -> pl.DataFrame:
    rows = scale.space.rows_of(placed.item_ids)[placed.items]
    return pl.DataFrame({"window": keys["window"].gather(placed.users), "row": rows})


def _measured(placed: ItemLists, baskets: Offsets | None, space: Embeddings) -> pl.DataFrame:
    found = estimate(placed, space, placed.values)
    count, short = found.n, pl.Series(found.effective < SHORT)
    if baskets is not None:
        found, count = by_basket(found, placed, space, placed.values, baskets)
    frame = found.to_frame().with_columns(short=short | pl.col("low").is_null())
    frame.insert_column(1, pl.Series("unmeasured", placed.lengths - found.n))
    return frame.insert_column(2, pl.Series("baskets", count))
