"""Each item's nearest neighbours, re-ranked as a user's candidates would be."""

from typing import Any

import numpy as np
import polars as pl

from recsys.analytics.diagnosis.knn import neighbours_within
from recsys.analytics.similar.options import SimilarOptions
from recsys.base.errors import InputError
from recsys.base.notices import Remark, notify
from recsys.base.progress import log
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.io.embedding_files import load_embeddings
from recsys.io.loading.options import EventOptions
from recsys.io.tables.options import ReadOptions
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.constraints.rules import Rules
from recsys.rerank.methods.registry import find_method


def similar_items(embeddings: Any, **settings: Any) -> pl.DataFrame:
    """`item`, `neighbour`, `rank` and `cosine`: a varied list of k others for every item."""
    options = SimilarOptions(embeddings=embeddings, **settings)
    space = load_embeddings(embeddings, options)
    rows = np.flatnonzero(space.has_vector)
    if len(rows) < 2:
        raise InputError(f"similar items need two or more items with a vector, not {len(rows)}")
    if left_out := len(space) - len(rows):
        notify(Remark(f"No vector, so no list: {left_out:,} of {len(space):,} items."))
    vectors = space.vectors[rows] if left_out else space.vectors
    nearest = neighbours_within(vectors, min(options.candidates, len(rows) - 1))
    if nearest.recall is not None:
        log.info(
            "The search was approximate, and found %.1f%% of the nearest.", 100 * nearest.recall
        )
    ids = space.ids.take(rows)
    pools = ItemLists.from_arrays(nearest.rows, nearest.cosines, users=ids, ids=ids)
    del nearest
    return diversified(pools, space, options)


def diversified(pools: ItemLists, space: Embeddings, options: SimilarOptions) -> pl.DataFrame:
    """`pools` are keyed by what they are near to, and their scores are cosines."""
    method = find_method(options.method)(diversity=options.diversity)
    if (rules := Rules.of(options)) and len(pinned := rules.pinned.item_ids.text):
        # An item that is pinned for all still stays out of its own list.
        rules = rules.merged(Rules(blocked=pl.DataFrame({"user": pinned, "item": pinned})))
    reading = EventOptions(**options.model_dump(include=set(ReadOptions.model_fields)))
    inputs: dict[str, Any] = {"items": options.items, "columns": method.columns(), "rules": rules}
    batch = PreparedBatch.prepare(pools, space, options.k, reading=reading, **inputs)
    lists = method.deliver(batch).to_frame()
    return lists.select(item="user", neighbour="item", rank="rank", cosine="score")
