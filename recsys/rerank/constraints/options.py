"""Business rules as settings. This file stays light, because --help loads it."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt

from recsys.base.settings import Choices, Input
from recsys.data.options import BusinessColumns


def _as_texts(given: Any) -> Any:
    """`{"supplier": {"small": 2}}` and `{"supplier": "small:2"}` mean "supplier=small:2"."""
    if not isinstance(given, Mapping):
        return (given,) if isinstance(given, str) else given
    texts = []
    for key, value in given.items():
        if isinstance(value, Mapping):
            texts += [f"{key}={label}:{amount}" for label, amount in value.items()]
        else:
            each = value if isinstance(value, list | tuple) else [value]
            texts += [f"{key}{':' if '=' in str(key) else '='}{one}" for one in each]
    return texts


LabelRules = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]


class RuleOptions(BusinessColumns):
    max_per: dict[str, PositiveInt] = Field(default_factory=dict)
    """At most this many items with one label in a column of the items, as in brand=2."""
    at_least: LabelRules = ()
    """At least so many items with a label in every slate, as in supplier=small:2. With
    supplier=small:2@5, they are within the top 5 ranks."""
    apart: dict[str, PositiveInt] = Field(default_factory=dict)
    """Items that share a label stand so many ranks apart or more; brand=2 means never adjacent."""
    exposure_share: LabelRules = ()
    """The least share of all slots, over all slates, that goes to items with a label, as in
    supplier=small:0.2."""
    pin: dict[PositiveInt, Any] = Field(default_factory=dict)
    """Put an item at a rank in every slate, as in 1=ITEM."""
    pinned: Input = None
    """A table of item and rank, with a user or request, to pin items in single slates."""
    block: Choices = ()
    """An item to show to nobody."""
    blocked: Input = None
    """A table of items to show to nobody or, with a user or request column, not there."""
    shown: Input = None
    """A table of the items that each user or request was shown. They are not shown again, and the
    slate is diversified against them. With a timestamp, they are only demoted for a while."""
    shown_half_life: PositiveFloat = 3
    """The days after which an item that was shown and not taken has half of its gain back."""
