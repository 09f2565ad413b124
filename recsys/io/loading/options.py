"""Settings that say what a log of events means."""

from pydantic import Field

from recsys.data.options import Repeats
from recsys.io.tables.options import ReadOptions


class EventOptions(ReadOptions):
    min_rating: float | None = None
    """Lower ratings are seen but not liked. By default, 70% of the highest rating."""
    min_history: int = Field(default=1, ge=1)
    """Users with fewer liked items are not learned from or scored; their items count as seen."""
    repeats: Repeats = "auto"
    """Whether an item that the user has had may be shown again, and is a hit. 'auto' allows it
    only for your own candidates, when both they and the truth clearly hold such items."""
