"""Settings that say what a log of events means."""

from pydantic import Field

from recsys.io.tables.options import ReadOptions


class EventOptions(ReadOptions):
    min_rating: float | None = None
    """Lower ratings are seen but not liked. By default, 70% of the highest rating."""
    min_history: int = Field(default=1, ge=1)
    """Users with fewer liked items are not learned from or scored; their items count as seen."""
