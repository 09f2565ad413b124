"""Giving results their plots, which the layers that compute them know nothing of."""

from dataclasses import fields
from typing import Any, TypeVar

Extended = TypeVar("Extended")


def extended(result: Any, kind: type[Extended]) -> Extended:
    """A dataclass's fields, in a subclass that adds only methods."""
    return kind(**{field.name: getattr(result, field.name) for field in fields(result)})
