"""What the tuner is after, and which settings qualify."""

import math
from dataclasses import dataclass
from typing import Self

from recsys.experiment.config import TuningOptions
from recsys.metrics.paired import Ratio
from recsys.metrics.registry import HEADLINE, find_metrics
from recsys.metrics.scoring import Metric, Reference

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
    def of(cls, options: TuningOptions, reference: Reference) -> Self:
        wanted = find_metrics(options.maximize, reference)
        floors = {"ndcg": options.keep}
        if not wanted:
            floors = dict.fromkeys(HEADLINE, options.keep) | {"ild": math.nextafter(1, 2)}
        headline = find_metrics(HEADLINE, reference)
        metrics = {metric.name: metric for metric in (*headline, *wanted)}
        return cls(tuple(metric.name for metric in wanted or headline), floors, [*metrics.values()])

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
