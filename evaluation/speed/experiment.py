"""A whole experiment of 100 trials on 100,000 users, beside one glued together from the peers.

python -m evaluation.speed.experiment

Both sides take 100 candidates from one ALS setting. The peers' time is three fits by implicit, and
101 times one trial of pyversity and RecTools; their candidates, Optuna and files count as free.
"""

import tempfile
import time
from pathlib import Path

from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

import recsys as rs
from evaluation.peers import pyversity_seconds, rectools_metrics
from evaluation.speed.timing import print_header, print_row, time_command
from recsys.data.ids import Ids
from recsys.data.log.synthetic import generate

USERS, ITEMS, TRIALS = 100_000, 20_000, 100


def peer_trial(folder: Path) -> float:
    """On the test stage's pools, which are about as many as the validation stage's."""
    pool, truth, history = (
        rs.ItemLists.from_frame(folder / f"{name}.parquet")
        for name in ("candidates", "truth", "train")
    )
    space = rs.Embeddings.load(folder / "embeddings.parquet").for_items(Ids.count(ITEMS))
    metrics = rectools_metrics(pool.head(10), truth, history, space)
    return pyversity_seconds(pool, space) + sum(found["seconds"] for found in metrics.values())


def main() -> None:
    log = generate(USERS, ITEMS, 25 * USERS)[0]
    with tempfile.TemporaryDirectory() as name:
        log.write_parquet(Path(name, "events.parquet"))
        flags = f"--events events.parquet --out run --source als --als-trials 1 --trials {TRIALS}"
        ours = time_command(["run", *flags.split()], Path(name))[0]
        trial = peer_trial(Path(name, "run"))
    likes, start = rs.ItemLists.from_frame(log).to_csr(), time.perf_counter()
    with threadpool_limits(1, "blas"):
        AlternatingLeastSquares(64, iterations=8).fit(likes, show_progress=False)
    peers = 3 * (time.perf_counter() - start) + (TRIALS + 1) * trial
    print_header("slatewise, s", "Peers, s", "Ratio")
    print_row(f"{ours:.0f}", f"{peers:.0f}", f"{peers / ours:.0f}×")


if __name__ == "__main__":
    main()
