"""Signs of life. Notes go to the `recsys` logger; bars show when it lets INFO through."""

import logging
from collections.abc import Iterable
from typing import TypeVar

log = logging.getLogger("recsys")

Step = TypeVar("Step")


def track(steps: Iterable[Step], label: str) -> Iterable[Step]:
    """Name a long loop, and on a terminal draw a bar for it."""
    if not log.isEnabledFor(logging.INFO):
        return steps
    from tqdm import tqdm

    log.info("%s", label)
    return tqdm(steps, leave=False, disable=None, delay=0.5)
