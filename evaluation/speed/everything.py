"""Every command and public function on small, usual and ten-times inputs, each beside a floor.

python -m evaluation.speed.everything [--only TEXT] [--sizes 1000 10000 100000]

Users and items are heavy-tailed, ids are text, pools are ragged (20 to 180 candidates), and vectors
have 50 dimensions, or 300 for text. Functions that take over 3 s are timed once, others when warm.
Memory is the rise of the peak resident size; Linux only.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from evaluation.speed.cases import Inputs, command_cases, function_cases
from evaluation.speed.timing import best_time, print_header, print_row

# Commands report their own peak, since a child's ru_maxrss starts from its parent's.
_REPORT_PEAK = (
    "import atexit, sys; "
    "atexit.register(lambda: print(open('/proc/self/status').read(), file=sys.stderr)); "
)


def megabytes(status: str, field: str) -> float:
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) / 1024


def in_process(work) -> tuple[float, float]:
    status = Path("/proc/self/status")
    Path("/proc/self/clear_refs").write_text("5")
    before, start = megabytes(status.read_text(), "VmRSS"), time.perf_counter()
    work()
    first = time.perf_counter() - start
    peak = megabytes(status.read_text(), "VmHWM") - before
    return (first if first > 3 else best_time(work, 2 if first < 0.7 else 1)), peak


def in_new_process(code: str, folder: Path, **environment) -> tuple[float, float]:
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", _REPORT_PEAK + code],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise SystemExit(f"{code}\n{done.stderr}")
    return time.perf_counter() - start, megabytes(done.stderr, "VmHWM")


def command(line: str) -> str:
    return f"from recsys.cli.main import main; sys.exit(main({line.split()}))"


def measure(users: int, only: str, folder: Path):
    """Yields each case's name, its floor's name, its seconds and megabytes, the floor's time."""
    inputs = Inputs.generate(users)
    inputs.write(folder)
    for name, work, floor_name, floor in function_cases(inputs, folder):
        if only in name:
            yield name, floor_name, *in_process(work), in_process(floor)[0]
    for name, line, files in command_cases():
        if only in name:
            reads = (f"pl.read_{Path(file).suffix[1:]}({file!r})" for file in files)
            floor = in_new_process("; ".join(["import polars as pl", *reads]), folder)[0]
            yield name, "start and read", *in_new_process(command(line), folder), floor


def start_up(folder: Path) -> None:
    print_header("Start", "Seconds", "MB")
    empty = {"SLATEWISE_CACHE": str(folder / "cache")}
    for title, line in (("--help", "--help"), ("demo, first time", "demo"), ("demo", "demo")):
        seconds, peak = in_new_process(command(line), folder, **empty)
        print_row(f"`slatewise {title}`", f"{seconds:.2f}", f"{peak:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="")
    parser.add_argument("--sizes", nargs="+", type=int, default=[1_000, 10_000, 100_000])
    arguments = parser.parse_args()
    rows = {}
    with tempfile.TemporaryDirectory() as name:
        list(measure(300, arguments.only, Path(name)))  # Compiles what is not cached yet.
        for users in arguments.sizes:
            for case, floor_name, *figures in measure(users, arguments.only, Path(name)):
                rows.setdefault((case, floor_name), []).append(figures)
        sizes = (f"{users:,} users, s" for users in arguments.sizes)
        print_header("Work", *sizes, "Growth", "MB", "Floor", "× floor")
        for (case, floor_name), figures in rows.items():
            seconds, peak, floor = figures[-1]
            growth = f"{seconds / figures[-2][0]:.1f}×" if len(figures) > 1 else ""
            times = (f"{took:.3g}" for took, _, _ in figures)
            print_row(
                f"`{case}`", *times, growth, f"{peak:.0f}", floor_name, f"{seconds / floor:.2g}"
            )
        if arguments.only in "slatewise demo":
            start_up(Path(name))


if __name__ == "__main__":
    main()
