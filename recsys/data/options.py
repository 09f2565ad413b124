"""The choices that settings offer. This file stays light, because --help loads it."""

from typing import Literal

from recsys.base.settings import Settings

Protocol = Literal["auto", "global-time", "user-time", "random", "leave-last-out"]
Repeats = Literal["auto", "allow", "exclude"]


class CategoryOptions(Settings):
    category: str | None = None
    """The column of the items that holds their categories, as in Action|Comedy. One with a name
    such as genres or category is found by itself; 'none' turns that off."""


class BusinessColumns(Settings):
    value: str | None = None
    """A column of the items that says what a hit is worth, such as margin."""
    provider: str | None = None
    """A column of the items, such as brand or seller, by which to report exposure."""
