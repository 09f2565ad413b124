"""Time `read_table` beside polars' own `read_csv` on a clean file of generated ratings.

Run: python -m evaluation.speed.reading [--rows 5000000]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from recsys.io.tables.columns import ITEM, RATING, TIMESTAMP, USER
from recsys.io.tables.read import read_table

COLUMNS = [USER, ITEM, RATING, TIMESTAMP]


def ratings(rows: int) -> pl.DataFrame:
    """A table shaped like MovieLens 25M."""
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "userId": np.sort(rng.integers(1, 162_000, rows)),
            "movieId": rng.integers(1, 209_000, rows),
            "rating": rng.integers(1, 11, rows) / 2,
            "timestamp": rng.integers(800_000_000, 1_570_000_000, rows),
        }
    )


def best_seconds(read: Callable[[], object], repeats: int = 3) -> float:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        read()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def compare(label: str, path: Path, parse_dates: bool) -> None:
    theirs = best_seconds(partial(pl.read_csv, path, try_parse_dates=parse_dates))
    ours = best_seconds(partial(read_table, path, COLUMNS))
    print(f"{label}: read_csv {theirs:.2f} s, read_table {ours:.2f} s, ratio {ours / theirs:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    frame = ratings(parser.parse_args().rows)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "ratings.csv"
        frame.write_csv(path)
        compare("epoch seconds", path, parse_dates=False)
        dated = frame.with_columns(pl.from_epoch("timestamp"))
        dated.write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")
        compare("ISO times", path, parse_dates=True)
        compare("ISO times, which read_csv leaves as text", path, parse_dates=False)
        clean = read_table(path, COLUMNS).frame
    for label, given in (("text", clean), ("integer", clean.cast({pl.String: pl.Int64}))):
        seconds = best_seconds(partial(read_table, given, COLUMNS))
        print(f"clean frame, {label} ids: {seconds * 1000:.2f} ms")


if __name__ == "__main__":
    main()
