"""The breadth of every user's interests, as a table."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import chain
from operator import iadd
from typing import Any, Self

import numpy as np
import polars as pl

from recsys.analytics.breadth.histories import Histories, Weighting
from recsys.analytics.breadth.logs import Log, Task, open_log
from recsys.analytics.breadth.options import BreadthOptions
from recsys.analytics.breadth.shapes import shape_columns
from recsys.analytics.results import check_free
from recsys.base.arrays import Doubles, Floats, Offsets
from recsys.base.blocks import map_blocks
from recsys.base.errors import InputError
from recsys.base.progress import log
from recsys.candidates.als import ALS
from recsys.data.catalogue import Catalogue, commonest_per
from recsys.data.embeddings import Embeddings
from recsys.data.ids import Ids
from recsys.density.baseline import random_density
from recsys.density.intervals import estimate
from recsys.density.pulls import Pulls, Sums, typical_users
from recsys.density.shrinkage import Population
from recsys.density.statistic import Densities, densities
from recsys.io.embedding_files import Vectors, load_embeddings
from recsys.io.loading.joins import check_vectors
from recsys.io.loading.lists import Lists
from recsys.io.tables.columns import USER, Column
from recsys.io.tables.read import read_table

_SAME_CATALOGUE = 0.98


@dataclass(frozen=True, eq=False)
class Measurement:
    """What one user's row takes from all the others is found here, in the driver."""

    events: Log
    space: Embeddings
    options: BreadthOptions

    @classmethod
    @contextmanager
    def open(
        cls, source: Lists, embeddings: Vectors | None, options: BreadthOptions
    ) -> Iterator[Self]:
        space = None if embeddings is None else load_embeddings(embeddings, options)
        with open_log(source, options, whole=space is None) as events:
            if space is None:
                log.info("Fitting ALS, since no embeddings were given.")
                space = ALS.model_validate({}).fit(events.lists, options.seed).embeddings
            check_vectors(events.lists, "the events", space)
            if events.slates is not None:
                check_vectors(events.slates, "the slates", space)
            events.workers.share(space)
            yield cls(events, space, options)

    @cached_property
    def titles(self) -> pl.Series:
        """Of the log's items, or else their ids."""
        ids = self.events.lists.item_ids
        if self.options.items is not None:
            return Catalogue.load(self.options.items, options=self.options).titles(ids)
        if not self.events.has_titles:
            return ids.values
        counts = reduce(_added_titles, self.events.map(Histories.title_counts, "Counting titles"))
        named = counts.sort("len", "title", descending=[True, False]).unique("item", keep="first")
        return ids.text.clone().scatter(named["item"], named["title"]) if len(named) else ids.text

    def users(self) -> pl.DataFrame:
        options, names = self.options, self.titles if self.options.shape else None
        by, pulls = options.by if options.users is None else None, self._pulls()
        self.events.workers.share(names)
        task = partial(_user_rows, self.space, self._weighting, pulls, names, options.seed, by)
        frame = self._stacked(task, "Measuring users")
        effective = frame.drop_in_place("_effective").to_numpy()
        cohorts = frame.drop_in_place("_cohort") if by else None
        measures = ["density"] if pulls is None else ["density", "corrected"]
        shrunk = [self._shrunk(effective, frame[name].to_numpy()) for name in measures]
        ranked = map_blocks(
            lambda *ends: [*map(_percentile, shrunk[slice(*ends)])], len(shrunk), len(frame)
        )
        plain, *corrected = chain(*ranked)
        at = frame.get_column_index("random")
        frame.insert_column(at, pl.Series("shrunk", shrunk[0], nan_to_null=True))
        frame.insert_column(at + 1, plain.alias("percentile"))
        for ranks in corrected:
            at = frame.get_column_index("corrected")
            frame.insert_column(at + 1, ranks.alias("corrected_percentile"))
        if options.by:
            check_free([options.by], [*frame.columns, "users", "mean"])
            cohorts = self._cohorts(options.by, Ids(frame["user"])) if cohorts is None else cohorts
            if not cohorts.count():
                raise InputError(
                    f"no user of the events has a {options.by!r}; check that the user ids match"
                )
            frame.insert_column(1, cohorts.alias(options.by))
        return frame

    def user_windows(self, span: str) -> pl.DataFrame:
        """A row for each user and each window in which they have an event."""
        task = partial(_window_rows, self.space, self._weighting, span)
        return self._stacked(task, "Measuring windows")

    def _stacked(self, task: Task, label: str) -> pl.DataFrame:
        """In one chunk, or means would differ in their last bits with the size of the parts."""
        frames: list[pl.DataFrame] = list(self.events.map(task, label))
        return pl.concat(frames, how="vertical_relaxed", rechunk=True)

    @cached_property
    def _weighting(self) -> Weighting:
        self.events.workers.share(weighting := Weighting.of(self.options, self.events.lists))
        return weighting

    def _cohorts(self, by: str, users: Ids) -> pl.Series:
        table = read_table(self.options.users, [USER, Column(by, "id")], self.options)
        named = commonest_per("user", table.frame)
        return named[by].gather(pl.Series(Ids(named["user"]).locate(users)).replace(-1, None))

    def _pulls(self) -> tuple[Pulls, Floats] | None:
        """With each item's strength, if the correction applies."""
        if not self._in_sample():
            return None
        events = self.events
        pulls = Pulls.of(self.space, events.lists, events.take(typical_users(events.users)))
        events.workers.share(pulls)
        sums = events.map(partial(_sums, pulls), "Adding up users' factors")
        strengths = pulls.strengths(reduce(iadd, sums))
        events.workers.share(strengths)
        return pulls, strengths

    def _in_sample(self) -> bool:
        """Whether the space is ALS fitted on these events; a part of the log misses many items."""
        lists, chosen = self.events.lists, self.options.in_sample
        if chosen is not None or self.space.provenance.encoder != "als":
            return bool(chosen)
        liked = np.count_nonzero(lists.item_counts[self.space.rows_of(lists.item_ids) >= 0])
        if liked >= _SAME_CATALOGUE * np.count_nonzero(self.space.has_vector):
            return True
        log.warning(
            "These are not all the events that the ALS factors were fitted on, so densities are "
            "not corrected for in-sample bias. Give the whole log, and --by to split it."
        )
        return False

    def _shrunk(self, effective: Offsets, density: Doubles) -> Doubles:
        known = ~np.isnan(density)
        measured = Densities(np.maximum(effective, 2) * known, density, np.empty(0))
        population = Population.of(
            measured, lambda some: densities(self.events.take(some), self.space, errors=True)
        )
        return np.where(known, population.shrink(measured) if population else 0, np.nan)


def _user_rows(
    space: Embeddings,
    weighting: Weighting,
    pulls: tuple[Pulls, Floats] | None,
    names: pl.Series | None,
    seed: int,
    by: str | None,
    histories: Histories,
) -> pl.DataFrame:
    """With shapes if the items have `names`."""
    lists, weights = histories.lists, weighting.of_entries(histories)
    found, random = estimate(lists, space, weights), random_density(lists, space, weights)
    columns: dict[str, Any] = {
        "_effective": found.effective,
        "random": random,
        "excess": found.density - random,
    }
    if pulls is not None:
        columns["corrected"] = pulls[0].removed(lists, pulls[1], weights)
    if histories.slates is not None:
        shown = densities(histories.slates.for_keys(lists.key_ids), space).density
        own = columns.get("corrected", found.density)
        columns |= {"slate_density": shown, "slate_gap": shown - own}
    frame = lists.key_ids.values.to_frame("user").hstack(found.to_frame())
    frame = frame.hstack(pl.DataFrame(columns, nan_to_null=True))
    if names is not None:
        frame = frame.hstack(shape_columns(lists, space, names, seed))
    return frame.with_columns(_cohort=histories.commonest(by)) if by else frame


def _window_rows(
    space: Embeddings, weighting: Weighting, span: str, histories: Histories
) -> pl.DataFrame:
    windows, keys = histories.by_window(span)
    found = estimate(windows.lists, space, weighting.of_entries(windows))
    return keys.hstack(found.to_frame()).filter("counts").drop("counts")


def _sums(pulls: Pulls, histories: Histories) -> Sums:
    return pulls.sums(histories.lists)


def _added_titles(ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([ours, theirs]).group_by("item", "title").sum()


def _percentile(values: Doubles) -> pl.Series:
    """From 0, the broadest user, to 100, the narrowest; ties share the middle of their places."""
    known, places = np.flatnonzero(~np.isnan(values)), np.full(len(values), np.nan)
    order = known[np.argsort(values[known])]
    edges = np.flatnonzero(np.diff(values[order], prepend=-np.inf, append=np.inf))
    places[order] = np.repeat((edges[:-1] + edges[1:]) * (50 / max(len(known), 1)), np.diff(edges))
    return pl.Series(places, nan_to_null=True)
