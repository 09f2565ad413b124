"""Every command and public function on small, usual and ten-times inputs, each beside a floor.

python -m evaluation.speed.everything [--only TEXT] [--shape usual|long|wide] [--sizes N ...]

Users and items are heavy-tailed, ids are text, pools are ragged (20 to 180 candidates), and vectors
have 50 dimensions, or 300 for text. Functions that take over 3 s are timed once, others when warm.
Memory is the rise of the peak resident size; Linux only.
"""

import argparse
import tempfile
import time
from pathlib import Path

from evaluation.speed.cases import SHAPES, Inputs, Shape, command_cases, function_cases
from evaluation.speed.timing import (
    best_time,
    in_new_process,
    megabytes,
    print_header,
    print_row,
    time_command,
)


def in_process(work) -> tuple[float, float]:
    status = Path("/proc/self/status")
    Path("/proc/self/clear_refs").write_text("5")
    before, start = megabytes(status.read_text(), "VmRSS"), time.perf_counter()
    work()
    first = time.perf_counter() - start
    peak = megabytes(status.read_text(), "VmHWM") - before
    return (first if first > 3 else best_time(work, 2 if first < 0.7 else 1)), peak


def measure(users: int, shape: Shape, only: str, folder: Path):
    """Yields each case's name, its floor's name, its seconds and megabytes, the floor's time."""
    inputs = Inputs.generate(users, shape)
    inputs.write(folder)
    for name, work, floor_name, floor in function_cases(inputs, folder):
        if only in name:
            yield name, floor_name, *in_process(work), in_process(floor)[0]
    for name, line, files in command_cases():
        if only in name:
            reads = (f"pl.read_{Path(file).suffix[1:]}({file!r})" for file in files)
            floor = in_new_process("; ".join(["import polars as pl", *reads]), folder)[0]
            yield name, "start and read", *time_command(line.split(), folder), floor


def start_up(folder: Path) -> None:
    print_header("Start", "Seconds", "MB")
    empty = {"SLATEWISE_CACHE": str(folder / "cache")}
    for title, line in (("--help", "--help"), ("demo, first time", "demo"), ("demo", "demo")):
        seconds, peak = time_command(line.split(), folder, **empty)
        print_row(f"`slatewise {title}`", f"{seconds:.2f}", f"{peak:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="")
    parser.add_argument("--sizes", nargs="+", type=int, default=[1_000, 10_000, 100_000])
    parser.add_argument("--shape", choices=list(SHAPES), default="usual")
    arguments = parser.parse_args()
    rows, shape = {}, SHAPES[arguments.shape]
    with tempfile.TemporaryDirectory() as name:
        list(measure(300, shape, arguments.only, Path(name)))  # Compiles what is not cached yet.
        for users in arguments.sizes:
            for case, floor_name, *figures in measure(users, shape, arguments.only, Path(name)):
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
        if arguments.only in "slatewise demo" and arguments.shape == "usual":
            start_up(Path(name))


if __name__ == "__main__":
    main()
