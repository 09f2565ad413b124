"""Why each item is in its slot."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from recsys.base.arrays import Doubles, Floats, Indices, Offsets
from recsys.base.kernels.blocks import map_blocks
from recsys.base.kernels.jit import leaf_kernel
from recsys.base.kernels.vectors import dot
from recsys.data.lists import ItemLists
from recsys.density.statistic import densities
from recsys.rerank.batch import PreparedBatch


def explanation(original: PreparedBatch, slates: ItemLists, weighed: PreparedBatch) -> pl.DataFrame:
    """The slates with the columns below. `weighed` is `original` with its learned gain, if any.

    original_rank: the rank among the unseen candidates, as the model gave them.
    gain: the learned gain, or else the score.
    density_change: the slate's density minus what it would be without this item.
    slate_density, and history_density and unmet where there are histories and rules.
    """
    space, users = weighed.space, slates.users
    measured = densities(slates, space)
    links, rows = np.empty(len(users)), space.rows_of(slates.item_ids)[slates.items]
    task = partial(_mean_cosines, slates.offsets, rows, space.vectors, links)
    map_blocks(task, len(slates), len(rows) * slates.longest)
    # An item is in n − 1 of the n(n − 1)/2 pairs.
    others = np.where(measured.n > 2, measured.n - 2, np.nan)[users]
    given = replace(weighed, candidates=weighed.candidates.as_given())
    columns = {
        "original_rank": _entries(slates, original.candidates)
        - original.candidates.offsets[users]
        + 1,
        "gain": given.gains[_entries(slates, weighed.candidates)],
        "density_change": 2 * (links - measured.density[users]) / others,
        "slate_density": measured.density[users],
    }
    if weighed.history is not None:
        columns["history_density"] = weighed.history_densities.density[users]
    frame = slates.to_frame().hstack(pl.DataFrame(columns).fill_nan(None))
    if weighed.rules is None:
        return frame
    unmet = [
        case
        for found in weighed.unmet(slates)
        for case in zip(found.rows.tolist(), found.problems, strict=True)
    ]
    problems = pl.DataFrame(unmet, {"row": pl.Int32, "unmet": pl.String}, orient="row")
    listed = problems.group_by("row").agg(pl.col("unmet").str.join("; "))
    rows_of_slots = frame.with_columns(row=users)
    return rows_of_slots.join(listed, on="row", how="left", maintain_order="left").drop("row")


def _entries(slates: ItemLists, candidates: ItemLists) -> Offsets:
    """The entry of the candidates that each slot holds."""
    chosen = np.flatnonzero(candidates.shared_with(slates))
    entries = np.empty(len(chosen), np.int64)
    by_item = replace(slates, items=candidates.items[chosen])
    entries[slates.order_by(slates.items)] = chosen[by_item.order_by(by_item.items)]
    return entries


@leaf_kernel
def _mean_cosines(
    offsets: Offsets, rows: Indices, vectors: Floats, means: Doubles, start: int, stop: int
) -> None:
    """Each item's mean cosine to the rest of its slate."""
    for user in range(start, stop):
        for entry in range(offsets[user], offsets[user + 1]):
            total, count = 0.0, 0
            for other in range(offsets[user], offsets[user + 1]):
                if other != entry and rows[entry] >= 0 and rows[other] >= 0:
                    total, count = (
                        total + float(dot(vectors, rows[entry], vectors, rows[other])),
                        count + 1,
                    )
            means[entry] = total / count if count else np.nan
