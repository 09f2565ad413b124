"""Frozen, validated settings whose fields are Python arguments, TOML keys and flags at once."""

import difflib
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from recsys.base.errors import InputError
from recsys.base.limits import MAX_K


def _is_many(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


_INPUT = "input"
Input = Annotated[Any, _INPUT]
"""A file to read or, from Python, the data itself."""
as_tuple = BeforeValidator(lambda value: value if _is_many(value) else (value,))
Names = Annotated[tuple[str, ...], as_tuple]
Choices = Annotated[tuple[Any, ...], as_tuple]
"""Names or, from Python, the things themselves."""
Share = Annotated[float, Field(ge=0, le=1)]
SlateLength = Annotated[int, Field(ge=1, le=MAX_K)]


class Settings(BaseModel):
    """Refuses unknown keys and values out of range. A field's docstring is its help text."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    def __init__(self, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise InputError(_describe(error, list(type(self).model_fields))) from None

    @classmethod
    def input_fields(cls) -> list[str]:
        return [name for name, field in cls.model_fields.items() if _INPUT in field.metadata]

    def inputs(self) -> dict[str, Any]:
        """The inputs that were given."""
        given = {name: getattr(self, name) for name in self.input_fields()}
        return {name: source for name, source in given.items() if source is not None}


def _describe(error: ValidationError, known: list[str]) -> str:
    problems = []
    for problem in error.errors():
        key = ".".join(str(part) for part in problem["loc"])
        if problem["type"] == "extra_forbidden":
            close = difflib.get_close_matches(key, known, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"known: {', '.join(known)}"
            problems.append(f"unknown setting {key!r} ({hint})")
        elif problem["type"] == "value_error":
            problems.append(f"{key}: {problem['ctx']['error']}".removeprefix(": "))
        elif problem["type"] == "missing":
            problems.append(f"{key} is required")
        else:
            problems.append(f"{key}: {problem['msg'].lower()}, not {problem['input']!r}")
    return "; ".join(problems)
