"""What the tuner is after, and which settings qualify."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from recsys.base.plugins import plugin_file
from recsys.experiment.config import ExperimentOptions
from recsys.metrics.paired import Ratio
from recsys.metrics.registry import HEADLINE, find_metric
from recsys.metrics.scoring import Metric

# A floor is checked against a one-sided 90% confidence bound.
_Z = 1.2816
# On few users that bound would refuse every setting, so the margin stops here, and the result says
# that the floor is not certified.
_MOST_MARGIN = 0.01

Ratios = dict[str, Ratio]


@dataclass(frozen=True)
class Goal:
    """The best geometric mean of `maximize` among settings that keep `floors`.

    Everything is a ratio to the base, turned so that more is better.
    """

    maximize: tuple[str, ...]
    floors: dict[str, float]
    metrics: list[Metric]
    """All that a trial measures."""

    @classmethod
    def of(cls, options: ExperimentOptions) -> Self:
        def find(names: Iterable[Any]) -> list[Metric]:
            return [find_metric(name, [*options.metric, *own]) for name in names]

        own = [name for name in options.maximize if not isinstance(name, str) or plugin_file(name)]
        headline, wanted, floored = find(HEADLINE), find(options.maximize), find(options.floor)
        floors = {"ndcg": options.keep}
        if not wanted:
            floors = dict.fromkeys(HEADLINE, options.keep) | {"ild": math.nextafter(1, 2)}
        floors |= {
            metric.name: floor
            for metric, floor in zip(floored, options.floor.values(), strict=True)
        }
        metrics = {metric.name: metric for metric in (*headline, *wanted, *floored)}
        return cls(tuple(metric.name for metric in wanted or headline), floors, [*metrics.values()])

    @property
    def axes(self) -> tuple[str, ...]:
        """The metrics of the trade-off: those maximised, with NDCG or ILD beside a lone one."""
        other = "ild" if self.maximize == ("ndcg",) else "ndcg"
        return self.maximize if len(self.maximize) > 1 else (*self.maximize, other)

    def score(self, ratios: Ratios) -> float:
        logs = [math.log(max(ratios[name].ratio, 1e-9)) for name in self.maximize]
        return math.exp(sum(logs) / len(logs))

    def shortfalls(self, ratios: Ratios) -> dict[str, float]:
        """How far each floor is above the metric's lower bound; 0 or less where it is kept."""
        return {
            name: floor - ratios[name].ratio + min(_Z * ratios[name].error, _MOST_MARGIN)
            for name, floor in self.floors.items()
        }

    def qualifies(self, ratios: Ratios) -> bool:
        return self.score(ratios) > 1 and max(self.shortfalls(ratios).values()) <= 0

    def uncertified(self, ratios: Ratios) -> list[str]:
        """The floors that the full confidence bound does not clear."""
        return [
            name
            for name, floor in self.floors.items()
            if ratios[name].ratio - _Z * ratios[name].error < floor
        ]
