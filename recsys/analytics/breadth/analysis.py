"""Interest breadth: who has narrow interests, how sure that is, and whether it changes."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl

from recsys.analytics.breadth import findings as breadth_findings
from recsys.analytics.breadth.cohorts import (
    LEAST_USERS,
    compare_cohorts,
    follow_windows,
    mean_change,
)
from recsys.analytics.breadth.options import BreadthOptions
from recsys.analytics.breadth.table import Measurement
from recsys.analytics.results import Analysis
from recsys.base.arrays import Indices
from recsys.base.errors import InputError
from recsys.data.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.density.statistic import densities
from recsys.io.embedding_files import Vectors
from recsys.io.loading.lists import Lists

_SHOWN_USERS, _SHOWN_ITEMS, _RELIABILITY_USERS = 5, 3, 20_000
_QUANTILES = (5, 25, 50, 75, 95)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Breadth(Analysis):
    users: pl.DataFrame
    """What `interest_breadth` returns."""
    distribution: pl.DataFrame
    narrowest: pl.DataFrame
    broadest: pl.DataFrame
    cohorts: pl.DataFrame | None = None
    comparisons: pl.DataFrame | None = None
    windows: pl.DataFrame | None = None
    user_windows: pl.DataFrame | None = None

    long_tables: ClassVar[tuple[str, ...]] = ("users", "user_windows")


def interest_breadth(
    history: Lists, embeddings: Vectors | None = None, **options: Any
) -> pl.DataFrame:
    """A row for each user: `n`, `density` from `low` to `high`, `shrunk`, `percentile` and more.

    High density is narrow interest. `history` is lists, or events as a frame or file. Without
    `embeddings`, ALS is fitted. `options` are those of `BreadthOptions`; with `window`, there is a
    row for each user and window.
    """
    settings = BreadthOptions(**options)
    with Measurement.open(history, embeddings, settings) as measurement:
        return measurement.user_windows(settings.window) if settings.window else measurement.users()


def breadth(events: Lists, embeddings: Vectors | None = None, **options: Any) -> Breadth:
    """`interest_breadth` with its summary, and the comparisons that `options` ask for."""
    with Measurement.open(events, embeddings, BreadthOptions(**options)) as measurement:
        return _summarised(measurement)


def _summarised(measurement: Measurement) -> Breadth:
    settings, users = measurement.options, measurement.users()
    if not users["density"].count():
        raise InputError("no user has two liked items with vectors, so no breadth can be measured")
    corrected = "corrected" in users and users["corrected"].count() > 0
    measure = "corrected" if corrected else "density"
    lower = pl.col("low") - pl.col("density") + pl.col(measure)
    figures: dict[str, Any] = users.select(
        users=pl.len(),
        undefined=pl.col("density").null_count(),
        short=(pl.col("short") & pl.col("density").is_not_null()).sum(),
        mean_density=pl.col("density").mean(),
        mean_random=pl.col("random").mean(),
        narrower_than_random=(lower > pl.col("random")).mean(),
        bias=(pl.col("density") - pl.col(measure)).mean() if corrected else None,
    ).row(0, named=True)
    figures["measure"] = measure
    drawn = np.random.default_rng(settings.seed).choice(
        len(users), min(len(users), _RELIABILITY_USERS), replace=False
    )
    some = measurement.events.take(np.sort(drawn))
    figures["reliability"] = split_half(some, measurement.space, settings.seed)
    figures["provenance"] = measurement.space.provenance.model_dump()
    tables = _extremes(users, measurement, "corrected_percentile" if corrected else "percentile")
    tables["distribution"] = pl.DataFrame(
        {"measure": name}
        | {f"{at}%": users[name].quantile(at / 100, "linear") for at in _QUANTILES}
        for name in ("n", "density", "shrunk", "corrected", "random", "slate_density", "modes")
        if name in users
    )
    if settings.by:
        found = compare_cohorts(users[settings.by], users[measure], settings.compare)
        tables["cohorts"], tables["comparisons"] = found
    if settings.window:
        tables["user_windows"] = measurement.user_windows(settings.window)
        tables["windows"], figures["trend"] = follow_windows(tables["user_windows"])
    if settings.slates is not None:
        gaps = users["slate_gap"].drop_nulls()
        figures["slates"] = mean_change(gaps.to_numpy()) | {
            "users": len(gaps),
            "narrower": (gaps > 0).mean(),
            "correlation": users.select(pl.corr("slate_density", measure)).item(),
        }
    findings = breadth_findings.describe(figures, tables)
    return Breadth(figures=figures, findings=findings, users=users, **tables)


def split_half(history: ItemLists, space: Embeddings, seed: int = 0) -> float:
    """The correlation of densities between random halves of histories, by Spearman and Brown."""
    keys = np.random.default_rng(seed).random(len(history.items))
    some = history.reordered(history.order_by(keys))
    halves = np.array(
        [densities(some.where(some.positions % 2 == half), space).density for half in (0, 1)]
    )
    halves = halves[:, ~np.isnan(halves).any(axis=0)]
    if halves.shape[1] < LEAST_USERS or halves.std(axis=1).min() < 1e-6:
        return np.nan
    correlation = max(float(np.corrcoef(halves)[0, 1]), 0)
    return 2 * correlation / (1 + correlation)


def _extremes(users: pl.DataFrame, measurement: Measurement, by: str) -> dict[str, pl.DataFrame]:
    """Users at both ends, with items: a narrow user's most typical, a broad one's most unlike."""
    space = measurement.space
    rows, ranked = (
        space.rows_of(measurement.events.lists.item_ids),
        users.with_row_index("_row").drop_nulls(by),
    )
    if (~ranked["short"]).sum() >= 2 * _SHOWN_USERS:
        ranked = ranked.filter(~pl.col("short"))

    def examples(items: Indices, narrow: bool) -> list[Any]:
        items = items[rows[items] >= 0]
        vectors = space.vectors[rows[items]]
        chosen = np.argsort(-vectors @ vectors.sum(axis=0))[: _SHOWN_ITEMS if narrow else 1]
        while len(chosen) < min(_SHOWN_ITEMS, len(items)):
            nearness = (vectors @ vectors[chosen].T).max(axis=1)
            nearness[chosen] = np.inf
            chosen = np.append(chosen, nearness.argmin())
        return measurement.titles.gather(items[chosen]).to_list()

    shown = [name for name in ("user", "n", "density", "low", "high", "corrected") if name in users]
    tables = {}
    for name, narrow in (("narrowest", True), ("broadest", False)):
        end = ranked.sort(by, descending=narrow, maintain_order=True).head(_SHOWN_USERS)
        lists = measurement.events.take(end["_row"].to_numpy().astype(np.int64))
        items = pl.Series(
            [examples(own, narrow) for own in np.split(lists.items, lists.offsets[1:-1])]
        )
        tables[name] = end.select(*shown, items=items)
    return tables
