"""What the tuner is after, and which settings qualify."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

from recsys.base.plugins import plugin_file
from recsys.experiment.config import ExperimentOptions
from recsys.metrics.options import HEADLINE
from recsys.metrics.paired import Ratio
from recsys.metrics.registry import find_metric
from recsys.metrics.scoring import Metric

# A floor is checked against a one-sided 90% confidence bound.
_Z = 1.2816
# On very few users that bound would refuse every setting, so the margin stops here, and the result
# says that the floor is not certified.
_MOST_MARGIN = 0.03
# The plain geometric mean would settle for a few percent of ILD, since coverage is far cheaper.
# The first two leave room for +10% and 1.5 times on new data.
_AIMS = {"ild": 1.14, "coverage": 1.6, "gini": 1.005, "recall": 1.02, "ndcg": 1.02, "novelty": 1.02}
_MISSED_AIM_POWER = {"ild": 5}
# The share of the candidates' unshown items that it is reasonable to aim at.
_REACHABLE = 0.6

_ACCURACY = ("recall", "ndcg", "precision", "map", "mrr", "hit_rate", "recall_ips", "ndcg_ips")

Ratios = dict[str, Ratio]


@dataclass(frozen=True)
class Goal:
    """The best geometric mean of `maximize` among settings that keep `floors`.

    Everything is a ratio to the base, turned so that more is better.
    """

    maximize: tuple[str, ...]
    floors: dict[str, float]
    aims: dict[str, float]
    """Ratios to reach if the floors allow; a setting's score falls with each one that it misses."""
    metrics: list[Metric]
    """All that a trial measures."""
    aimed: frozenset[str] = frozenset()
    """The aims that the user set, which are never lowered."""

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
        aimed = find(options.aim)
        aims = {} if wanted else dict(_AIMS)
        aims |= dict(zip((metric.name for metric in aimed), options.aim.values(), strict=True))
        metrics = {
            m.name: m
            for m in (*headline, *wanted, *floored, *aimed, *find(() if wanted else _AIMS))
        }
        maximize = tuple(metric.name for metric in wanted or headline)
        return cls(maximize, floors, aims, [*metrics.values()], frozenset(m.name for m in aimed))

    def within_reach(self, most_coverage: float) -> Self:
        """Given the ratio that showing every candidate would have."""
        if "coverage" not in self.aims.keys() - self.aimed:
            return self
        aim = min(_AIMS["coverage"], 1 + _REACHABLE * (most_coverage - 1))
        return replace(self, aims=self.aims | {"coverage": aim})

    @property
    def concerns_exposure(self) -> bool:
        """Whether showing rarer items could serve the goal at all."""
        named = {*self.maximize, *self.floors, *self.aims}
        return not all(name in _ACCURACY or name.startswith("ild") for name in named)

    @property
    def axes(self) -> tuple[str, ...]:
        """The metrics of the trade-off: those maximised, with NDCG or ILD beside a lone one."""
        other = "ild" if self.maximize == ("ndcg",) else "ndcg"
        return self.maximize if len(self.maximize) > 1 else (*self.maximize, other)

    def score(self, ratios: Ratios) -> float:
        return self._mean(ratios) * math.prod(
            min(1, max(ratios[name].ratio, 1e-9) / aim) ** _MISSED_AIM_POWER.get(name, 1)
            for name, aim in self.aims.items()
            if aim
        )

    def _mean(self, ratios: Ratios) -> float:
        logs = [math.log(max(ratios[name].ratio, 1e-9)) for name in self.maximize]
        return math.exp(sum(logs) / len(logs))

    def shortfalls(self, ratios: Ratios) -> dict[str, float]:
        """How far each floor is above the metric's lower bound; 0 or less where it is kept."""
        return {
            name: floor - ratios[name].ratio + min(_Z * ratios[name].error, _MOST_MARGIN)
            for name, floor in self.floors.items()
        }

    def loses_accuracy(self, ratios: Ratios) -> bool:
        return any(by > 0 and name in _ACCURACY for name, by in self.shortfalls(ratios).items())

    def qualifies(self, ratios: Ratios) -> bool:
        return self._mean(ratios) > 1 and max(self.shortfalls(ratios).values()) <= 0

    def uncertified(self, ratios: Ratios) -> list[str]:
        """The floors that the full confidence bound does not clear."""
        return [
            name
            for name, floor in self.floors.items()
            if ratios[name].ratio - _Z * ratios[name].error < floor
        ]
