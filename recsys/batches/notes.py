"""The parts' warnings, as the whole table would have raised them."""

import re
from collections.abc import Container
from typing import Any

from recsys.base.progress import log
from recsys.batches.executors import Warnings
from recsys.io.tables.stray_rows import STRAY_ROWS


def warn(warnings: Warnings, unless: Container[str] = ()) -> set[str]:
    """Give each kind once, and return the messages.

    A format's first %d counts rows or users of what is named before it, and is added up.
    """
    merged: dict[object, Warnings] = {}
    for form, values in warnings:
        if form == STRAY_ROWS:
            key: object = form, values[0], values[2]
        else:
            key = form, repr(values[: _count_at(form)] if "%d" in form else values)
        merged.setdefault(key, []).append((form, values))
    messages = [_message(same[0][0], [values for _, values in same]) for same in merged.values()]
    for message in messages:
        if message not in unless:
            log.warning("%s", message)
    return set(messages)


def _message(form: str, each: list[Any]) -> str:
    first = each[0]
    if form == STRAY_ROWS:
        more = sum(1 + int(re.sub(r"\D", "", values[3]) or 0) for values in each) - 1
        first = *first[:3], f", as are {more:,} more like it" if more else ""
    elif "%d" in form:
        at = _count_at(form)
        first = *first[:at], sum(values[at] for values in each), *first[at + 1 :]
    return form % first if first else form


def _count_at(form: str) -> int:
    return form.replace("%%", "").partition("%d")[0].count("%")
