"""What a breadth analysis is asked."""

import re
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from recsys.base.errors import InputError
from recsys.base.settings import Input, Settings
from recsys.batches.options import StreamOptions
from recsys.io.loading.lists import EVENT_COLUMNS
from recsys.io.loading.options import EventOptions
from recsys.io.tables.columns import TIMESTAMP, TITLE, Column

_WINDOWS = {"day": "1d", "week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}


class _Questions(Settings):
    items: Input = None
    """A table of item titles. By default, the events' own title column."""
    by: str | None = None
    """A column, such as country, whose cohorts to compare. A user gets their commonest value."""
    users: Input = None
    """A table of users that holds the --by column, if the events do not."""
    compare: tuple[Any, Any] | None = None
    """Two cohorts to set against each other. By default, each is set against the rest."""
    window: str | None = None
    """Follow breadth by day, week, month, quarter, year, or a span such as 6mo or 30d."""
    slates: Input = None
    """Recommendations to set against the histories."""
    shape: bool = False
    """Add the mean angle, quantiles, outliers, and each user's distinct interests."""
    half_life: float | None = Field(None, gt=0)
    """Halve an event's weight for every so many days of its age."""
    propensities: Input = None
    """Weight by the inverse of a table of item and propensity, 'popularity', or an event column."""
    in_sample: bool | None = None
    """Whether the embeddings are factors fitted on these events. By default, if they are ALS."""
    seed: int = Field(0, ge=0)
    """For ALS and for sampling."""

    @field_validator("window")
    @classmethod
    def _span(cls, value: str | None) -> str | None:
        span = value and _WINDOWS.get(value.lower(), value)
        if span is not None and not re.fullmatch(r"[1-9]\d{0,3}(h|d|w|mo|q|y)", span):
            raise ValueError(f"use {', '.join(_WINDOWS)} or a span such as 6mo, not {value!r}")
        return span


class BreadthOptions(EventOptions, StreamOptions, _Questions):
    @model_validator(mode="after")
    def _cohorts_are_named(self) -> Self:
        if self.by is None and (self.compare or self.users is not None):
            raise ValueError("--compare and --users need --by, the column that names the cohorts")
        return self

    @property
    def propensity_column(self) -> str | None:
        """A name that is neither 'popularity' nor a file is a column of the events."""
        name = self.propensities
        if not isinstance(name, str) or name == "popularity" or Path(name).expanduser().is_file():
            return None
        return name

    def extra_columns(self) -> list[Column]:
        """Those of the events that a question needs, and last the optional titles."""
        extra = [Column(self.by, "id")] if self.by and self.users is None else []
        extra += [Column(self.propensity_column, "number")] if self.propensity_column else []
        return [*extra, TITLE.optional()]

    def columns(self) -> list[Column]:
        needed = [TIMESTAMP] if self.window or self.half_life else []
        own = {column.name: column for column in (*EVENT_COLUMNS, *needed)}
        return list((own | {column.name: column for column in self.extra_columns()} | own).values())

    def check_times(self, name: str, timed: bool) -> None:
        if (self.window or self.half_life) and not timed:
            raise InputError(f"{name}: windows and recency need times, but it has none")
