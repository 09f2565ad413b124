"""Vectors in groups: the settings of a density analysis, and the table that they describe."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from pydantic import Field

from recsys.analytics.columns import column_of, filled
from recsys.analytics.results import check_free
from recsys.base.arrays import Floats, Offsets, plain
from recsys.base.errors import InputError
from recsys.base.settings import Input, Names, Settings
from recsys.data.ids import Ids
from recsys.data.items.embeddings import Embeddings
from recsys.data.items.provenance import Provenance
from recsys.data.lists import ItemLists, group_rows
from recsys.density.sample import Sample
from recsys.io.embedding_files import Vectors, load_embeddings, stored_provenance
from recsys.io.loading.joins import check_vectors
from recsys.io.tables.columns import ITEM, TITLE, VECTOR, Column
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.read import Source, read_table


class _Questions(Settings):
    by: Names = Field(min_length=1)
    """The columns whose values make a group."""
    embeddings: Input = None
    """Vectors by item id, for a table that has an item column in place of vectors."""
    compare: tuple[Any, Any] | None = None
    """Two values of a --by column. D(A) - D(B) is tested within each group of the others."""
    cluster: str | None = None
    """The column that names a row's document or visit, if rows from one are not independent."""
    documents: Input = None
    """Vectors by the ids in the --cluster column, for the document-adjusted angle."""
    weight: str | None = None
    """A column of weights, such as inverse propensities."""
    shape: bool = False
    """Add the mean angle, quantiles, outliers, and modes with a typical member of each."""
    label: str | None = None
    """A column that is true for the groups that should be flagged; finds a threshold."""
    miss_cost: float = Field(1.0, gt=0)
    """The cost of not flagging a labelled group, if a false alarm costs 1."""
    slice: str | None = None
    """A --by column across whose values to check the threshold."""
    encoder: str | None = None
    """The encoder's name, if the file does not record it. A --state refuses any other."""
    seed: int = Field(0, ge=0)
    """For permutations and sampling."""


class GroupOptions(ReadOptions, _Questions):
    pass


@dataclass(frozen=True, eq=False)
class Grouped:
    options: GroupOptions
    table: pl.DataFrame
    """The rows that are used."""
    keys: pl.DataFrame
    """A row for each group, in order."""
    lists: ItemLists
    """Each group's rows of `table`, which are also rows of `space`."""
    space: Embeddings
    weights: Floats | None
    """For each row."""
    clusters: Offsets | None

    @classmethod
    def load(cls, source: Source, options: GroupOptions) -> Self:
        if options.documents is not None and options.cluster is None:
            raise InputError("--documents needs --cluster, the column of the documents' ids")
        if options.slice and (options.slice not in options.by or not options.label):
            raise InputError("--slice must be one of the --by columns, and needs --label")
        needed = [*options.by, *filter(None, (options.cluster, options.weight))]
        named = [*needed, *filter(None, [options.label])]
        check_free(named, ["vector"])
        columns = [Column(name, "number" if name == options.weight else "id") for name in named]
        if options.embeddings is None:
            columns += [VECTOR] + ([ITEM.optional()] if options.shape else [])
        else:
            columns.append(ITEM)
            needed.append("item")
        columns += [TITLE.optional()] if options.shape else []
        columns = list({column.name: column for column in reversed(columns)}.values())[::-1]
        read = read_table(source, columns, options)
        table = filled(read, needed)

        rows = pl.DataFrame({str(at): table[name] for at, name in enumerate(options.by)})
        keys = rows.unique().sort(rows.columns)
        numbered = rows.join(keys.with_row_index("_group"), rows.columns, maintain_order="left")
        keys.columns = list(options.by)
        offsets, order = group_rows(plain(numbered["_group"], np.int32), len(keys))
        space = _row_vectors(table, source, options)
        if options.encoder and space.provenance.encoder == "unknown":
            space.provenance = Provenance(encoder=options.encoder)
        lists = ItemLists(offsets, plain(order, np.int32), None, Ids.count(len(keys)), space.ids)
        weights = plain(table[options.weight], np.float32) if options.weight else None
        if weights is not None and not np.all((weights >= 0) & (weights < np.inf)):
            raise InputError(f"{read.name}: the weights in {options.weight!r} must be 0 or more")
        clusters = (
            Ids.encode(column_of(table, options.cluster))[1].astype(np.int64)
            if options.cluster
            else None
        )
        return cls(options, table, keys, lists, space, weights, clusters)

    def rows(self, group: int) -> Any:
        return self.lists.items[self.lists.offsets[group] : self.lists.offsets[group + 1]]

    def sample(self, group: int) -> Sample:
        rows = self.rows(group)
        return Sample.of(
            self.space.vectors[rows],
            None if self.clusters is None else self.clusters[rows],
            None if self.weights is None else self.weights[rows],
        )

    def documents(self) -> Embeddings:
        """The vector of each row's document."""
        assert self.options.cluster is not None
        return _looked_up(
            column_of(self.table, self.options.cluster), self.options.documents, self.options
        )


def _row_vectors(table: pl.DataFrame, source: Source, options: GroupOptions) -> Embeddings:
    if options.embeddings is not None:
        return _looked_up(table["item"], options.embeddings, options)
    try:
        space = load_embeddings(table.select("vector", item="_row"), ReadOptions())
    except InputError as error:
        raise InputError(str(error).replace("of item", "in data row")) from None
    if isinstance(source, str | os.PathLike):
        space.provenance = stored_provenance(Path(source).expanduser()) or space.provenance
    return space


def _looked_up(names: pl.Series, vectors: Vectors, options: ReadOptions) -> Embeddings:
    space, (ids, items) = load_embeddings(vectors, options), Ids.encode(names)
    check_vectors(
        ItemLists(np.array([0, len(items)]), items, None, Ids.count(1), ids), "the table", space
    )
    return Embeddings(space.for_items(ids).vectors[items], provenance=space.provenance)
