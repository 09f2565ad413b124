"""The items nearest to an item, or to a few words."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from recsys.analytics.diagnosis.knn import search_exact
from recsys.base.arrays import Floats
from recsys.base.errors import InputError
from recsys.base.limits import check_k
from recsys.data.ids import Ids
from recsys.data.items.embeddings import Embeddings

if TYPE_CHECKING:
    from recsys.text.encoder import TextEncoder


def neighbours(
    space: Embeddings,
    *,
    item: Any = None,
    query: str | None = None,
    encoder: "TextEncoder | None" = None,
    k: int = 10,
) -> pl.DataFrame:
    """`rank`, `item` and `cosine` of the k items nearest to `item`, itself left out, or to `query`.

    A query needs the `encoder` that made the space. Equal cosines come in the order of the items.
    """
    check_k(k)
    if (item is None) == (query is None):
        raise InputError("give either an item or a query")
    own = -1 if item is None else _row_of(space, item)
    vector = space.vectors[[own]] if query is None else _embed(space, query, encoder)
    # Rows without a vector are zeros, which may come before real ones; that saves copying the rest.
    spare = 1 + int(np.count_nonzero(~space.has_vector))
    cosines, rows = (found[0] for found in search_exact(space.vectors, vector, k + spare))
    order = np.lexsort((rows, -cosines))
    order = order[space.has_vector[rows[order]] & (rows[order] != own)][:k]
    return pl.DataFrame(
        {
            "rank": np.arange(1, len(order) + 1),
            "item": space.ids.take(rows[order]).values,
            "cosine": cosines[order],
        }
    )


def _row_of(space: Embeddings, item: Any) -> int:
    row = int(space.ids.locate(Ids.of([item], "item"))[0])
    if row < 0:
        examples = ", ".join(map(repr, space.ids.text.head(3)))
        raise InputError(f"there is no item {item!r}; ids look like {examples}")
    if not space.has_vector[row]:
        raise InputError(f"item {item!r} has no vector, so it has no neighbours")
    return row


def _embed(space: Embeddings, query: str, encoder: "TextEncoder | None") -> Floats:
    if encoder is None:
        raise InputError("a query needs the encoder that made these embeddings")
    if space.provenance.encoder != "unknown":
        space.provenance.require_same(encoder.provenance)
    if encoder.pooling.words.dimensions != space.dimensions:
        raise InputError("the encoder and the embeddings differ in their dimensions")
    if not len((tokens := encoder.tokeniser([query])).ids):
        raise InputError(f"no word of {query!r} is known to these embeddings")
    return Embeddings(encoder.pooling(tokens)).vectors
