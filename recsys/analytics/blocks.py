"""The measurements of single users, made here or on a cluster."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from recsys.analytics.shapes import shape_columns
from recsys.base.arrays import Floats
from recsys.base.workers import Result, open_workers
from recsys.data.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.density.intervals import Estimates, estimate


def estimate_on(
    scheduler: Any, lists: ItemLists, space: Embeddings, weights: Floats | None
) -> Estimates:
    found = _in_blocks(scheduler, partial(_estimate, space), replace(lists, values=weights), space)
    return Estimates(*map(np.concatenate, zip(*(vars(one).values() for one in found), strict=True)))


def shapes_on(
    scheduler: Any, lists: ItemLists, space: Embeddings, names: pl.Series, seed: int
) -> pl.DataFrame:
    task = partial(shape_columns, space=space, names=names, seed=seed)
    return pl.concat(_in_blocks(scheduler, task, lists, space, names), how="vertical_relaxed")


def _estimate(space: Embeddings, weighted: ItemLists) -> Estimates:
    return estimate(weighted, space, weighted.values)


def _in_blocks(
    scheduler: Any, task: Callable[[ItemLists], Result], lists: ItemLists, *shared: object
) -> list[Result]:
    if scheduler is None:
        return [task(lists)]
    lists, users = replace(lists, disliked=None, times=None), np.arange(len(lists))
    with open_workers(scheduler) as workers:
        workers.share(lists.item_ids, *shared)
        blocks = workers.ranges(len(lists), len(lists.items))
        return list(workers.map(task, (lists.take(users[block]) for block in blocks)))
