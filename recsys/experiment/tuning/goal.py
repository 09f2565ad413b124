"""What the tuner is after, and which settings qualify."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from recsys.base.plugins import plugin_file
from recsys.experiment.config import ExperimentOptions
from recsys.metrics.options import HEADLINE
from recsys.metrics.paired import Ratio
from recsys.metrics.registry import find_metric
from recsys.metrics.scoring import Metric, Reference

# A floor is checked against a one-sided 90% confidence bound.
_Z = 1.2816
# On very few users that bound would refuse every setting, so the margin stops here, and the result
# says that the floor is not certified.
_MOST_MARGIN = 0.03
_ACCURACY = ("recall", "ndcg", "precision", "map", "mrr", "hit_rate", "recall_ips", "ndcg_ips")
_BARGAINED = ("ndcg", "ild", "coverage")
_MORE = math.nextafter(1, 2)
_TINY = 1e-9

Ratios = dict[str, Ratio]


@dataclass(frozen=True)
class Goal:
    """The best `score` among settings that keep `floors`.

    Everything is a ratio to the base, turned so that more is better.
    """

    maximize: tuple[str, ...]
    floors: dict[str, float]
    aims: dict[str, float]
    """Ratios to reach if the floors allow, before the score counts."""
    metrics: list[Metric]
    """All that a trial measures."""
    bargain: bool = False
    """Whether `maximize` counts by its surpluses over the floors, as it does by default."""
    facets: tuple[str, ...] = ()
    """A measure of each facet's variety. In a bargain they stand for `ild`, so none is starved."""

    @classmethod
    def of(cls, options: ExperimentOptions) -> Self:
        def find(names: Iterable[Any]) -> list[Metric]:
            return [find_metric(name, [*options.metric, *own]) for name in names]

        def by_name(ratios: dict[str, float]) -> dict[str, float]:
            return {
                one.name: ratio for one, ratio in zip(find(ratios), ratios.values(), strict=True)
            }

        own = [name for name in options.maximize if not isinstance(name, str) or plugin_file(name)]
        wanted = tuple(metric.name for metric in find(options.maximize))
        valued = ("value",) if options.value else ()
        floors = {"ndcg": options.keep}
        if not wanted:
            floors = dict.fromkeys((*HEADLINE, *valued), options.keep) | {"ild": _MORE}
        metrics = find([*HEADLINE, *valued, *options.maximize, *options.floor, *options.aim])
        return cls(
            maximize=wanted or (*_BARGAINED, *valued),
            floors=floors | by_name(options.floor),
            aims=by_name(options.aim),
            metrics=_distinct(metrics),
            bargain=not wanted,
        )

    def for_stage(self, reference: Reference, facets: Sequence[str]) -> Self:
        """With the stage's facets, and without a novelty that there are no events to measure."""
        lacking = () if reference.has("history") else ("novelty",)
        names = tuple(f"ild_{facet}" for facet in facets)
        counted = "categories" in facets or reference.has("category")
        shown = [*names, *(["categories"] if counted else [])]
        floors = {name: floor for name, floor in self.floors.items() if name not in lacking}
        # People count categories, and do not take their cosines.
        parties = tuple("categories" if name == "ild_categories" else name for name in names)
        if self.bargain:
            floors = dict.fromkeys((*names, *parties), min(1.0, floors["ild"])) | floors
        needed = {*self.maximize, *self.aims}
        kept = [one for one in self.metrics if one.name in needed or one.name not in lacking]
        metrics = _distinct([*kept, *map(find_metric, shown)])
        return replace(self, floors=floors, metrics=metrics, facets=parties)

    @property
    def named(self) -> set[str]:
        return {*self.maximize, *self.floors, *self.aims}

    @property
    def concerns_exposure(self) -> bool:
        """Whether showing rarer items could serve the goal at all."""
        named = self.named - {*_ACCURACY, "value"}
        return any(not name.startswith(("ild", "alpha_", "subtopic_", "categor")) for name in named)

    @property
    def axes(self) -> tuple[str, ...]:
        """The metrics of the trade-off: those maximised, with NDCG or ILD beside a lone one."""
        other = "ild" if self.maximize == ("ndcg",) else "ndcg"
        return self.maximize if len(self.maximize) > 1 else (*self.maximize, other)

    def score(self, ratios: Ratios) -> float:
        return self._nash_product(ratios) if self.bargain else self._mean(ratios)

    def reach(self, ratios: Ratios) -> float:
        """1 if every aim is met, and less by the share of each that is missed."""
        shares = (max(ratios[name].ratio, _TINY) / aim for name, aim in self.aims.items() if aim)
        return math.prod(min(1.0, share) for share in shares)

    def _nash_product(self, ratios: Ratios) -> float:
        """Of the surpluses over the floors (Nash, 1950). No metric wins by being cheap."""
        surplus = {name: max(-by, _TINY) for name, by in self.shortfalls(ratios).items()}
        whole = {
            "ndcg": min(by for name, by in surplus.items() if name in _ACCURACY),
            "ild": math.prod(surplus[name] for name in self.facets or ("ild",)),
        }
        return math.prod(whole.get(name, surplus[name]) for name in self.maximize)

    def _mean(self, ratios: Ratios) -> float:
        return _geometric_mean(max(ratios[name].ratio, _TINY) for name in self.maximize)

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

    def merit(self, ratios: Ratios) -> tuple[float, float]:
        """Orders all settings: by the floors' shortfall, then by the aims, then by the score."""
        if self.qualifies(ratios):
            return self.reach(ratios), self.score(ratios)
        misses = (*self.shortfalls(ratios).values(), 1 - self._mean(ratios))
        return 0, -sum(max(miss, 0) for miss in misses)

    def uncertified(self, ratios: Ratios) -> list[str]:
        """The floors that the full confidence bound does not clear."""
        return [
            name
            for name, floor in self.floors.items()
            if ratios[name].ratio - _Z * ratios[name].error < floor
        ]


def _geometric_mean(values: Iterable[float]) -> float:
    logs = [math.log(value) for value in values]
    return math.exp(sum(logs) / len(logs))


def _distinct(metrics: Iterable[Metric]) -> list[Metric]:
    return list({metric.name: metric for metric in metrics}.values())
