"""Signs of life. Notes go to the `recsys` logger; bars show when it lets INFO through."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

log = logging.getLogger("recsys")

Step = TypeVar("Step")


@contextmanager
def progress_shown() -> Iterator[None]:
    """Print a long job's notes, unless the program has set up logging in its own way."""
    if log.level or log.hasHandlers():
        yield
        return
    with printing(logging.INFO):
        yield


@contextmanager
def printing(level: int) -> Iterator[None]:
    handler = logging.StreamHandler()
    log.setLevel(level)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)


def track(steps: Iterable[Step], label: str) -> Iterable[Step]:
    """Name a long loop, and on a terminal or in a notebook draw a bar for it."""
    if not log.isEnabledFor(logging.INFO):
        return steps
    log.info("%s", label)
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        return steps
    from rich import console, progress

    return progress.track(steps, "", console=console.Console(stderr=True), transient=True)
