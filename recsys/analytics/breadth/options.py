"""What a breadth analysis is asked."""

import re
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from recsys.base.errors import InputError
from recsys.base.settings import Input, Settings
from recsys.batches.options import StreamOptions
from recsys.data.lists import ItemLists
from recsys.data.options import CategoryOptions
from recsys.io.loading.options import EventOptions
from recsys.io.tables.columns import BASKET, TITLE, Column

_WINDOWS = {"day": "1d", "week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}


class _Questions(Settings):
    items: Input = None
    """A table of item titles and categories. By default, the events' own title column."""
    interests: int | None = Field(None, ge=0, le=100)
    """How many interests to cluster the items into. By default 12, if items have titles or
    categories to name them by."""
    by: str | None = None
    """A column, such as country or age, whose cohorts to compare. A user gets their commonest
    value."""
    bins: int = Field(4, ge=0, le=100)
    """How many ranges to cut a --by column of many numbers into; 0 keeps every number apart."""
    compare: tuple[Any, Any] | None = None
    """Two cohorts to set against each other. By default, each is set against the rest."""
    users: Input = None
    """A table of users that holds the --outcome column, or the --by column."""
    outcome: str | None = None
    """A column of --users, such as spend or churned, to relate breadth to."""
    basket_column: str | None = None
    """The events' order or session, whose items count as one observation. A name such as
    InvoiceNo or session_id is found by itself; 'none' uses equal timestamps."""
    window: str | None = None
    """Follow breadth by day, week, month, quarter, year, or a span such as 6mo or 30d, and relate
    it to return and activity in the next period."""
    slates: Input = None
    """Recommendations to set against the histories."""
    shape: bool = False
    """Add the mean angle, quantiles, outliers, and each user's distinct interests."""
    half_life: float | None = Field(None, gt=0)
    """Halve an event's weight for every so many days of its age."""
    propensities: Input = None
    """Weight by the inverse of a table of item and propensity, 'popularity', or an event column."""
    in_sample: bool | None = None
    """Whether the embeddings were fitted on these events; if so, the taste space is used instead.
    By default, if slatewise fitted them."""
    seed: int = Field(0, ge=0)
    """For ALS and for sampling."""

    @field_validator("window")
    @classmethod
    def _span(cls, value: str | None) -> str | None:
        span = value and _WINDOWS.get(value.lower(), value)
        if span is not None and not re.fullmatch(r"[1-9]\d{0,3}(h|d|w|mo|q|y)", span):
            raise ValueError(f"use {', '.join(_WINDOWS)} or a span such as 6mo, not {value!r}")
        return span


class BreadthOptions(EventOptions, StreamOptions, CategoryOptions, _Questions):
    @model_validator(mode="after")
    def _columns_are_named(self) -> Self:
        if self.by is None and self.compare:
            raise ValueError("--compare needs --by, the column that names the cohorts")
        if self.users is not None and not (self.by or self.outcome):
            raise ValueError("--users needs --by or --outcome, to say which column to use")
        if self.outcome and self.users is None:
            raise ValueError("--outcome needs --users, a table with a row for each user")
        return self

    @property
    def propensity_column(self) -> str | None:
        """A name that is neither 'popularity' nor a file is a column of the events."""
        name = self.propensities
        if not isinstance(name, str) or name == "popularity" or Path(name).expanduser().is_file():
            return None
        return name

    def extra_columns(self) -> list[Column]:
        """Those of the events that a question needs, or may use."""
        extra = [Column(self.by, "id", required=self.users is None)] if self.by else []
        extra += [Column(self.propensity_column, "number")] if self.propensity_column else []
        return [*extra, BASKET, TITLE.optional()]

    def check_source(self, events: object) -> None:
        needs_rows = self.window or self.half_life or any(c.required for c in self.extra_columns())
        if needs_rows and (isinstance(events, ItemLists) or hasattr(events, "tocsr")):
            raise InputError(
                "cohorts, windows and weights come from the events' columns: "
                "give the frame or file itself, not lists made from it"
            )
