"""What a whole log shows of itself, and the thresholds and questions that follow from it.

Surveys of a file's chunks add up, so a file means the same in memory and streamed.
"""

import shlex
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self, cast

from recsys.base.errors import InputError
from recsys.base.notices import Remark, notify
from recsys.base.progress import log
from recsys.io.loading.options import EventOptions
from recsys.io.tables.placeholders import frequent_ids, placeholders_among
from recsys.io.tables.read import Table
from recsys.io.tables.vocabulary import GRADE_NAMES, event_weight, header_key

_LIKED_SHARE_OF_SCALE = 0.7
_SAMPLED_ROWS = 20_000
_WHEN_EMPTY = {
    "weight": "count once",
    "rating": "count as liked",
    "timestamp": "count as the oldest",
    "relevance": "count as not liked",
}


@dataclass(frozen=True)
class Scale:
    """How the values of a log are read, in every batch of it."""

    min_rating: float | None
    """Also in a table without ratings, to hand on to the next."""
    rated: bool
    min_grade: float | None
    graded: bool
    earliest: int | None
    """The time of events that have none; None if no event has one."""
    min_history: int


@dataclass(frozen=True, eq=False)
class Survey:
    table: Table
    """With no rows."""
    incomplete: Counter[str]
    """Rows left out, by what they lack."""
    empty: Counter[str]
    """Empty cells in the rows that stay."""
    types: Counter[str]
    ranges: dict[str, tuple[Any, Any]]
    """Of ratings, relevance and times."""
    ratings: Counter[float]
    """Rounded up, and estimated in a large table, as `ids` are."""
    ids: dict[str, Counter[str]]

    @classmethod
    def of(cls, table: Table, incomplete: Counter[str], types: Counter[str]) -> Self:
        frame = table.frame
        step = 1 + len(frame) // _SAMPLED_ROWS
        ratings, ranges = Counter[float](), {}
        for name in ("rating", "relevance", "timestamp"):
            if name in frame and frame[name].count():
                values = frame[name].to_physical()
                ranges[name] = values.min(), values.max()
        if "rating" in ranges:
            rounded = frame["rating"].gather_every(step).drop_nulls().ceil().clip(-1e4, 1e4)
            ratings.update({value: rows * step for value, rows in rounded.value_counts().rows()})
        ids = {
            name: frequent_ids(frame[name].gather_every(step), step)
            for name in ("user", "item")
            if name in frame
        }
        empty = Counter({name: frame[name].null_count() for name in _WHEN_EMPTY if name in frame})
        return cls(
            replace(table, frame=frame.clear()), incomplete, +empty, types, ranges, ratings, ids
        )

    def __add__(self, other: "Survey") -> "Survey":
        ranges = self.ranges | other.ranges
        for name, (low, high) in self.ranges.items():
            ranges[name] = min(low, ranges[name][0]), max(high, ranges[name][1])
        table = self.table
        if "rating" not in self.ranges and "rating" in other.ranges:
            table = replace(other.table, name=table.name)
        return Survey(
            replace(table, headers=other.table.headers | self.table.headers),
            self.incomplete + other.incomplete,
            self.empty + other.empty,
            self.types + other.types,
            ranges,
            self.ratings + other.ratings,
            {name: ids + other.ids.get(name, Counter()) for name, ids in self.ids.items()},
        )

    def settle(self, options: EventOptions, history: Scale | None = None) -> Scale:
        """Stops where only the user can tell. A held-out table takes the `history`'s threshold."""
        if not options.keep_ids:
            self._refuse_placeholders()
        self._report_types(options, is_history=history is None)
        for name, rows in self.empty.items():
            if name in self.ranges or name == "weight":
                text = f"{rows:,} rows with no {self.table.headers[name]!r} {_WHEN_EMPTY[name]}"
                notify(Remark(f"{self.table.name}: {text}."))
        min_rating = options.min_rating if history is None else history.min_rating
        if "rating" in self.ranges and options.min_rating is None:
            self._refuse_unrated()
            min_rating = self._default_threshold() if min_rating is None else min_rating
        graded = "relevance" in self.ranges and (
            self.table.trec
            or header_key(self.table.headers["relevance"]) in GRADE_NAMES
            or self.ranges["relevance"][1] > 1
        )
        return Scale(
            min_rating=min_rating,
            rated="rating" in self.ranges,
            min_grade=options.min_rating if graded and "rating" not in self.ranges else None,
            graded=graded,
            earliest=self.ranges.get("timestamp", (None,))[0],
            min_history=options.min_history if history is None else 1,
        )

    def _refuse_placeholders(self) -> None:
        for name, counts in self.ids.items():
            for suspect in placeholders_among(counts):
                raise InputError(
                    f"{self.table.name}: {suspect!r} has far more rows than any other {name}. If "
                    f"it stands for no {name}, give --missing-id={shlex.quote(suspect)}; if it is "
                    "a real one, give --keep-ids"
                )

    def _report_types(self, options: EventOptions, is_history: bool) -> None:
        weights = {kind: weight_of(kind, options) for kind, _ in self.types.most_common()}
        unknown = [kind for kind, weight in weights.items() if weight is None]
        if unknown and len(weights) > 1:
            flags = " ".join(
                f"--event-weight {shlex.quote(f'{_shown(kind)}=1')}" for kind in unknown[:12]
            )
            raise InputError(
                f"{self.table.name}: {self.table.headers['event']!r} has types of event that may "
                f"or may not show interest. Weigh them, as in {flags} (0 leaves a type out, and "
                "-1 undoes an event), or count all rows alike with --event-column none"
            )
        named = {kind.casefold() for kind in weights}
        if is_history and (
            absent := [k for k in options.event_weight if k.casefold() not in named]
        ):
            text = f"--event-weight names {absent[0]!r}, but no event has that type"
            notify(Remark(f"{self.table.name}: {text}."))
        if weights:
            each = [
                f"{self.types[kind]:,} {_shown(kind)} (weight {1 if weight is None else weight:g})"
                for kind, weight in weights.items()
            ]
            log.info("%s: %s.", self.table.name, ", ".join(each))

    def _refuse_unrated(self) -> None:
        """Few people give the lowest rating, so a crowd at 0 or -1 may not have rated at all."""
        (low, top), counts = self.ranges["rating"], self.ratings
        above = min((value for value in counts if value > low), default=low)
        crowded = counts[low] >= max(5, 0.15 * counts.total(), 3 * counts[above])
        if low in (0, -1) and top > 3 and crowded:
            raise InputError(
                f"{self.table.name}: {counts[low] / counts.total():.0%} of "
                f"{self.table.headers['rating']!r} is {low:g}. If that means 'not rated', give "
                f"--unrated={low:g}; if it is the lowest rating, give --min-rating "
                f"{_LIKED_SHARE_OF_SCALE * top:g}"
            )

    def _default_threshold(self) -> float:
        low, top = cast(tuple[float, float], self.ranges["rating"])
        small = sum(rows for value, rows in self.ratings.items() if value < min(top, 1e4) / 5)
        if (
            not -1e9 < low <= top < 1e9
            or top <= 0
            or (top > 10 and 2 * small > self.ratings.total())
        ):
            raise InputError(
                f"{self.table.name}: {self.table.headers['rating']!r} runs from {low:g} to "
                f"{top:g}, which does not look like a rating scale. For counts use "
                f"--weight-column {self.table.flag_value('rating')} --rating-column none; for "
                f"ratings give the lowest that is liked, as in --min-rating={top:g}"
            )
        return round(_LIKED_SHARE_OF_SCALE * top, 6)


def _shown(kind: str) -> str:
    """A cell must not start a line or steer a terminal."""
    return kind if kind.isprintable() else repr(kind)[1:-1]


def weight_of(kind: str, options: EventOptions) -> float | None:
    """Of a type of event; None if neither the user nor its name tells."""
    given = {name.casefold(): weight for name, weight in options.event_weight.items()}
    if (weight := event_weight(kind)) is not None and weight < 0:
        weight *= max([1, *given.values()])  # A refund undoes a purchase, whatever that weighs.
    return given.get(kind.casefold(), weight)
