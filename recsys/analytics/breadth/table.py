"""The breadth of every user's interests, as a table."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Self

import numpy as np
import polars as pl

from recsys.analytics.breadth.cohorts import binned
from recsys.analytics.breadth.histories import Histories, Weighting
from recsys.analytics.breadth.interests import INTERESTS, Interests
from recsys.analytics.breadth.options import BreadthOptions
from recsys.analytics.breadth.rows import UserRows, WindowRows, pool_of, window_counts
from recsys.analytics.breadth.scale import FOLDS, Scale
from recsys.analytics.results import check_free
from recsys.base.arrays import Doubles, Offsets
from recsys.base.errors import InputError
from recsys.base.notices import Remark, notify
from recsys.base.progress import log
from recsys.batches.dataset import Batch, Dataset
from recsys.batches.inputs import open_dataset
from recsys.candidates.taste import fit_taste, without_popularity
from recsys.data.ids import Ids
from recsys.data.items.catalogue import Catalogue, commonest_per
from recsys.data.items.embeddings import Embeddings
from recsys.data.lists import ItemLists
from recsys.data.log.stats import LogStats
from recsys.density.baseline import Baseline, among_strangers
from recsys.io.embedding_files import Vectors, load_embeddings
from recsys.io.loading.catalogue import load_catalogue
from recsys.io.loading.joins import check_known, check_vectors
from recsys.io.loading.lists import Lists
from recsys.io.tables.columns import USER, Column
from recsys.io.tables.read import read_table
from recsys.metrics.propensities import Propensities

_SAME_CATALOGUE = 0.98


@dataclass(frozen=True, eq=False)
class Measurement:
    """What one user's row takes from all the others is found here, in the driver."""

    data: Dataset
    stats: LogStats
    given: Embeddings | None
    """The user's embeddings, if they are measured as they are."""
    options: BreadthOptions

    @classmethod
    @contextmanager
    def open(
        cls, source: Lists, embeddings: Vectors | None, options: BreadthOptions
    ) -> Iterator[Self]:
        options.check_source(source)
        space = None if embeddings is None else load_embeddings(embeddings, options)
        ranked = {} if options.slates is None else {"slates": options.slates}
        extra = options.extra_columns()
        with open_dataset(options, ranked=ranked, history=source, extra=extra) as data:
            assert data.stats is not None
            if (options.window or options.half_life) and "timestamp" not in data.headers:
                raise InputError(f"{data.name}: windows and recency need times, but it has none")
            if space is not None:
                for name, stats in {"events": data.stats, **data.ranked_stats}.items():
                    check_vectors(stats, f"the {name}", space)
                space = None if _fitted_on(data.stats, space, options.in_sample) else space
            yield cls(data, data.stats, space, options)

    @cached_property
    def scale(self) -> Scale:
        if self.given is not None:
            scale = Scale.given(self.given, self.stats)
        else:
            log.info("Fitting the taste space %d times, each without some of the users.", FOLDS)
            scale = Scale.cross_fitted(self.whole_history, self.options.seed)
        self.data.executor.share(scale)
        return scale

    @cached_property
    def catalogue(self) -> Catalogue | None:
        options, named = self.options, self.options.category
        columns = [] if named is None or named == "none" else [named]
        found = load_catalogue(options.items, columns, options, find_category=named is None)
        if found is not None:
            check_known(self.stats, "the events", found.ids, "the items table")
        return found

    @cached_property
    def category(self) -> str | None:
        if (named := self.options.category) is None and self.catalogue is not None:
            return self.catalogue.category
        return None if named == "none" else named

    @cached_property
    def titles(self) -> pl.Series | None:
        """Of the log's items; an item without one has its id."""
        ids = self.stats.item_ids
        if self.catalogue is not None and "title" in self.catalogue.fields:
            return self.catalogue.titles(ids)
        if "title" not in self.data.headers:
            return None
        counts = _added_up(self.data.map(_title_counts, "Counting titles"))
        named = counts.sort("len", "title", descending=[True, False]).unique("item", keep="first")
        places = ids.locate(Ids(named["item"]))
        return ids.text.clone().scatter(places, named["title"]) if len(named) else None

    def names(self, ids: Ids) -> pl.Series:
        """The title, or else the id, of any items of the log."""
        if self.titles is None:
            return ids.values
        return self.titles.gather(self.stats.item_ids.locate(ids))

    @cached_property
    def interests(self) -> Interests | None:
        """By default, only where there is something to name them by."""
        count, ids = self.options.interests, self.stats.item_ids
        labels = self.catalogue.labels(self.category) if self.catalogue and self.category else None
        if count == 0 or (count is None and labels is None and self.titles is None):
            return None
        space = self.given or fit_taste(self.whole_history, self.options.seed)
        found = Interests.fit(
            space.for_items(ids), self.stats, count or INTERESTS, self.options.seed
        )
        return found.named(labels and labels.for_keys(ids), self.titles)

    def users(self, summary: bool = False) -> pl.DataFrame:
        """Columns that start with _ are for the windows and the `summary`."""
        options, by = self.options, self.options.by
        cohorts = None
        if by and options.users is not None:
            cohorts = self.user_column(Column(by, "id", required=by not in self.data.headers))
        task = UserRows(
            scale=self.scale,
            weighting=self._weighting,
            seed=options.seed,
            by=by if cohorts is None else None,
            categories=self._category_space(),
            interests=self.interests if summary else None,
            shape_names=self._row_names() if options.shape else None,
            split_users=self.stats.lists if summary else 0,
        )
        self.data.executor.share(task)
        frame = _with_fair_chance(_stacked(self.data.map(task, "Measuring users")))
        if self.given is None:
            # Centring leaves chance a hair from 0. Taking that off makes 0 mean no taste exactly.
            frame = _less(frame.with_columns(_hair=pl.col("random").fill_null(0)), pl.col("_hair"))
        percentile = _percentile(frame["density"].to_numpy()).alias("percentile")
        frame.insert_column(frame.get_column_index("random") + 1, percentile)
        if "slate_density" in frame:
            gap = (frame["slate_density"] - frame["density"]).alias("slate_gap")
            frame.insert_column(frame.get_column_index("slate_density") + 1, gap)
        if by:
            check_free([by], [*frame.columns, "users", "mean", "interest", "trend"])
            values = frame["_cohort"] if cohorts is None else for_users(cohorts, frame["user"])
            if not values.count():
                raise InputError(f"no user of the events has a {by!r}; check that the ids match")
            values = values if options.compare else binned(values, options.bins)
            frame.insert_column(1, values.alias(by))
        return frame

    def user_windows(self, span: str, users: pl.DataFrame | None = None) -> pl.DataFrame:
        """A row for each user and each window in which they have an event."""
        scale = self.scale
        counts = _added_up(self.data.map(partial(window_counts, scale, span), "Counting windows"))
        if counts.is_empty():
            raise InputError("no liked item has a vector, so no window can be measured")
        size = len(scale.space) // (1 if scale.folds is None else FOLDS)
        counts, windows = counts.sort("window", "row"), counts["window"].unique().sort()
        rows = counts["row"].to_numpy()
        pools = pool_of(windows, counts["window"], rows // size)
        lines = counts.with_columns(pool=pools, band=scale.bands[rows])
        baseline = Baseline.fit(scale.space.vectors, lines, FOLDS * len(windows))
        task = WindowRows(replace(scale, baseline=baseline), self._weighting, span, windows)
        self.data.executor.share(task)
        frame = _with_fair_chance(_stacked(self.data.map(task, "Measuring windows")))
        if self.given is not None:
            return frame
        users = self.users() if users is None else users
        return _less(frame, pl.lit(for_users(users.select("user", "_hair"), frame["user"])))

    def user_column(self, column: Column) -> pl.DataFrame | None:
        """`user`, and a column of the users as `value`. None if an optional one is absent."""
        if column.name == "user":
            raise InputError("'user' is the id column, so it cannot be a cohort or an outcome too")
        frame = read_table(self.options.users, [USER, column], self.options).frame
        if column.name not in frame:
            return None
        return commonest_per("user", frame.select("user", value=frame[column.name]))

    @cached_property
    def whole_history(self) -> ItemLists:
        return self.data.histories_at(np.arange(self.stats.lists))

    @cached_property
    def _weighting(self) -> Weighting:
        options, of_items = self.options, None
        if options.propensities is not None and not options.propensity_column:
            of_items = Propensities.load(options.propensities, self.stats, options)
        # Where sessions stand for users, they are no baskets.
        named = self.data.headers.get("basket") not in (None, self.data.headers.get("user"))
        return Weighting(options.half_life, options.propensity_column, of_items, named)

    def _category_space(self) -> Embeddings | None:
        if self.catalogue is None or self.category is None:
            return None
        ids = self.stats.item_ids
        shares = Embeddings(self.catalogue.category_shares(self.category, ids), ids)
        return without_popularity(shares, self.stats)

    def _row_names(self) -> pl.Series:
        if (folds := self.scale.folds) is None:
            return self.names(self.scale.space.ids)
        return pl.concat([self.names(folds.items).extend_constant(None, 1)] * FOLDS)


def for_users(table: pl.DataFrame, users: pl.Series) -> pl.Series:
    """The table's second column for each of these users, or null."""
    rows = Ids(table["user"]).locate(Ids(users))
    return table.to_series(1).gather(pl.Series(rows).replace(-1, None))


def public(frame: pl.DataFrame) -> pl.DataFrame:
    ours = ("_cohort", "_hair", "_halves", "_shares")
    return frame.drop(ours, strict=False)


def _fitted_on(stats: LogStats, space: Embeddings, said: bool | None) -> bool:
    """Whether the space is factors of these events; a part of their log misses many items."""
    if said is None and re.search(r"\b(als|taste)\b", space.provenance.encoder):
        liked = np.count_nonzero(stats.audience(space.ids) * space.has_vector)
        # A blend also has vectors for items that nobody likes.
        is_blend = space.provenance.encoder not in ("als", "taste")
        said = is_blend or bool(liked >= _SAME_CATALOGUE * np.count_nonzero(space.has_vector))
        if not said:
            text = (
                "These are not all the events that the factors were fitted on, so they are "
                "measured as given, and users that they were fitted on look too narrow. Leave the "
                "embeddings out, or give the whole log."
            )
            notify(Remark(text))
    if said:
        text = (
            "The embeddings were fitted on these events, which makes every history look narrow, so "
            "the taste space is used instead. --no-in-sample measures them as given."
        )
        notify(Remark(text))
    return bool(said)


def _title_counts(batch: Batch) -> pl.DataFrame:
    return Histories.of(batch).title_counts()


def _added_up(counts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Of frames whose last column counts the others."""
    return reduce(lambda a, b: pl.concat([a, b]).group_by(a.columns[:-1]).sum(), counts)


def _stacked(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """In one chunk, or means would differ in their last bits with the size of the parts."""
    return pl.concat(list(frames), how="vertical_relaxed", rechunk=True)


def _with_fair_chance(frame: pl.DataFrame) -> pl.DataFrame:
    expected, density, n = (frame[name].to_numpy() for name in ("random", "density", "n"))
    pools: Offsets = frame.drop_in_place("_pool").to_numpy()
    fair = among_strangers(expected, density, n, pools)
    return frame.with_columns(random=pl.Series(fair, nan_to_null=True))


def _less(frame: pl.DataFrame, amount: pl.Expr) -> pl.DataFrame:
    names = ("density", "low", "high", "random")
    return frame.with_columns((pl.col(name) - amount).clip(-1, 1) for name in names)


def _percentile(values: Doubles) -> pl.Series:
    """From 0, the broadest user, to 100, the narrowest; ties share the middle of their places."""
    known, places = np.flatnonzero(~np.isnan(values)), np.full(len(values), np.nan)
    order = known[np.argsort(values[known])]
    edges = np.flatnonzero(np.diff(values[order], prepend=-np.inf, append=np.inf))
    places[order] = np.repeat((edges[:-1] + edges[1:]) * (50 / max(len(known), 1)), np.diff(edges))
    return pl.Series(places, nan_to_null=True)
