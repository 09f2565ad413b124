"""A whole experiment of 100 trials on 100,000 users, and what tuning on a sample of them picks.

python -m evaluation.speed.experiment

Both sides fit ALS three times, with one setting. The peers' time is our ALS fitting plus 101 times
one trial of pyversity and RecTools; their candidates, Optuna and files count as free.
"""

import contextlib
import json
import tempfile
from pathlib import Path

import recsys as rs
from evaluation.peers import pyversity_seconds, rectools_metrics
from evaluation.speed.run import timed_run
from evaluation.speed.timing import print_header, print_row
from recsys.data.ids import Ids
from recsys.data.synthetic import generate
from recsys.metrics.options import HEADLINE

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
    print_header("Tuned on at most", "Seconds", "Peers", "Ratio", *HEADLINE)
    with tempfile.TemporaryDirectory() as name:
        events, out, trial = Path(name, "events.parquet"), Path(name, "run"), None
        generate(USERS, ITEMS, 25 * USERS)[0].write_parquet(events)
        for users in (USERS, 50_000, 10_000):
            flags = f"--trials {TRIALS} --als-trials 1 --tuning-users {users} --quiet"
            with contextlib.redirect_stdout(None):
                seconds = timed_run(["--events", str(events), "--out", str(out), *flags.split()])
            changes = json.loads((out / "summary.json").read_text())["comparisons"]["tuned"]
            cells = ["", ""]
            if trial is None:
                trial = peer_trial(out)
                peers = seconds["ALS: fitting"] + (TRIALS + 1) * trial
                cells = [f"{peers:.0f}", f"{peers / seconds.total():.0f}×"]
            gains = (f"{changes[metric]['change']:+.1%}" for metric in HEADLINE)
            print_row(f"{users:,} users", f"{seconds.total():.0f}", *cells, *gains)


if __name__ == "__main__":
    main()
