"""Settings that add to an evaluation. This file stays light, because --help loads it."""

from recsys.base.settings import Choices, Input, Names
from recsys.batches.options import StreamOptions
from recsys.data.options import BusinessColumns, CategoryOptions
from recsys.io.loading.options import EventOptions

HEADLINE = ("recall", "ndcg", "ild", "coverage", "novelty")


class MetricOptions(EventOptions, BusinessColumns, CategoryOptions):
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
