"""Time what follows tuning: scoring the test, and writing the run folder with its page.

Run: python -m evaluation.speed.report [--users 1000000]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import recsys as rs
from recsys.experiment.demo import demo_data
from recsys.experiment.folder.contents import write_run
from recsys.experiment.folder.run_folder import RunFolder
from recsys.experiment.pipeline.result import Result
from recsys.report.run.page import draw_run

ITEMS, DIMENSIONS, POOL, HISTORY = 100_000, 64, 20, 10


def measure(label: str, result, folder: Path) -> None:
    """Each part is done a second time, so that no compiling or importing is counted."""
    known = {key: result.summary[key] for key in ("split", "facets")}
    marks = [time.perf_counter()]
    Result.score(result.tuning, result.test, result.plan, result.content, known, result.record)
    marks.append(time.perf_counter())
    with RunFolder(result.plan.options.model_copy(update={"items": None})) as target:
        _ = target.key  # A run hashes its inputs before it tunes.
        start = time.perf_counter()
        write_run(target, result, draw_run)
    marks.append(time.perf_counter())
    result.save_report(folder / "page.html")
    print(
        f"{label}: {result.summary['users']['scored']:,} test users and "
        f"{len(result.slates)} systems; scoring {marks[1] - marks[0]:.2f} s, folder "
        f"{marks[2] - start:.2f} s, of which the report {time.perf_counter() - marks[2]:.2f} s; "
        f"page {(folder / 'page.html').stat().st_size / 1e6:.2f} MB"
    )


def generated(users: int, out: Path):
    """`tune` reports on half of its users."""
    rng = np.random.default_rng(0)
    starts = rng.integers(ITEMS, size=(2 * users, 1), dtype=np.int32)
    items = (starts + np.arange(POOL + HISTORY, dtype=np.int32)) % ITEMS
    return rs.tune(
        rs.ItemLists.from_arrays(items[:, :POOL]),
        events=rs.ItemLists.from_arrays(items[:, POOL:]),
        truth=rs.ItemLists.from_arrays(items[:, :2]),
        embeddings=rng.normal(size=(ITEMS, DIMENSIONS)),
        method="mmr",
        maximize="ild",
        gain="scores",
        trials=4,
        out=out,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=1_000_000)
    users = parser.parse_args().users
    events, items, _ = demo_data(synthetic=False)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure("demo", rs.run(events=events, items=items, out=folder / "demo"), folder)
        measure("generated", generated(users, folder / "generated"), folder)


if __name__ == "__main__":
    main()
