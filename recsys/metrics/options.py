"""Settings that add to an evaluation. This file stays light, because --help loads it."""

from recsys.base.settings import Choices, Input, Names
from recsys.batches.options import StreamOptions
from recsys.io.loading.options import EventOptions

HEADLINE = ("recall", "ndcg", "ild", "coverage", "novelty")


class MetricOptions(EventOptions):
    category: str | None = None
    """The column of the items that holds their categories, as in Action|Comedy. One with a name
    such as genres or category is found by itself; 'none' turns that off."""
    metric: Choices = ()
    """A metric of your own to add, as mine.py:name."""
    propensities: Input = None
    """A table of item and propensity, or 'popularity', for inverse-propensity recall and NDCG."""
    by: Names = ()
    """Also give every metric by segment: breadth, activity, or a column of --users."""
    users: Input = None
    """A table of users, with the columns to segment by."""


class EvaluateOptions(MetricOptions, StreamOptions):
    pass
