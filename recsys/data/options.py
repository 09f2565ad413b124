"""Settings that say what a log of events means."""

from typing import Literal

from pydantic import Field

from recsys.data.tables.options import ReadOptions

Protocol = Literal["auto", "global-time", "user-time", "random", "leave-last-out"]


class EventOptions(ReadOptions):
    min_rating: float | None = None
    """Lower ratings are seen but not liked. By default, 70% of the highest rating."""
    min_history: int = Field(default=1, ge=1)
    """Users with fewer liked items are not learned from or scored; their items count as seen."""
