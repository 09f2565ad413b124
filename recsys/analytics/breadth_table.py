"""The breadth of every user's interests, as a table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from recsys.analytics.blocks import estimate_on, shapes_on
from recsys.analytics.histories import BreadthOptions, Histories
from recsys.analytics.results import check_free
from recsys.base.arrays import Doubles
from recsys.base.progress import log
from recsys.data.embedding_files import Vectors, load_embeddings
from recsys.data.embeddings import Embeddings
from recsys.data.joins import check_join, check_vectors
from recsys.data.loading import Lists, load_ranked
from recsys.density.baseline import random_density
from recsys.density.bias import out_of_sample
from recsys.density.shrinkage import Population
from recsys.density.statistic import Densities, densities
from recsys.embed.als import ALS

_SAME_CATALOGUE = 0.98


@dataclass(frozen=True, eq=False)
class Measurement:
    histories: Histories
    space: Embeddings

    @classmethod
    def load(cls, events: Lists, embeddings: Vectors | None, options: BreadthOptions) -> Self:
        histories = Histories.load(events, options)
        if embeddings is None:
            log.info("Fitting ALS, since no embeddings were given.")
            return cls(
                histories, ALS.model_validate({}).fit(histories.lists, options.seed).embeddings
            )
        space = load_embeddings(embeddings, options)
        check_vectors(histories.lists, "the events", space)
        return cls(histories, space)

    @cached_property
    def titles(self) -> pl.Series:
        return self.histories.titles()

    def users(self) -> pl.DataFrame:
        lists, options, space = self.histories.lists, self.histories.options, self.space
        weights = self.histories.weights(lists, self.histories.events)
        found = estimate_on(options.scheduler, lists, space, weights)
        shrunk = self._shrunk(Densities(found.effective, found.density, found.error))
        random = random_density(lists, space, weights)
        columns: dict[str, Doubles | pl.Series] = {
            "shrunk": shrunk,
            "percentile": _percentile(shrunk),
            "random": random,
            "excess": found.density - random,
        }
        if self._in_sample():
            corrected = out_of_sample(lists, space, weights)
            ranked = self._shrunk(Densities(found.effective, corrected, found.error))
            columns |= {"corrected": corrected, "corrected_percentile": _percentile(ranked)}
        if options.slates is not None:
            slates = load_ranked(options.slates, options)
            check_vectors(slates, "the slates", space)
            check_join(slates, "the slates", lists, "the events", new_users=False)
            shown = densities(slates.for_users(lists.user_ids), space).density
            own = np.asarray(columns.get("corrected", found.density))
            columns |= {"slate_density": shown, "slate_gap": shown - own}
        frame = lists.user_ids.values.to_frame("user").hstack(found.to_frame())
        frame = frame.hstack(pl.DataFrame(columns, nan_to_null=True))
        if options.shape:
            frame = frame.hstack(
                shapes_on(options.scheduler, lists, space, self.titles, options.seed)
            )
        if options.by:
            check_free([options.by], [*frame.columns, "users", "mean"])
            frame = frame.insert_column(1, self.histories.cohorts(options.by))
        return frame

    def user_windows(self, span: str) -> pl.DataFrame:
        """A row for each user and each window in which they have an event."""
        events, keys = self.histories.by_window(span)
        lists = events.lists()
        weights = self.histories.weights(lists, events)
        found = estimate_on(self.histories.options.scheduler, lists, self.space, weights)
        return keys.hstack(found.to_frame())

    def _in_sample(self) -> bool:
        """Whether the space is ALS fitted on these events; a part of the log misses many items."""
        lists, chosen = self.histories.lists, self.histories.options.in_sample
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

    def _shrunk(self, measured: Densities) -> Doubles:
        known = ~np.isnan(measured.density)
        measured = Densities(
            np.where(known, np.maximum(measured.n, 2), 0), measured.density, measured.error
        )
        population = Population.fit(self.histories.lists, self.space, measured)
        return np.where(known, population.shrink(measured) if population else 0, np.nan)


def _percentile(values: Doubles) -> pl.Series:
    """From 0, the broadest user, to 100, the narrowest."""
    series = pl.Series(values, nan_to_null=True)
    return (series.rank() - 0.5) * (100 / max(series.count(), 1))
