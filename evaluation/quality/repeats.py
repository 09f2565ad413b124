"""Where repeats are allowed: the tuned slates beside each user's most frequent items.

python -m evaluation.quality.repeats DATA
"""

import argparse
import logging
from pathlib import Path

import numpy as np

import recsys as rs
from evaluation.speed.timing import print_header, print_row

LOGS = {"foursquare-nyc": "events.csv.gz", "online-retail": "onlineretail.csv.gz"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    given = parser.parse_args()
    logging.getLogger("recsys").setLevel("ERROR")
    print_header("Data", "Repeats", "System", "NDCG", "ILD")
    for name, file in LOGS.items():
        runs = [
            rs.run(events=given.data / name / file, repeats="allow", seed=seed).summary
            for seed in given.seeds
        ]
        for system in ("frequent", "base", "gain", "tuned"):
            found = [run["systems"].get(system, run["systems"]["base"]) for run in runs]
            means = (np.mean([row[metric] for row in found]) for metric in ("ndcg", "ild"))
            print_row(
                name, f"{runs[0]['repeats']['share']:.0%}", system, *map("{:.3f}".format, means)
            )


if __name__ == "__main__":
    main()
