"""Timing and printing, shared by the benchmarks."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

# Commands report their own peak, since a child's ru_maxrss starts from its parent's.
_REPORT_PEAK = (
    "import atexit, sys; "
    "atexit.register(lambda: print(open('/proc/self/status').read(), file=sys.stderr)); "
)


def best_time(work: Callable[[], object], repeats: int = 5) -> float:
    """The shortest of several runs in seconds, after one that warms caches and compiles."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def megabytes(status: str, field: str) -> float:
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) / 1024


def in_new_process(code: str, folder: Path, **environment: str) -> tuple[float, float]:
    """Seconds and peak megabytes; Linux only. A `recsys` in the folder is the one imported."""
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", _REPORT_PEAK + code],
        cwd=folder,
        # An installed package has its bytecode, and a checkout should too.
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise SystemExit(f"{code}\n{done.stderr}")
    return time.perf_counter() - start, megabytes(done.stderr, "VmHWM")


def time_command(words: Sequence[object], folder: Path, **environment: str) -> tuple[float, float]:
    code = f"from recsys.cli.main import main; sys.exit(main({[*map(str, words)]}))"
    return in_new_process(code, folder, **environment)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))
