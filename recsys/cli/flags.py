"""Flags made from settings, so that a flag and its config key share one definition."""

import argparse
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from recsys.base.settings import Settings
from recsys.io.loading.options import EventOptions


def add_flags(
    parser: argparse.ArgumentParser,
    settings: type[Settings],
    *,
    skip: Collection[str] = (),
    required: Collection[str] = (),
) -> None:
    """A flag that is not given stays out of the result, so that a config file can supply it."""
    reading = parser.add_argument_group("reading files")
    for name, field in settings.model_fields.items():
        if name in skip:
            continue
        group = reading if name in EventOptions.model_fields else parser
        group.add_argument(
            f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}",
            default=argparse.SUPPRESS,
            required=name in required,
            help=_help(field).replace("%", "%%"),
            **_shape(name, field, name in settings.input_fields()),
        )


class _Assign(argparse.Action):
    """Collects KEY=VALUE into a table. In a search, a.b=1 nests, and LOW..HIGH is a range."""

    def __call__(self, parser: Any, namespace: Any, text: Any, flag: str | None = None) -> None:
        key, equals, value = text.partition("=")
        if not equals:
            raise argparse.ArgumentError(self, f"expected KEY=VALUE, not {text!r}")
        table = vars(namespace).setdefault(self.dest, {})
        if self.metavar == "METHOD.FIELD=VALUE":
            method, _, key = key.rpartition(".")
            table, value = (
                table.setdefault(method, {}),
                value.split("..") if ".." in value else value,
            )
        table[key] = value


def _shape(name: str, field: FieldInfo, is_input: bool) -> dict[str, Any]:
    kinds = (field.annotation, *get_args(field.annotation))
    if bool in kinds:
        return {
            "action": "store_true" if field.default is False else argparse.BooleanOptionalAction
        }
    if tuple[Any, Any] in kinds:
        return {"nargs": 2, "metavar": ("A", "B")}
    if get_origin(field.annotation) is dict:
        nested = get_origin(kinds[-1]) is dict
        return {"action": _Assign, "metavar": "METHOD.FIELD=VALUE" if nested else "KEY=VALUE"}
    if get_origin(field.annotation) is tuple:
        return {"action": "append", "metavar": "NAME"}
    for kind in kinds:
        if get_origin(kind) is Literal:
            return {"choices": get_args(kind)}
    if name == "scheduler":
        return {"metavar": "ADDRESS"}
    if is_input or Path in kinds:
        return {"metavar": "FILE" if is_input else "PATH"}
    return {"metavar": "N" if int in kinds else "X" if float in kinds else "NAME"}


def _help(field: FieldInfo) -> str:
    plain = isinstance(field.default, str | int | float) and not isinstance(field.default, bool)
    return (field.description or "") + (f" Default: {field.default}." if plain else "")
