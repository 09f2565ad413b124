"""Re-ranking with every rule on, beside the same re-ranking with none.

python -m evaluation.speed.rules DATA
"""

import argparse
import logging
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import recsys as rs
from evaluation.datasets import events_file
from evaluation.speed.timing import print_header, print_row
from recsys.io.loading.catalogue import read_catalogue
from recsys.rerank.batch import PreparedBatch

POOL, K = 100, 10


def workload(events, copies):
    """ALS pools, repeated to make more users, with made-up brands, suppliers and margins."""
    history = rs.ItemLists.from_frame(events)
    factors, rng = rs.ALS(factors=64, iterations=5).fit(history), np.random.default_rng(0)
    scores = factors.users @ factors.items.T
    scores[history.users, history.items] = -np.inf
    top = np.argsort(-scores, axis=1)[:, :POOL]
    top, scores = (np.tile(part, (copies, 1)) for part in (top, np.take_along_axis(scores, top, 1)))
    past = history.to_csr()[np.tile(np.arange(len(history)), copies)]
    n = len(factors.items)
    items = {
        "item": range(n),
        "brand": rng.zipf(1.3, n) % 500,
        "supplier": rng.choice(["small", "local", "large"], n, p=[0.15, 0.1, 0.75]),
        "margin": rng.lognormal(0, 0.7, n),
    }
    catalogue = read_catalogue(pl.DataFrame(items), ["brand", "supplier"], numbers=["margin"])
    pool, space = rs.ItemLists.from_arrays(top, scores), rs.Embeddings(factors.items)
    return pool, space, rs.ItemLists.from_csr(past), catalogue


def every_rule(pool):
    common = np.argsort(-pool.item_counts)[:400:10].tolist()
    return rs.Rules(
        max_per={"brand": 3},
        apart={"brand": 2},
        at_least="supplier=small:2@5",
        exposure_share="supplier=local:0.2",
        pin={3: common[0]},
        block=common[1:],
        value="margin",
    )


def times(works, clock):
    """The best of several runs of each, taken in turn."""
    found = np.empty((6, len(works)))
    for repeat, at in np.ndindex(found.shape):
        start = clock()
        works[at]()
        found[repeat, at] = clock() - start
    return found[1:].min(axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--copies", type=int, default=4)
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    pool, space, history, items = workload(
        events_file(arguments.data, "citeulike-a"), arguments.copies
    )
    rules = every_rule(pool)

    def rerank(method, rules, bonus):
        batch = PreparedBatch.prepare(pool, space, K, history, items=items, rules=rules)
        return method.deliver(replace(batch, known_bonus=bonus))

    print(f"{len(pool):,} lists of {POOL}, k = {K}; µs a slate.")
    print_header("Method", "No rules", "All, stored prices", "Ratio", "All, with pricing", "Ratio")
    for method in (rs.Density(), rs.MMR(), rs.MSD(), rs.DPP(), rs.SSD()):
        batch = PreparedBatch.prepare(pool, space, K, history, items=items, rules=rules)
        cases = (None, None), (rules, method.item_bonus(batch)), (rules, None)
        works = [partial(rerank, method, *case) for case in cases]
        clock = time.process_time if arguments.cpu else time.perf_counter
        plain, *ruled = times(works, clock) / len(pool) * 1e6
        cells = [text for one in ruled for text in (f"{one:.1f}", f"{one / plain:.1f}×")]
        print_row(type(method).__name__, f"{plain:.1f}", *cells)


if __name__ == "__main__":
    main()
