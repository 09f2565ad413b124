"""Settings that add to an evaluation. This file stays light, because --help loads it."""

from typing import Annotated, Any

from recsys.base.scale import StreamOptions
from recsys.base.settings import Input, Names, as_tuple
from recsys.data.options import EventOptions


class MetricOptions(EventOptions):
    category: str | None = None
    """The column of the items that holds their categories, as in Action|Comedy."""
    metric: Annotated[tuple[Any, ...], as_tuple] = ()
    """A metric of your own to add, as mine.py:name."""
    propensities: Input = None
    """A table of item and propensity, or 'popularity', for inverse-propensity recall and NDCG."""
    by: Names = ()
    """Also give every metric by segment: breadth, activity, or a column of --users."""
    users: Input = None
    """A table of users, with the columns to segment by."""


class EvaluateOptions(MetricOptions, StreamOptions):
    pass
