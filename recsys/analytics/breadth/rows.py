"""What is measured in each batch: a row for each user, or for each user and window."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from recsys.analytics.breadth.histories import Histories, Weighting, item_labels
from recsys.analytics.breadth.interests import Interests
from recsys.analytics.breadth.scale import FOLDS, Scale
from recsys.analytics.breadth.shapes import shape_columns
from recsys.base.arrays import Floats, Offsets, plain
from recsys.batches.dataset import Batch
from recsys.data.ids import Ids
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.density.baskets import by_basket
from recsys.density.intervals import SHORT, estimate
from recsys.density.statistic import densities

_MOST_SPLIT_USERS, _ENOUGH_SPLITS, _MOST_SPLITS_OF_A_USER = 20_000, 3_000, 4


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
    split_users: int
    """For reliability: the log's number of users, or 0 to measure no halves of histories."""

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
        if self.split_users:
            columns["_halves"] = self._halves(replace(lists, times=baskets))
        if self.interests is not None:
            columns["_shares"] = self.interests.shares(lists)
        frame = lists.key_ids.values.to_frame("user").hstack(_measured(placed, baskets, space))
        frame = frame.hstack(pl.DataFrame(columns, nan_to_null=True))
        if self.shape_names is not None:
            names = self.shape_names.gather(pl.Series(space.ids.locate(placed.item_ids)))
            frame = frame.hstack(shape_columns(placed, space, names, self.seed))
        return frame.with_columns(_cohort=histories.commonest(self.by)) if self.by else frame

    def _halves(self, lists: ItemLists) -> Floats:
        """(users, 2 · splits): how far random halves of each history lie above chance.

        `times` label the baskets. Few users are split several times, and of many only some are.
        """
        one_in = -(-self.split_users // _MOST_SPLIT_USERS)
        drawn = np.flatnonzero(lists.key_ids.values.hash(self.seed) % one_in == 0)
        some = lists.take(drawn)
        labels = pl.Series(item_labels(some) if some.times is None else some.times)
        keys = plain(labels.hash(self.seed), np.float64)
        order = some.order_by(keys)
        some, folds = self.scale.place(some.reordered(order), some.key_ids)
        turns = np.cumsum(np.diff(keys[order], prepend=0) != 0)
        turns -= turns[np.arange(len(turns)) - some.positions]
        # The shuffled baskets go in pairs, and each bit here parts a pair in one of the splits.
        coins = pl.Series(np.arange(some.longest) // 2).hash(self.seed).to_numpy().astype(np.uint8)
        coins[1::2] ^= 255
        sides = coins[turns]
        splits = int(np.clip(_ENOUGH_SPLITS // self.split_users, 1, _MOST_SPLITS_OF_A_USER))
        halves = np.full((len(lists), 2 * splits), np.nan, np.float32)
        for half in range(2 * splits):
            inside = plain((sides >> half // 2) & 1 == half % 2, np.float32)
            density = densities(some, self.scale.space, weights=inside).density
            halves[drawn, half] = density - self.scale.expected(some, folds, inside)
        return halves


def window_counts(scale: Scale, span: str, batch: Batch) -> pl.DataFrame:
    """How many users, `count`, like each `row` of the space in each `window`."""
    windows, keys = Histories.of(batch).by_window(span)
    placed = scale.place(windows.lists, Ids(keys["user"]))[0]
    rows = scale.space.rows_of(placed.item_ids)[placed.items]
    entries = pl.DataFrame({"window": keys["window"].gather(placed.users), "row": rows})
    counted = entries.filter(keys["_counts"].gather(windows.lists.users), pl.col("row") >= 0)
    return counted.group_by("window", "row").agg(count=pl.len().cast(pl.Int64))


@dataclass(frozen=True, eq=False)
class WindowRows:
    """Chance is that of the window: what was popular then is alike for that reason alone."""

    scale: Scale
    """With a baseline that has a pool for each window and fold."""
    weighting: Weighting
    span: str
    windows: pl.Series
    """Sorted."""

    def __call__(self, batch: Batch) -> pl.DataFrame:
        windows, keys = Histories.of(batch).by_window(self.span)
        lists, baskets = windows.weighted(self.weighting)
        placed, folds = self.scale.place(lists, Ids(keys["user"]))
        pools = plain(pool_of(self.windows, keys["window"], folds), np.int32)
        random = pl.Series(self.scale.expected(placed, pools, placed.values))
        frame = keys.hstack(_measured(placed, baskets, self.scale.space))
        return frame.with_columns(_pool=pools, random=random).filter("_counts").drop("_counts")


def pool_of(windows: pl.Series, window: pl.Series, folds: Any) -> Offsets:
    """A window in which nothing is liked has no use for its pool, and shares another's."""
    return np.asarray(windows[:-1].search_sorted(window).to_numpy() * np.int64(FOLDS) + folds)


def _measured(placed: ItemLists, baskets: Offsets | None, space: Embeddings) -> pl.DataFrame:
    found = estimate(placed, space, placed.values)
    count, short = found.n, pl.Series(found.effective < SHORT)
    if baskets is not None:
        found, count = by_basket(found, placed, space, placed.values, baskets)
    frame = found.to_frame().with_columns(short=short | pl.col("low").is_null())
    frame.insert_column(1, pl.Series("unmeasured", placed.lengths - found.n))
    return frame.insert_column(2, pl.Series("baskets", count))
