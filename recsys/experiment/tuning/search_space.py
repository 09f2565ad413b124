"""The settings of one method that the tuner may try."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

from recsys.base.errors import InputError
from recsys.rerank.method import Method, Tunable
from recsys.rerank.methods.registry import method_name


@dataclass(frozen=True)
class SearchSpace:
    """Samplers work in the unit cube; `fields_at` turns a point of it into the method's fields."""

    name: str
    method: type[Method]
    ranges: dict[str, Tunable]
    fixed: dict[str, Any]

    @classmethod
    def of(cls, method: type[Method], given: dict[str, Any]) -> Self:
        """The method's tunable fields, with `given` values fixed and [low, high] pairs searched."""
        name = method_name(method)
        fixed = {key: value for key, value in given.items() if not isinstance(value, list | tuple)}
        ranges = {
            key: mark
            for key, field in method.model_fields.items()
            for mark in field.metadata
            if isinstance(mark, Tunable) and key not in fixed
        }
        for key, field in method.model_fields.items():
            if field.is_required() and key not in fixed:
                raise InputError(f"{method.__name__}.{key} needs a default value")
        method(**fixed)
        for key in (key for key in given if key not in fixed):
            ends = [getattr(method(**fixed | {key: end}), key) for end in given[key]]
            if (
                len(ends) != 2
                or not all(isinstance(end, int | float) for end in ends)
                or ends[0] >= ends[1]
            ):
                raise InputError(f"search.{name}.{key} must be one value or [low, high]")
            ranges[key] = Tunable(*ends)
        return cls(name, method, ranges, fixed)

    def without(self, *keys: str) -> Self:
        """With these fields left at their defaults."""
        return replace(
            self, ranges={key: span for key, span in self.ranges.items() if key not in keys}
        )

    def fields_at(self, point: dict[str, float]) -> dict[str, float]:
        return {key: self._value_at(key, share) for key, share in point.items()}

    def build(self, fields: dict[str, float]) -> Method:
        return self.method(**self.fixed, **fields)

    def default_point(self) -> dict[str, float]:
        """Where the other fields stay while the tuner first bisects `diversity`."""
        defaults = self.method(**self.fixed)
        point = {}
        for key, span in self.ranges.items():
            start = (getattr(defaults, key) or 0) if span.start is None else span.start
            share = min(1, max(0, (start - span.low) / (span.high - span.low)))
            point[key] = math.sqrt(share) if span.curve == "square" else share
        return point

    def _value_at(self, key: str, share: float) -> float:
        span = self.ranges[key]
        if span.curve == "odds":
            low, high = (math.log(end / (1 - end)) for end in (span.low, span.high))
            value = 1 / (1 + math.exp(-low - share * (high - low)))
        else:
            value = span.low + share ** (2 if span.curve == "square" else 1) * (
                span.high - span.low
            )
        # Three digits are enough, and make the printed setting the very one that was scored.
        if isinstance(getattr(self.build({key: span.high}), key), int):
            return round(value)
        return min(span.high, max(span.low, float(f"{value:.3g}")))
