"""The time and memory of the default `slatewise run`, and what it found.

python -m evaluation.speed.run DATA/amazon-beauty/events.csv.gz 1000000 [--beside FOLDER]

A number stands for a generated log of so many users, with text ids, 25 events a user and 100,000
items. FOLDER is another checkout, whose `run` is timed next, on the same file.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from evaluation.speed.timing import print_header, print_row, time_command

ITEMS = 100_000


def timed_run(checkout: Path, events: Path, *flags: str) -> tuple[float, float, dict]:
    """Seconds, peak megabytes, and the summary."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["run", "--events", events.resolve(), "--out", f"{folder}/run", *flags]
        seconds, peak = time_command(arguments, checkout)
        return seconds, peak, json.loads(Path(folder, "run", "summary.json").read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+")
    parser.add_argument("--beside", type=Path)
    given = parser.parse_args()
    checkouts = [Path.cwd(), *filter(None, [given.beside])]
    for checkout in checkouts:  # Compiles the kernels.
        time_command(["demo", "--synthetic", "--out", tempfile.mkdtemp()], checkout)
    print_header("Log", "Checkout", "Seconds", "GB", "Base NDCG", "Tuned NDCG", "Tuned coverage")
    for log in given.logs:
        with tempfile.TemporaryDirectory() as folder:
            events = Path(folder, "events.csv") if log.isdecimal() else Path(log)
            if log.isdecimal():
                generator = [sys.executable, "-m", "evaluation.speed.workloads"]
                subprocess.run([*generator, events, log, str(ITEMS)], check=True)
            for checkout in checkouts:
                seconds, peak, summary = timed_run(checkout, events)
                base, tuned = (summary["systems"][name] for name in ("base", "tuned"))
                found = f"{base['ndcg']:.4f}", f"{tuned['ndcg']:.4f}", f"{tuned['coverage']:.1%}"
                print_row(log, checkout.name, f"{seconds:.1f}", f"{peak / 1e3:.1f}", *found)


if __name__ == "__main__":
    main()
