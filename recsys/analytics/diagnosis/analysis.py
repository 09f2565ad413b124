"""The health of an embedding space: hubs, collapse and duplicates."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, cast, get_args

import numpy as np
import polars as pl
from pydantic import Field, field_validator

from recsys.analytics.diagnosis import findings as diagnosis_findings
from recsys.analytics.diagnosis.hubness import hubness, is_hub, k_occurrence, spectrum
from recsys.analytics.diagnosis.knn import Neighbours, Search, neighbours_within
from recsys.analytics.diagnosis.remedies import Remedy, centre, rescaled_neighbours
from recsys.analytics.results import Analysis
from recsys.base.arrays import Floats, Offsets
from recsys.base.errors import InputError
from recsys.base.settings import Input, Settings, SlateLength
from recsys.data.ids import Ids
from recsys.data.items.embeddings import Embeddings
from recsys.data.log.stats import LogStats
from recsys.density.stream import density_of_sums
from recsys.io.embedding_files import Vectors, load_embeddings
from recsys.io.loading.catalogue import read_catalogue
from recsys.io.loading.events import load_history
from recsys.io.loading.joins import check_vectors
from recsys.io.loading.options import EventOptions
from recsys.io.loading.ranked import load_ranked
from recsys.io.tables.columns import ITEM, TITLE
from recsys.io.tables.read import Source, read_table

_SHOWN = 10
_LEAST_CANDIDATES = 100


class _Questions(Settings):
    k: SlateLength = 10
    """How many neighbours an item has."""
    items: Input = None
    """A table of item titles. By default, the embeddings' or the events' own title column."""
    events: Input = None
    """Events, to set hubness against popularity."""
    slates: Input = None
    """Recommendations, to set hubness against exposure."""
    remedy: tuple[Remedy | Literal["all"], ...] = ()
    """Measure again after centre, csls, local-scaling or mutual-proximity, or after all."""
    search: Search = "auto"
    """By default exact, until that would take over about ten seconds."""
    duplicate: float = Field(0.99, gt=0, le=1)
    """The cosine from which two items are near-duplicates."""
    seed: int = Field(0, ge=0)
    """For approximate search."""

    @field_validator("remedy", mode="before")
    @classmethod
    def _known(cls, value: Any) -> Any:
        names = (value,) if isinstance(value, str) else value
        if unknown := set(names) - {*get_args(Remedy), "all"}:
            raise ValueError(f"use {', '.join(get_args(Remedy))} or all, not {unknown.pop()!r}")
        return get_args(Remedy) if "all" in names else tuple(dict.fromkeys(names))


class DiagnosisOptions(EventOptions, _Questions):
    pass


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Diagnosis(Analysis):
    items: pl.DataFrame
    """For each item with a vector: its k-`occurrence`, `neighbour_density`, `nearest` and more."""
    space: Embeddings
    hubs: pl.DataFrame
    antihubs: pl.DataFrame
    duplicates: pl.DataFrame
    remedies: pl.DataFrame | None = None

    long_tables: ClassVar[tuple[str, ...]] = ("items",)

    def details(self) -> dict[str, Any]:
        """With the share of items in each number of neighbour lists; the last bin is open."""
        counts = np.bincount(np.minimum(self.items["occurrence"].to_numpy(), 5 * self.figures["k"]))
        return self.to_dict() | {"occurrence": np.round(counts / counts.sum(), 4).tolist()}


def diagnose(embeddings: Vectors, **options: Any) -> Diagnosis:
    """Check a space by its items' nearest neighbours; `options` are those of `DiagnosisOptions`."""
    settings = DiagnosisOptions(**options)
    space, k = load_embeddings(embeddings, settings), settings.k
    vectors, present = _present(space), np.flatnonzero(space.has_vector)
    if len(vectors) <= k:
        raise InputError(
            f"-k {k} needs more than {k} items with a vector, and there are {len(vectors)}"
        )
    ids = space.ids.take(present)
    usage, titles = _usage(space, ids, settings), _titles(embeddings, ids, settings)
    found = neighbours_within(vectors, k, settings.search, settings.seed)
    occurrence = k_occurrence(found.rows, len(vectors))
    items = pl.DataFrame(
        {"item": ids.values}
        | ({} if titles is None else {"title": titles})
        | {"occurrence": occurrence, "neighbour_density": found.cosines.mean(axis=1)}
        | usage
        | {"nearest": ids.values.gather(found.rows[:, 0]), "cosine": found.cosines[:, 0]}
    )
    twinned = found.cosines[:, 0] >= settings.duplicate - 1e-6
    total = vectors.sum(axis=0, dtype=np.float64, keepdims=True)
    figures = {
        "items": len(vectors),
        "without_vector": len(space) - len(vectors),
        "dimensions": space.dimensions,
        "k": k,
        "search": "exact" if found.recall is None else "approximate",
        "recall": 1.0 if found.recall is None else found.recall,
        **hubness(occurrence),
        "neighbour_density": float(found.cosines.mean(dtype=np.float64)),
        "anisotropy": float(density_of_sums(np.array([len(vectors)]), total)[0]),
        **spectrum(vectors),
        "duplicate_share": float(twinned.mean()),
        "twinned_hub_share": float(
            twinned[is_hub(occurrence)].sum() / max(is_hub(occurrence).sum(), 1)
        ),
        "provenance": space.provenance.model_dump(),
    }
    for name, counts in usage.items():
        correlation = items.select(pl.corr("occurrence", name, method="spearman")).item()
        share = counts[is_hub(occurrence)].sum() / max(counts.sum(), 1)
        figures[name] = {"correlation": correlation, "hubs_share": float(share)}
    remedies = _remedies(space, found, settings) if settings.remedy else None
    brief = items.drop("nearest", "cosine")
    order = np.lexsort((items["neighbour_density"].to_numpy(), occurrence))
    top, bottom = order[::-1][:_SHOWN], order[:_SHOWN]
    return Diagnosis(
        figures=figures,
        findings=diagnosis_findings.describe(figures, remedies),
        items=items,
        space=space,
        hubs=brief[top[is_hub(occurrence)[top]]],
        antihubs=brief[bottom[occurrence[bottom] == 0]],
        duplicates=_duplicates(items, found, np.flatnonzero(twinned)),
        remedies=remedies,
    )


def _present(space: Embeddings) -> Floats:
    return space.vectors if space.has_vector.all() else space.vectors[space.has_vector]


def _usage(space: Embeddings, ids: Ids, settings: DiagnosisOptions) -> dict[str, Offsets]:
    """How many users like each item, and how many are shown it."""
    usage = {}
    for name, what, source, load in (
        ("popularity", "the events", settings.events, load_history),
        ("exposure", "the slates", settings.slates, load_ranked),
    ):
        if source is not None:
            lists = load(source, settings)
            check_vectors(lists, what, space)
            usage[name] = LogStats.of(lists).audience(ids)
    return usage


def _titles(embeddings: Vectors, ids: Ids, settings: DiagnosisOptions) -> pl.Series | None:
    if settings.items is not None:
        return read_catalogue(settings.items, options=settings).titles(ids)
    for source in filter(_is_table, (embeddings, settings.events)):
        table = read_table(cast(Source, source), [ITEM, TITLE.optional()], settings).frame
        if "title" in table:
            return read_catalogue(table.drop_nulls("item")).titles(ids)
    return None


def _is_table(source: object) -> bool:
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() not in (".npy", ".npz")
    return isinstance(source, pl.DataFrame) or hasattr(source, "iloc")


def _duplicates(items: pl.DataFrame, found: Neighbours, twinned: Offsets) -> pl.DataFrame:
    """The closest pairs, with no item in two of them."""
    rows: list[int] = []
    used: set[int] = set()
    for row in twinned[np.argsort(-found.cosines[twinned, 0], kind="stable")]:
        if len(rows) == _SHOWN:
            break
        if used.isdisjoint(pair := (int(row), int(found.rows[row, 0]))):
            rows.append(pair[0])
            used.update(pair)
    pairs = items[rows].select(pl.col("^(item|title|nearest)$"))
    if "title" in items:
        pairs = pairs.with_columns(nearest_title=items["title"].gather(found.rows[rows, 0]))
    return pairs.with_columns(cosine=found.cosines[rows, 0])


def _remedies(space: Embeddings, before: Neighbours, settings: DiagnosisOptions) -> pl.DataFrame:
    """The measures after each remedy, and the share of the old neighbours that it `kept`."""
    vectors, k, how = _present(space), settings.k, (settings.search, settings.seed)
    after, wide = {"none": before.rows}, None
    for remedy in cast(tuple[Remedy, ...], settings.remedy):
        if remedy == "centre":
            after[remedy] = neighbours_within(centre(space).vectors[space.has_vector], k, *how).rows
        else:
            candidates = min(max(_LEAST_CANDIDATES, 2 * k), len(vectors) - 1)
            wide = wide or neighbours_within(vectors, candidates, *how)
            after[remedy] = rescaled_neighbours(remedy, vectors, wide, k)
    summary = []
    for name, rows in after.items():
        kept = np.count_nonzero(np.diff(np.sort(np.hstack([before.rows, rows]))) == 0) / rows.size
        summary.append({"remedy": name} | hubness(k_occurrence(rows, len(rows))) | {"kept": kept})
    return pl.DataFrame(summary)
