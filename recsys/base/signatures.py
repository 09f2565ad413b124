"""Signatures and docstrings made from settings, so that an argument is defined only once."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic.fields import FieldInfo

from recsys.base.settings import Settings

Function = TypeVar("Function", bound=Callable[..., Any])


def takes(settings: type[Settings]) -> Callable[[Function], Function]:
    """Spell out a function's `**settings` for `help()` and `inspect.signature`."""

    def spell_out(function: Function) -> Function:
        signature = inspect.signature(function)
        named = [one for one in signature.parameters.values() if one.kind != one.VAR_KEYWORD]
        described, first = [], (*settings.input_fields(), "out")
        fields = sorted(settings.model_fields.items(), key=lambda pair: pair[0] not in first)
        for name, field in fields:
            if name not in signature.parameters:
                named.append(_parameter(name, field))
            if field.description:
                about = f"{name}: {' '.join(field.description.split())}"
                described += textwrap.wrap(
                    about, 92, initial_indent=" " * 4, subsequent_indent=" " * 8
                )
        function.__signature__ = signature.replace(parameters=named)  # type: ignore[attr-defined]
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Args:", *described])
        return function

    return spell_out


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    """Other types than the plain ones accept more than they show, such as a name for a list."""
    default = (
        None
        if field.is_required()
        else field.get_default(call_default_factory=True, validated_data={})
    )
    plain = default is not None and field.annotation in (bool, int, float, str)
    kind = field.annotation if plain else Any
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)
