"""Filling the kernels' cache from a second process, since numba compiles on one core."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from recsys.base.kernels.blocks import thread_count
from recsys.base.kernels.jit import awaits_caching

_running: set["subprocess.Popen[bytes]"] = set()


@contextmanager
def compiling_ahead(kernel: Any, exercise: Callable[[], None]) -> Iterator[None]:
    """If `kernel` is not cached yet, another process calls `exercise` while the block runs.

    Should that process fail, this one compiles for itself as usual.
    """
    process = None
    if thread_count() > 1 and sys.executable and awaits_caching(kernel):
        code = f"from {exercise.__module__} import {exercise.__name__} as go; go()"
        same_imports = {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        with suppress(OSError):
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", code],
                env=os.environ | same_imports,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            _running.add(process)
    try:
        yield
    finally:
        if process is not None:
            _running.discard(process)
            process.kill()
            process.wait()


def wait_for_compiling() -> None:
    """Call it before those kernels are needed, so that they are not compiled twice."""
    for process in [*_running]:
        process.wait()
