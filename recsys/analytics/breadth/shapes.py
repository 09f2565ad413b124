"""The shape and the modes of every list, as columns."""

from dataclasses import asdict

import polars as pl

from recsys.analytics.results import table_of
from recsys.base.progress import track
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.density.modes import find_modes
from recsys.density.shape import shape_of


def shape_columns(lists: ItemLists, space: Embeddings, names: pl.Series, seed: int) -> pl.DataFrame:
    """The fields of `Shape`, then `modes`, and `typical`: one of the items' `names` for each."""
    rows, shapes, typical = space.rows_of(lists.item_ids), [], []
    for group in track(range(len(lists)), "Measuring shapes"):
        items = lists.items[lists.offsets[group] : lists.offsets[group + 1]]
        items = items[rows[items] >= 0]
        vectors = space.vectors[rows[items]]
        modes = find_modes(vectors, seed)
        shapes.append(asdict(shape_of(vectors, seed)) | {"modes": len(modes)})
        typical.append(names.gather(items[modes.typical]).to_list())
    return table_of(shapes).with_columns(typical=pl.Series(typical, dtype=pl.List(names.dtype)))
