"""Settings that say what a log of events means."""

from recsys.data.tables.options import ReadOptions


class EventOptions(ReadOptions):
    min_rating: float | None = None
    """Lower ratings are seen but not liked. By default, 70% of the highest rating."""
