"""Scoring several systems on the same users."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from recsys.base.arrays import Doubles, Offsets
from recsys.base.errors import InputError
from recsys.data.lists import ItemLists
from recsys.density.multiple import holm
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.read import Source
from recsys.metrics.paired import Comparison
from recsys.metrics.running.scores import Scores
from recsys.metrics.scoring import Metric, Reference, ScoredSlates
from recsys.metrics.segments import BUILT_IN_SEGMENTS, segment_users, thirds

Values = Mapping[str, Doubles | float]


def measure(slates: ItemLists, reference: Reference, metrics: Sequence[Metric]) -> Values:
    shown = ScoredSlates.of(slates, reference)
    return {metric.name: metric.values(shown) for metric in metrics}


def average(values: Doubles | float) -> float:
    """The mean over the users who have a value."""
    defined = np.atleast_1d(values)[~np.isnan(np.atleast_1d(values))]
    return float(defined.mean()) if len(defined) else np.nan


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """`result["mine"]["ndcg"]` is a mean; `comparisons` are paired against the system `base`."""

    reference: Reference
    """If the inputs were streamed, it has the lists' keys but no history or truth of theirs."""
    slates: Mapping[str, ItemLists]
    """Empty if the inputs were streamed."""
    metrics: Sequence[Metric]
    scores: Scores
    segments: Mapping[str, Mapping[str, Offsets]] = field(default_factory=dict)
    """For each way of grouping, the lists of each group."""

    @property
    def base(self) -> str:
        return "base" if "base" in self.values else next(iter(self.values))

    @cached_property
    def values(self) -> dict[str, Values]:
        return self.scores.values(self.reference, self.metrics)

    def groups(
        self, by: str, users: Source | None = None, options: ReadOptions | None = None
    ) -> Mapping[str, Offsets]:
        """The lists of each segment."""
        if by in BUILT_IN_SEGMENTS and self.scores.holds(by):
            return thirds(by, self.scores.column(by))
        return segment_users(by, self.reference, users, options)

    def by_segment(self, by: str, users: Source | None = None) -> dict[str, "Evaluation"]:
        """The evaluation within each group: `breadth`, `activity`, or a column of `users`."""
        return {
            name: Evaluation(
                self.reference.take(rows), self.slates, self.metrics, self.scores.take(rows)
            )
            for name, rows in (self.segments.get(by) or self.groups(by, users)).items()
        }

    def __getitem__(self, system: str) -> dict[str, float]:
        return self.systems[system]

    def __repr__(self) -> str:
        return repr(self.to_frame())

    def _repr_html_(self) -> str:
        return self.to_frame()._repr_html_()

    @cached_property
    def systems(self) -> dict[str, dict[str, float]]:
        return {
            system: {name: average(of_users) for name, of_users in values.items()}
            for system, values in self.values.items()
        }

    @cached_property
    def comparisons(self) -> dict[str, dict[str, Comparison]]:
        return self._compare(self.base)

    def _compare(self, against: str) -> dict[str, dict[str, Comparison]]:
        base, clusters = self.values[against], self.reference.clusters
        found: dict[str, dict[str, Comparison]] = {
            name: {} for name in self.values if name != against
        }
        # Slates that go by two names are one test, and count once in the correction.
        tests = {id(self.values[system]): self.values[system] for system in found}
        for name in base:
            plain = [Comparison.of(values[name], base[name], clusters) for values in tests.values()]
            adjusted = holm([one.p_value for one in plain]).tolist()
            for system, of_system in found.items():
                at = list(tests).index(id(self.values[system]))
                of_system[name] = replace(plain[at], p_adjusted=adjusted[at])
        return found

    def significance(self, against: str | None = None) -> pl.DataFrame:
        """Each other system's changes from the base, or `against`, with intervals and p-values."""
        if against is not None and against not in self.values:
            raise InputError(
                f"there is no system {against!r}; choose from {', '.join(self.values)}"
            )
        compared = self.comparisons if against is None else self._compare(against)
        rows = [
            {"system": system, "metric": name, **asdict(comparison)}
            for system, of_system in compared.items()
            for name, comparison in of_system.items()
        ]
        return pl.DataFrame(rows).fill_nan(None)

    @property
    def users(self) -> dict[str, int]:
        """How many lists were scored, and how many of them accuracy leaves out.

        Where the lists are requests, `users` is how many independent users made them.
        """
        counts = {"scored": len(self.reference.users)}
        if self.reference.truth is not None:
            counts["without_truth"] = int(np.isnan(self.scores.column("relevant")).sum())
        if (clusters := self.reference.clusters) is not None:
            counts["users"] = int(clusters.max(initial=-1)) + 1
        return counts

    def to_frame(self) -> pl.DataFrame:
        """A row for each system."""
        rows = [{"system": system, **means} for system, means in self.systems.items()]
        return pl.DataFrame(rows).fill_nan(None)

    def per_user(self) -> pl.DataFrame:
        """A row for each system and list, with the metrics that have a value for each list."""
        keys = self.reference.empty_lists.key_columns()
        frames = [
            pl.DataFrame(
                {"system": system, **keys}
                | {name: of_users for name, of_users in values.items() if np.ndim(of_users)}
            )
            for system, values in self.values.items()
        ]
        return pl.concat(frames).fill_nan(None)

    def to_dict(self) -> dict[str, Any]:
        return {
            "k": self.reference.k,
            "systems": self.systems,
            "compared_with": self.base,
            "comparisons": {
                system: {name: asdict(found) for name, found in of_system.items()}
                for system, of_system in self.comparisons.items()
            },
            "users": self.users,
            "lists": "users" if self.reference.requests is None else "requests",
            "allow_repeats": self.reference.policy.allow_repeats,
            "undefined": {
                system: {name: int(np.isnan(of_users).sum()) for name, of_users in values.items()}
                for system, values in self.values.items()
            },
            "catalogue_size": self.reference.catalogue_size,
            "segments": {
                by: {name: part.to_dict() for name, part in self.by_segment(by).items()}
                for by in self.segments
            },
        }
