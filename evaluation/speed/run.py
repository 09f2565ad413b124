"""Where the time and memory of `slatewise run` go, on a generated log with text ids.

python -m evaluation.speed.run USERS [--items N] [flags of run]

The log has 25 events a user. ALS's own work is every fit, and every scoring of candidates.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

from evaluation.speed.timing import print_header, print_row
from recsys.cli.main import main as slatewise

# Module, object and attribute of each stage. A stage's time leaves out the stages within it.
STAGES = {
    "ALS: fitting": [("embed.als", "ALS", "fit")],
    "ALS: scoring": [("data.best_unseen", "BestUnseen", "by_product")],
    "Reading": [("experiment.run", None, "load_events")],
    "Splitting and merging": [
        ("experiment.run", None, "split_events"),
        ("experiment.run", None, "held_out"),
        ("data.events", "Events", "lists"),
    ],
    "Learning the gain": [("experiment.stage", "Stage", "learn_gain")],
    "Applying the gain": [
        ("rerank.gain.learned", "LearnedGain", name) for name in ("refit", "apply")
    ],
    "Tuning": [("experiment.run", None, "tune_on")],
    "Scoring the test part": [("experiment.result", "Result", "score")],
    "Final slates": [("rerank.base", "Method", "deliver")],
    "Run folder and report": [("experiment.folder", "RunFolder", "write")],
}


def timed_run(arguments: list[str]) -> Counter:
    seconds, inner = Counter(), [0.0]

    def timed(stage, function):
        def wrapper(*args, **kwargs):
            start = time.perf_counter()
            inner.append(0.0)
            result = function(*args, **kwargs)
            took = time.perf_counter() - start
            seconds[stage] += took - inner.pop()
            inner[-1] += took
            return result

        return wrapper

    with ExitStack() as patches:
        for stage, places in STAGES.items():
            for module, name, attribute in places:
                owner = import_module(f"recsys.{module}")
                owner = getattr(owner, name) if name else owner
                wrapped = timed(stage, getattr(owner, attribute))
                patches.enter_context(patch.object(owner, attribute, wrapped))
        if timed("The rest", slatewise)(["run", *arguments]):
            raise SystemExit(1)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("users", type=int)
    parser.add_argument("--items", type=int, default=100_000)
    given, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        events = Path(folder, "events.csv")
        # In a process of its own, so that generating does not count toward the peak memory.
        generator = [sys.executable, "-m", "evaluation.speed.workloads"]
        subprocess.run([*generator, events, str(given.users), str(given.items)], check=True)
        seconds = timed_run(["--events", str(events), "--out", f"{folder}/run", *flags])
    print_header("Stage", "Seconds")
    for stage in (*STAGES, "The rest"):
        print_row(stage, f"{seconds[stage]:.1f}")
    als = seconds["ALS: fitting"] + seconds["ALS: scoring"]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"\nALS {als:.0f} s, all else {seconds.total() - als:.0f} s, peak memory {peak:.1f} GB")


if __name__ == "__main__":
    main()
