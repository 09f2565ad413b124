"""Flags made from settings, so that a flag and its config key share one definition."""

import argparse
import inspect
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from recsys.base.settings import Settings

READING = "reading files"
_FEW_FLAGS = 12
# What a beginner needs. These come first, before any group.
_FIRST = ("events", "truth", "out", "items", "embeddings", "tuned", "k", "keep", "repeats")
_METAVARS = {
    **dict.fromkeys(("category", "text", "value", "provider"), "COLUMN"),
    **dict.fromkeys(("max_per", "apart"), "COLUMN=N"),
    **dict.fromkeys(("floor", "aim"), "METRIC=RATIO"),
    "at_least": "COLUMN=LABEL:N",
    "exposure_share": "COLUMN=LABEL:SHARE",
    "pin": "RANK=ITEM",
    "block": "ITEM",
    "maximize": "METRIC",
    "scheduler": "ADDRESS",
}
# A flag's group, by the class or else the package that defines it.
_TOPICS = {
    "TuningOptions": "the goal and the search",
    "SpaceOptions": "what to diversify in",
    "CategoryOptions": "what to diversify in",
    "BusinessColumns": "business rules",
    "rerank": "business rules",
    "candidates": "candidates",
    "SplitOptions": "the split",
    "text": "text",
    "metrics": "further measurements",
    "batches": "large data",
    "io": READING,
}


def add_flags(
    parser: argparse.ArgumentParser,
    settings: type[Settings],
    *,
    skip: Collection[str] = (),
    required: Collection[str] = (),
) -> None:
    """A flag that is not given stays out of the result, so that a config file can supply it."""
    names = [name for name in settings.model_fields if name not in skip]
    topics = {name: _topic(settings, name) for name in names}
    if sum(topic != READING for topic in topics.values()) <= _FEW_FLAGS:
        topics = {name: topic for name, topic in topics.items() if topic == READING}
    titles = [title for title in dict.fromkeys(_TOPICS.values()) if title in topics.values()]
    groups: dict[str | None, Any] = {title: parser.add_argument_group(title) for title in titles}
    for name in sorted(names, key=lambda name: (*_FIRST, name).index(name)):
        field, group = settings.model_fields[name], groups.get(topics.get(name), parser)
        group.add_argument(
            f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}",
            default=argparse.SUPPRESS,
            required=name in required,
            help=_help(field).replace("%", "%%"),
            **_shape(field, name in settings.input_fields())
            | ({"metavar": _METAVARS[name]} if name in _METAVARS else {}),
        )


def short_usage(parser: argparse.ArgumentParser) -> str | None:
    """Only what must be given, where all the flags would fill the screen."""
    if len(parser._actions) <= _FEW_FLAGS:
        return None
    words = []
    for action in sorted(parser._actions, key=lambda action: bool(action.option_strings)):
        word = " ".join([*action.option_strings[:1], str(action.metavar or action.dest.upper())])
        word += " ..." * (action.nargs in ("+", "*"))
        if not action.option_strings and action.nargs in ("?", "*"):
            words.append(f"[{word}]")
        elif action.required:
            words.append(word)
    return " ".join(["%(prog)s", *words, "[OPTIONS]"])


def _topic(settings: type[Settings], name: str) -> str | None:
    origin = next(kind for kind in settings.__mro__ if name in inspect.get_annotations(kind))
    package = origin.__module__.split(".")[1]
    return None if name in _FIRST else _TOPICS.get(origin.__name__, _TOPICS.get(package))


class _Assign(argparse.Action):
    """Collects KEY=VALUE into a table. In a search, a.b=1 nests, and LOW..HIGH is a range."""

    def __call__(self, parser: Any, namespace: Any, text: Any, flag: str | None = None) -> None:
        key, equals, value = text.partition("=")
        if not equals:
            raise argparse.ArgumentError(self, f"expected {self.metavar}, not {text!r}")
        table = vars(namespace).setdefault(self.dest, {})
        if self.metavar == "METHOD.FIELD=VALUE":
            method, _, key = key.rpartition(".")
            table, value = (
                table.setdefault(method, {}),
                value.split("..") if ".." in value else value,
            )
        table[key] = value


def _shape(field: FieldInfo, is_input: bool) -> dict[str, Any]:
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
    if is_input or Path in kinds:
        return {"metavar": "FILE" if is_input else "PATH"}
    kinds = tuple(get_args(kind)[0] if get_origin(kind) is Annotated else kind for kind in kinds)
    return {"metavar": "N" if int in kinds else "X" if float in kinds else "NAME"}


def _help(field: FieldInfo) -> str:
    plain = isinstance(field.default, str | int | float) and not isinstance(field.default, bool)
    return (field.description or "") + (f" Default: {field.default}." if plain else "")
