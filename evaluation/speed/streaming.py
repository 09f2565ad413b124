"""Time and peak memory of `rerank`, `evaluate` and `breadth` on a large file, under a cap.

python -m evaluation.speed.streaming FOLDER [--rows 200000000] [--shuffled] [--csv] [STEP...]

Inputs are generated into FOLDER, unless they are there. Needs Linux, for the cap.
--cluster starts a Dask scheduler and one worker on 127.0.0.1, with the manual's commands.
"""

import argparse
import os
import re
import resource
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import polars as pl

import recsys as rs
from evaluation.speed.timing import print_header, print_row

ITEMS, DIMENSIONS, CAP = 100_000, 64, 4 * 10**9
LENGTHS = {"candidates": 100, "events": 25, "truth": 5}
_USERS_AT_ONCE = 20_000


def generate(folder: Path, users: int, shuffled: bool, suffix: str) -> None:
    """Text ids in no order, power-law items, and lists of 50% to 150% of the usual length."""
    rng, item_ids = np.random.default_rng(0), "item-" + pl.Series(np.arange(ITEMS)).cast(pl.String)
    (folder / "pieces").mkdir(parents=True)
    rs.Embeddings(rng.normal(0.1, 1, (ITEMS, DIMENSIONS)), item_ids).save(folder / "space.parquet")
    key_ids = "user-" + pl.Series(rng.permutation(users) + 10**8).cast(pl.String)
    for name, usual in LENGTHS.items():
        pieces = []
        for start in range(0, users, _USERS_AT_ONCE):
            half = rng.integers(-(usual // 2), usual // 2 + 1, _USERS_AT_ONCE // 2)
            lengths = usual + np.r_[half, -half]
            owners = np.repeat(np.arange(start, start + _USERS_AT_ONCE), lengths)
            places = np.arange(len(owners)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
            quantiles = (places + rng.random(len(owners))) / np.repeat(lengths, lengths)
            items = ((ITEMS - 2 * usual) * quantiles**3).astype(int) + places
            if shuffled:
                owners = rng.integers(0, users, len(owners))
            frame = pl.DataFrame({"user": key_ids.gather(owners), "item": item_ids.gather(items)})
            if name == "candidates":
                falling = 1 - quantiles
                frame = frame.with_columns(score=falling.astype(np.float32))
            pieces.append(folder / "pieces" / f"{start}.parquet")
            frame.write_parquet(pieces[-1], compression="lz4")
        whole = pl.scan_parquet(pieces)
        (whole.sink_csv if suffix == "csv" else whole.sink_parquet)(folder / f"{name}.{suffix}")
        for piece in pieces:
            piece.unlink()
    (folder / "pieces").rmdir()


def run(words: list[object], cap: int | None) -> tuple[float, float]:
    """Seconds and peak resident gigabytes. The cap is on all private memory, touched or not."""

    def limit() -> None:
        if cap:
            resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))

    start = time.perf_counter()
    command = [sys.executable, *map(str, words)]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, preexec_fn=limit)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


@contextmanager
def cluster():
    """The scheduler's address, and a function for the worker's peak gigabytes since last asked."""
    from distributed import Client

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, local = f"tcp://127.0.0.1:{port}", "--host 127.0.0.1 --dashboard-address 127.0.0.1:0"
    with ExitStack() as running:
        for line in (
            f"scheduler {local} --port {port}",
            f"worker {address} {local} --nworkers 1 --nthreads 2 --memory-limit 0.8",
        ):
            words = [sys.executable, "-m", "dask", *line.split()]
            process = running.enter_context(subprocess.Popen(words, stderr=subprocess.DEVNULL))
            running.callback(process.terminate)
        with Client(address) as client:
            client.wait_for_workers(1, 60)
            (worker,) = (Path(f"/proc/{pid}") for pid in client.run(os.getpid).values())

        def peak() -> float:
            kilobytes = int(re.search(r"VmHWM:\s+(\d+)", (worker / "status").read_text())[1])
            (worker / "clear_refs").write_text("5")
            return kilobytes * 1024 / 1e9

        yield address, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("steps", nargs="*", help="By default: read, rerank, evaluate and breadth.")
    parser.add_argument("--rows", type=int, default=200_000_000, help="A multiple of 2 million.")
    parser.add_argument("--shuffled", action="store_true", help="Do not group rows by user.")
    parser.add_argument("--csv", action="store_true")
    parser.add_argument("--in-memory", action="store_true", help="No streaming, and no cap.")
    parser.add_argument("--cluster", action="store_true", help="Run through --scheduler.")
    given = parser.parse_intermixed_args()
    folder, suffix = given.folder, "csv" if given.csv else "parquet"
    pools, events, truth = (folder / f"{name}.{suffix}" for name in LENGTHS)
    if "generate" in given.steps:
        generate(folder, given.rows // LENGTHS["candidates"], given.shuffled, suffix)
        return
    if not truth.exists():
        # In a process of its own, since a child's peak memory starts from its parent's.
        run(["-m", "evaluation.speed.streaming", *sys.argv[1:], "generate"], None)

    common = ["--embeddings", folder / "space.parquet", "--scratch", folder, "--quiet"]
    common += ["--part-rows", given.rows] if given.in_memory else []
    breadth = ["-m", "recsys", "breadth", events, *common, "--out", folder / "breadth.parquet"]
    common += ["--events", events]
    rerank = ["-m", "recsys", "rerank", pools, *common, "--out", folder / "slates.parquet"]
    read = (
        f"import polars as pl, sys; pl.scan_{suffix}(sys.argv[1]).select(pl.all().max()).collect()"
    )
    steps = {
        "read": ["-c", read, pools],
        "rerank": rerank,
        "prices": [*rerank, "--set", "exposure=0.1", "--set", "novelty=0.1"],
        "evaluate": ["-m", "recsys", "evaluate", pools, "--truth", truth, *common],
        "breadth": breadth,
        "corrected": [*breadth, "--in-sample"],
    }
    cap, usual = None if given.in_memory else CAP, ["rerank", "evaluate", "breadth"]
    if not given.cluster:
        print_header("step", "seconds", "peak GB")
        for name in given.steps or ["read", *usual]:
            print_row(name, *(f"{figure:.2f}" for figure in run(steps[name], cap)))
        return
    print_header("step", "seconds", "the driver's peak GB", "the worker's")
    with cluster() as (address, workers_peak):
        for name in given.steps or usual:
            figures = *run([*steps[name], "--scheduler", address], cap), workers_peak()
            print_row(name, *(f"{figure:.2f}" for figure in figures))


if __name__ == "__main__":
    main()
