"""Re-ranking beside a loop over pyversity, on ALS candidate pools from real events.

python -m evaluation.speed.reranking DATA
"""

import argparse
from functools import partial
from pathlib import Path

import pyversity

import recsys as rs
from evaluation.datasets import events_file
from evaluation.speed.timing import best_time, print_header, print_row
from evaluation.speed.workloads import recommend

# Each of our methods, and the pyversity strategy that it is timed against.
PEERS = {"MMR": "mmr", "MSD": "msd", "DPP": "dpp", "Density": "msd", "SSD": "ssd", "Cover": "cover"}
# Candidates, k, dimensions, users for us, users for the peer.
SIZES = [(100, 10, 64, 10_000, 200), (1_000, 50, 256, 200, 12)]


def loop(diversify, lists, k, method, diversity):
    for vectors, scores in lists:
        diversify(vectors, scores, k, method, diversity)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--set", default="citeulike-a")
    parser.add_argument("--diversity", type=float, nargs="+", default=[0.1, 0.3, 0.7, 0.9, 1])
    arguments = parser.parse_args()
    everyone = rs.ItemLists.from_frame(events_file(arguments.data, arguments.set))
    print_header(
        "Candidates, k, dimensions",
        "Method",
        "Diversity",
        "pyversity µs",
        "Batch µs",
        "Ratio",
        "One list µs",
        "Ratio",
    )
    for candidates, k, dimensions, users, peer_users in SIZES:
        factors = rs.ALS(factors=dimensions, iterations=6).fit(everyone)
        history = everyone.sample(users, seed=0)
        pool = recommend(factors, everyone, history.key_ids, candidates)
        # The peer's vectors are gathered beforehand, outside its time.
        sample = pool.sample(peer_users, seed=0)
        rows = sample.items.reshape(-1, candidates)
        lists = list(zip(factors.items[rows], sample.values.reshape(rows.shape), strict=True))
        for name, strategy in PEERS.items():
            if name in ("SSD", "Cover") and candidates > 100:
                pool, lists = pool.sample(20, seed=0), lists[:2]
            for diversity in arguments.diversity:
                method = getattr(rs, name)(diversity=diversity)
                past = history if name == "Density" else None
                batch = best_time(partial(method.rerank, pool, factors.embeddings, k, history=past))
                peer = best_time(
                    partial(loop, pyversity.diversify, lists, k, strategy, diversity), 3
                )
                single = best_time(partial(loop, rs.diversify, lists, k, name, diversity), 3)
                batch, peer, single = batch / len(pool), peer / len(lists), single / len(lists)
                print_row(
                    *(f"{candidates}, {k}, {dimensions}", name, diversity, f"{peer * 1e6:.0f}"),
                    *(f"{batch * 1e6:.1f}", f"{peer / batch:.1f}×"),
                    *(f"{single * 1e6:.1f}", f"{peer / single:.1f}×"),
                )


if __name__ == "__main__":
    main()
