"""Running a kernel over blocks of users, on all cores."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from recsys.base.errors import InputError

Result = TypeVar("Result")

# Work is counted in list entries. Below this much, waking a thread costs more than it saves.
_LEAST_SHARED_WORK = 40_000
_BLOCKS_PER_THREAD = 8


def thread_count() -> int:
    """SLATEWISE_THREADS if it is set, else every core that this process may use."""
    if chosen := os.environ.get("SLATEWISE_THREADS"):
        if not chosen.strip().isdecimal():
            raise InputError(f"SLATEWISE_THREADS must be a whole number, not {chosen!r}")
        return max(1, int(chosen))
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_blocks(task: Callable[[int, int], Result], rows: int, work: int) -> list[Result]:
    """Call `task(start, stop)` on ranges that cover `rows`; results come back in order."""
    if work < _LEAST_SHARED_WORK or rows < 2 or (threads := thread_count()) == 1:
        return [task(0, rows)]
    rounds = min(_BLOCKS_PER_THREAD, 1 + work // (8 * _LEAST_SHARED_WORK))
    blocks = min(rows, threads * rounds)
    edges = [rows * block // blocks for block in range(blocks + 1)]
    return list(_pool(threads, os.getpid()).map(task, edges[:-1], edges[1:]))


@functools.cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    # Keyed by process, because a forked web worker inherits the pool but not its threads.
    return ThreadPoolExecutor(threads, thread_name_prefix=f"slatewise-{process}")
