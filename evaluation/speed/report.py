"""Time the report, and weigh its page, for the demo and for a million generated test users.

Run: python -m evaluation.speed.report [--users 1000000]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import recsys as rs
from recsys.experiment.demo import demo_data

ITEMS, DIMENSIONS, POOL, HISTORY = 100_000, 64, 20, 10


def measure(label: str, result) -> None:
    users = result.summary["users"]["scored"]  # A run needs its summary with or without a report.
    with tempfile.TemporaryDirectory() as folder:
        start, page = time.perf_counter(), Path(folder, "report.html")
        result.save_report(page)
        seconds, size = time.perf_counter() - start, page.stat().st_size
    print(f"{label}: {users:,} test users, {seconds:.2f} s, {size / 1e6:.2f} MB")


def generated(users: int):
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
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=1_000_000)
    users = parser.parse_args().users
    events, items, _ = demo_data(synthetic=False)
    measure("demo", rs.run(events=events, items=items, text=["title", "genres"]))
    measure("generated", generated(users))


if __name__ == "__main__":
    main()
