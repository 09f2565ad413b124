"""Scoring several systems on the same users."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
import polars as pl

from recsys.base.arrays import Doubles
from recsys.base.errors import InputError
from recsys.base.limits import check_k
from recsys.data.embedding_files import Vectors, load_embeddings
from recsys.data.ids import Ids
from recsys.data.joins import check_join, check_vectors
from recsys.data.lists import ItemLists
from recsys.data.loading import Lists, load_histories, load_ranked
from recsys.data.options import EventOptions
from recsys.metrics.paired import Comparison
from recsys.metrics.registry import available_metrics, find_metrics
from recsys.metrics.scoring import Metric, Reference, Showing

Values = dict[str, Doubles | float]


def measure(slates: ItemLists, reference: Reference, metrics: Sequence[Metric]) -> Values:
    shown = Showing.of(slates, reference)
    return {metric.name: metric.compute(shown) for metric in metrics}


def average(values: Doubles | float) -> float:
    """The mean over the users who have a value."""
    defined = np.atleast_1d(values)[~np.isnan(np.atleast_1d(values))]
    return float(defined.mean()) if len(defined) else np.nan


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """`result["mine"]["ndcg"]` is a mean; `comparisons` are paired against the system `base`."""

    reference: Reference
    values: dict[str, Values]
    base: str

    @classmethod
    def of(
        cls, systems: Mapping[str, ItemLists], reference: Reference, metrics: Sequence[Metric]
    ) -> Self:
        values = {name: measure(slates, reference, metrics) for name, slates in systems.items()}
        return cls(reference, values, "base" if "base" in systems else next(iter(systems)))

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
        base = self.values[self.base]
        return {
            system: {name: Comparison.of(values[name], base[name]) for name in values}
            for system, values in self.values.items()
            if system != self.base
        }

    @property
    def users(self) -> dict[str, int]:
        """How many users were scored, and how many of them accuracy leaves out."""
        counts = {"scored": len(self.reference.users)}
        if self.reference.truth is not None:
            counts["without_truth"] = int(np.isnan(self.reference.relevant).sum())
        return counts

    def to_frame(self) -> pl.DataFrame:
        """A row for each system."""
        rows = [{"system": system, **means} for system, means in self.systems.items()]
        return pl.DataFrame(rows).fill_nan(None)

    def per_user(self) -> pl.DataFrame:
        """A row for each system and user, with the metrics that have a value for each user."""
        users = self.reference.users.values
        frames = [
            pl.DataFrame(
                {"system": system, "user": users}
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
            "undefined": {
                system: {name: int(np.isnan(of_users).sum()) for name, of_users in values.items()}
                for system, values in self.values.items()
            },
            "catalogue_size": self.reference.catalogue_size,
        }


def evaluate(
    systems: Mapping[str, Lists],
    *,
    truth: Lists | None = None,
    history: Lists | None = None,
    embeddings: Vectors | None = None,
    k: int = 10,
    metrics: Sequence[str | Metric] | None = None,
    **options: Any,
) -> Evaluation:
    """Score each system's slates at k, and compare them with `base` or else the first.

    Lists may be `ItemLists`, frames or files; `options` say how to read them. By default every
    metric is computed that the inputs allow. The catalogue is every item of the history, the
    embeddings and the slates.
    """
    check_k(k)
    if not isinstance(systems, Mapping) or not systems:
        raise InputError('give the slates by name, as in evaluate({"mine": slates}, ...)')
    reading = EventOptions(**options)
    slates = {name: load_ranked(source, reading) for name, source in systems.items()}
    past, held_out = load_histories([history, truth], reading)
    space = None if embeddings is None else load_embeddings(embeddings, reading)
    for name, lists in slates.items():
        if space is not None:
            check_vectors(lists, name, space)
        check_join(lists, name, held_out, "the held-out events", new_users=False)
        check_join(lists, name, past, "the events", new_users=True)
    with_users = [*slates.values(), *([] if held_out is None else [held_out])]
    users = reduce(Ids.union, (lists.user_ids for lists in with_users))
    catalogue = [
        *([] if space is None else [space.ids]),
        *([] if past is None else [past.item_ids]),
        *(lists.item_ids.take(np.flatnonzero(lists.item_counts)) for lists in slates.values()),
    ]
    size = max(1, len(reduce(Ids.union, catalogue)))
    reference = Reference(users, int(k), size, held_out, past, space)
    chosen = available_metrics(reference) if metrics is None else find_metrics(metrics, reference)
    return Evaluation.of(slates, reference, chosen)
