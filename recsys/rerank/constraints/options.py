"""Business rules as settings. This file stays light, because --help loads it."""

from typing import Any

from pydantic import Field, PositiveInt

from recsys.base.settings import Choices, Input, Settings


class RuleOptions(Settings):
    max_per: dict[str, PositiveInt] = Field(default_factory=dict)
    """At most this many items with one label in a column of the items, as in brand=2."""
    pin: dict[PositiveInt, Any] = Field(default_factory=dict)
    """Put an item at a rank in every slate, as in 1=ITEM."""
    pinned: Input = None
    """A table of user, item and rank, to pin items for single users."""
    block: Choices = ()
    """An item to show to nobody."""
    blocked: Input = None
    """A table of items to show to nobody or, with a user column, not to that user."""
