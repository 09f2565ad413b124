"""Interest breadth: who has narrow interests, how sure that is, and what goes with it."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl

from recsys.analytics.breadth.cohorts import compare_cohorts
from recsys.analytics.breadth.findings import describe
from recsys.analytics.breadth.options import BreadthOptions
from recsys.analytics.breadth.outcomes import next_period, relate
from recsys.analytics.breadth.regression import LEAST_USERS, mean_change
from recsys.analytics.breadth.table import Measurement, for_users, public
from recsys.analytics.breadth.trends import follow_windows, overall_trends, user_trends
from recsys.analytics.columns import as_truth
from recsys.analytics.results import Analysis
from recsys.base.arrays import Floats, Offsets
from recsys.base.errors import InputError
from recsys.data.lists import ItemLists
from recsys.density.intervals import SHORT
from recsys.io.embedding_files import Vectors
from recsys.io.loading.lists import Lists
from recsys.io.tables.columns import Column

_SHOWN_USERS, _SHOWN_ITEMS = 5, 3
_USERS_FOR_A_CORRELATION = 50
_QUANTILES = (5, 25, 50, 75, 95)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Breadth(Analysis):
    topics: dict[str, list[str]]
    """The findings, by what they are about."""
    users: pl.DataFrame
    """What `interest_breadth` returns, with each user's main `interest` and own `trend`."""
    distribution: pl.DataFrame
    narrowest: pl.DataFrame
    broadest: pl.DataFrame
    interests: pl.DataFrame | None = None
    user_interests: pl.DataFrame | None = None
    """Each user's share in each interest."""
    cohorts: pl.DataFrame | None = None
    comparisons: pl.DataFrame | None = None
    comparisons_at_equal_activity: pl.DataFrame | None = None
    windows: pl.DataFrame | None = None
    user_windows: pl.DataFrame | None = None
    narrowing: pl.DataFrame | None = None
    """The users who narrow most surely."""
    outcomes: pl.DataFrame | None = None
    """The narrowest third of users against the broadest."""
    outcome_thirds: pl.DataFrame | None = None

    long_tables: ClassVar[tuple[str, ...]] = ("users", "user_interests", "user_windows")


def interest_breadth(
    history: Lists, embeddings: Vectors | None = None, **options: Any
) -> pl.DataFrame:
    """A row for each user: `n`, `density` from `low` to `high`, `random`, `percentile` and more.

    High density is narrow interest. `history` is lists, or events as a frame or file. Without
    `embeddings`, it is measured in the taste space. `options` are those of `BreadthOptions`; with
    `window`, there is a row for each user and window.
    """
    settings = BreadthOptions(**options)
    with Measurement.open(history, embeddings, settings) as measurement:
        span = settings.window
        return measurement.user_windows(span) if span else public(measurement.users())


def breadth(events: Lists, embeddings: Vectors | None = None, **options: Any) -> Breadth:
    """`interest_breadth` with its summary, and the comparisons that `options` ask for."""
    with Measurement.open(events, embeddings, BreadthOptions(**options)) as measurement:
        return _summarised(measurement)


def _summarised(measurement: Measurement) -> Breadth:
    options = measurement.options
    outcome = _outcome(measurement, options.outcome) if options.outcome else None
    users = measurement.users(summary=True)
    if not users["density"].count():
        which = "that other users like too" if measurement.given is None else "with vectors"
        raise InputError(f"no user has two liked items {which}, so no breadth can be measured")
    figures, tables = _figures(users, measurement), _extremes(users, measurement)
    tables["distribution"] = pl.DataFrame(
        {"measure": name}
        | {f"{at}%": users[name].quantile(at / 100, "linear") for at in _QUANTILES}
        for name in ("n", "density", "random", "category_density", "slate_density", "modes")
        if name in users
    )
    if (interests := measurement.interests) is not None:
        names, shares = interests.table["interest"], users["_shares"].to_numpy()
        main = pl.Series(shares.argmax(axis=1)).set(pl.Series(shares.sum(axis=1) == 0), None)
        users = users.with_columns(interest=names.cast(pl.Enum(names)).gather(main))
        led = np.bincount(main.drop_nulls().to_numpy(), minlength=len(names))
        tables["interests"] = interests.table.with_columns(users=led)
        tables["user_interests"] = users.select("user").hstack(
            pl.DataFrame(shares, list(names), orient="row")
        )
    if options.by:
        kinds = ("cohorts", "comparisons", "comparisons_at_equal_activity")
        tables |= zip(kinds, compare_cohorts(users, options.by, options.compare), strict=True)
    outcomes = {}
    if span := options.window:
        rows = tables["user_windows"] = measurement.user_windows(span, users)
        tables["windows"], outcomes = follow_windows(rows, span), next_period(rows, span)
        figures["trend"], figures["trend_at_equal_activity"] = overall_trends(rows)
        trends = user_trends(rows)
        users = users.join(trends, "user", "left", maintain_order="left")
        surest = trends.filter(pl.col("trend_low") > 0).sort(-pl.col("trend_low"), "user")
        tables["narrowing"] = surest.head(_SHOWN_USERS)
        figures["user_trends"] = {
            "users": trends["trend_low"].count(),
            "narrowing": len(surest),
            "broadening": (trends["trend_high"] < 0).sum(),
        }
    if options.outcome and outcome is not None:
        if not (values := for_users(outcome, users["user"])).count():
            raise InputError(f"no user of the events has a {options.outcome!r}; check the ids")
        measured = users.select("user", "n", "unmeasured", "baskets", "density", "random")
        outcomes[options.outcome] = measured.with_columns(outcome=values)
    if related := relate(outcomes):
        tables["outcomes"], tables["outcome_thirds"] = related
    figures["outcomes_asked"] = {name: _kind(rows["outcome"]) for name, rows in outcomes.items()}
    topics = describe(figures, tables)
    findings = [line for lines in topics.values() for line in lines]
    return Breadth(figures=figures, findings=findings, topics=topics, users=public(users), **tables)


def _figures(users: pl.DataFrame, measurement: Measurement) -> dict[str, Any]:
    figures: dict[str, Any] = users.select(
        users=pl.len(),
        undefined=pl.col("density").null_count(),
        short=(pl.col("short") & pl.col("density").is_not_null()).sum(),
        with_interval=pl.col("low").count(),
        in_baskets=(pl.col("baskets") < pl.col("n")).any(),
        unmeasured_share=pl.col("unmeasured").sum() / (pl.col("n") + pl.col("unmeasured")).sum(),
        mean_density=pl.col("density").mean(),
        mean_random=pl.col("random").mean(),
        narrower_than_random=(pl.col("low") > pl.col("random")).mean(),
    ).row(0, named=True)
    figures |= {
        "reliability": split_half(users),
        "space": "taste" if measurement.given is None else "given",
        "provenance": measurement.scale.space.provenance.model_dump(),
        "timed": "timestamp" in measurement.data.headers,
    }
    if measurement.given is None:
        figures["popularity_correlation"] = _with_popularity(users, measurement.whole_history)
    if "category_density" in users:
        # Over short histories, both measures are mostly noise.
        both = users.filter(pl.col("n") >= LEAST_USERS).drop_nulls("category_density")
        figures["categories"] = {"column": measurement.category} | both.select(
            users=pl.len(), correlation=pl.corr("density", "category_density", method="spearman")
        ).row(0, named=True)
    if "slate_gap" in users:
        gaps = users["slate_gap"].drop_nulls()
        figures["slates"] = mean_change(gaps.to_numpy()) | {
            "users": len(gaps),
            "narrower": (gaps > 0).mean(),
            "correlation": users.select(pl.corr("slate_density", "density")).item(),
        }
    return figures


def _with_popularity(users: pl.DataFrame, history: ItemLists) -> float:
    """The rank correlation of density with how many users a user's items have."""
    fame = history.sum(np.log(history.item_counts[history.items])) / np.maximum(history.lengths, 1)
    long = users.with_columns(_fame=fame).filter(pl.col("n") >= SHORT)
    if len(long) < _USERS_FOR_A_CORRELATION:
        return np.nan
    return float(long.select(pl.corr("density", "_fame", method="spearman")).item())


def split_half(users: pl.DataFrame) -> float:
    """The rank correlation between random halves of histories, by Spearman and Brown."""
    halves, found = users["_halves"].to_numpy().T, []
    for first, second in zip(halves[::2], halves[1::2], strict=True):
        known = ~np.isnan(first + second)
        if known.sum() >= LEAST_USERS and min(first[known].std(), second[known].std()) > 1e-6:
            ranks = [pl.Series(half[known]).rank() for half in (first, second)]
            found.append(np.corrcoef(ranks)[0, 1])
    correlation = max(float(np.mean(found)), 0) if found else np.nan
    return 2 * correlation / (1 + correlation)


def _outcome(measurement: Measurement, name: str) -> pl.DataFrame:
    """`user`, and a `value` that is true or false, or else a number."""
    written = measurement.user_column(Column(name, "text"))
    assert written is not None
    truth, readable = as_truth(written["value"])
    if readable.all():
        return written.with_columns(value=truth)
    numbers = measurement.user_column(Column(name, "number"))
    assert numbers is not None
    return numbers.filter(pl.col("value").is_finite())


def _kind(outcome: pl.Series) -> str:
    return "share" if outcome.dtype == pl.Boolean else "number"


def _extremes(users: pl.DataFrame, measurement: Measurement) -> dict[str, pl.DataFrame]:
    """Users at both ends, with items: a narrow user's most typical, a broad one's most unlike."""
    ranked = users.select("user", "n", "unmeasured", "density", "low", "high", "short")
    ranked = ranked.with_row_index("row").drop_nulls("density")
    middle = ranked["density"].median()
    if (~ranked["short"]).sum() >= 2 * _SHOWN_USERS:
        ranked = ranked.filter(~pl.col("short"))
    shown, space, tables = min(_SHOWN_USERS, -(-len(ranked) // 2)), measurement.scale.space, {}
    for name, narrow in (("narrowest", True), ("broadest", False)):
        # A user whose interval reaches past the median is no example of either end.
        sure = ranked.filter(pl.col("low") > middle if narrow else pl.col("high") < middle)
        among = sure if len(sure) >= shown else ranked
        end = among.top_k(shown, by=["density", "row"], reverse=not narrow).sort("row")
        lists = measurement.data.histories_at(end["row"].to_numpy().astype(np.int64))
        placed, items = measurement.scale.place(lists, lists.key_ids)[0], []
        rows, names = (
            space.rows_of(placed.item_ids)[placed.items],
            measurement.names(lists.item_ids),
        )
        for own in np.split(np.arange(len(rows)), lists.offsets[1:-1]):
            known = own[rows[own] >= 0]
            chosen = known[_examples(space.vectors[rows[known]], narrow)]
            items.append(names.gather(lists.items[chosen]).to_list())
        end = end.with_columns(items=pl.Series(items)).drop("row", "short")
        tables[name] = end.sort("density", descending=narrow, maintain_order=True)
    return tables


def _examples(vectors: Floats, alike: bool) -> Offsets:
    chosen = np.argsort(-vectors @ vectors.sum(axis=0))[: _SHOWN_ITEMS if alike else 1]
    while len(chosen) < min(_SHOWN_ITEMS, len(vectors)):
        nearness = (vectors @ vectors[chosen].T).max(axis=1)
        nearness[chosen] = np.inf
        chosen = np.append(chosen, nearness.argmin())
    return chosen
