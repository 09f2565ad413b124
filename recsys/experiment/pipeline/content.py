"""What is known about the items apart from their events, and the spaces that come of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl

from recsys.base.errors import InputError
from recsys.base.progress import log
from recsys.data.ids import Ids
from recsys.data.items.catalogue import Catalogue
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.experiment.config import SpaceOptions
from recsys.io.embedding_files import load_embeddings
from recsys.io.loading.catalogue import load_catalogue
from recsys.io.loading.joins import check_known, check_vectors
from recsys.text.catalogue import fit_encoder, item_texts
from recsys.text.encoder import TextEncoder

Options = TypeVar("Options", bound=SpaceOptions)


def with_catalogue(options: Options, labels: Sequence[str] = ()) -> Options:
    """The options with `items` read, and with the `category` that was found there.

    Without `items`, the columns are looked for among the events, as in a log of orders.
    """
    named = None if str(options.category).lower() == "none" else options.category
    numbers = list(filter(None, [getattr(options, "value", None)]))
    columns = [*options.text, *filter(None, [named]), *options.item_columns(), *labels]
    source = options.events if (columns or numbers) and options.items is None else options.items
    find = options.category is None
    catalogue = load_catalogue(source, columns, options, numbers=numbers, find_category=find)
    if catalogue is None:
        return options.model_copy(update={"category": None})
    if not find:
        catalogue = replace(catalogue, category=named)
    return options.model_copy(update={"items": catalogue, "category": catalogue.category})


@dataclass(frozen=True, eq=False)
class Content:
    catalogue: Catalogue | None = None
    vectors: Embeddings | None = None
    """From the items' text, or the user's own."""
    encoder: TextEncoder | None = None

    @classmethod
    def load(cls, options: SpaceOptions, events: ItemLists) -> Self:
        """`options` come from `with_catalogue`. `events` may also be candidates."""
        if options.text and options.embeddings is not None:
            raise InputError("give --text or --embeddings, not both")
        if options.space == "text" and not options.text and options.embeddings is None:
            raise InputError("--space text needs --text or --embeddings")
        if options.space == "categories" and options.category is None:
            raise InputError("--space categories needs --category, a column of --items")
        catalogue = with_catalogue(options).items
        if catalogue is not None:
            check_known(events, "the events", catalogue.ids, "the items table")
        if options.embeddings is not None:
            vectors = load_embeddings(options.embeddings, options)
            check_vectors(events, "the events", vectors)
            return cls(catalogue, vectors)
        if catalogue is None or not options.text:
            return cls(catalogue)
        log.info("Embedding the text of %s items.", f"{len(catalogue.ids):,}")
        texts = item_texts(catalogue, options.text)
        encoder = fit_encoder(texts, options)
        return cls(catalogue, encoder.embed(texts, catalogue.ids), encoder)

    def items(self, with_events: Ids) -> Ids:
        """The whole catalogue, beginning with these."""
        sources = (self.catalogue, self.vectors)
        return reduce(Ids.union, (found.ids for found in sources if found), with_events)

    def titles(self, ids: Ids) -> pl.Series | None:
        return None if self.catalogue is None else self.catalogue.titles(ids)

    def facts(self) -> dict[str, Any]:
        if self.vectors is None:
            return {}
        lacking = int(np.count_nonzero(~self.vectors.has_vector))
        return {"text": {"items": len(self.vectors), "without_vector": lacking}}
