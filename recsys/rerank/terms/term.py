"""What an item term is: a number in [0, 1] for each item, which a method's field weighs."""

from collections.abc import Callable
from dataclasses import dataclass

from recsys.base.arrays import Doubles
from recsys.data.ids import Ids
from recsys.rerank.batch import PreparedBatch


@dataclass(frozen=True)
class Fitting:
    """What a term may look at."""

    sample: PreparedBatch
    ids: Ids
    """The items to give numbers for: the candidates' first. One more stands for any other item."""
    times_shown: Callable[[Doubles | None], Doubles]
    """How often the sample's slates show each item, if the term has these numbers."""


Term = Callable[[Fitting], Doubles]
