"""One served request, with the learned gain and a cap, beside pyversity's plain MMR.

python -m evaluation.speed.serving
"""

import argparse
import logging
import time
from functools import partial

import numpy as np
import polars as pl
import pyversity

import recsys as rs
from evaluation.speed.timing import print_header, print_row
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.gain.training import cross_fit
from recsys.rerank.tuned.state import TunedState

USERS, ITEMS, POOL, ROUNDS = 1_000, 20_000, 100, 5
FIELDS = {"diversity": 0.4, "novelty": 0.1, "exposure": 0.1}
METHODS = {
    "density": rs.Density(match=0.5, **FIELDS),
    "xquad": rs.XQuAD(category="brand", **FIELDS),
}
CASES = (
    *(("density", 64, 0, 0), ("density", 256, 0, 0), ("xquad", 64, 0, 0)),
    *(("density", 64, 0, 128), ("density", 64, 3, 128)),
)


def make_requests(method: str, dimensions: int, sources: int, side: int) -> tuple[list, list]:
    """The same requests for both. Histories have a median of 20 items, and 1 in 100 has 250."""
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(ITEMS, dimensions)).astype(np.float32)
    names = np.array([f"sku-{item}" for item in range(ITEMS)])
    space = rs.Embeddings(vectors, names)
    liking = rng.normal(size=(USERS, dimensions)).astype(np.float32) @ space.vectors.T
    lengths = np.clip(rng.lognormal(3, 1.1, USERS), 1, 1_000).astype(int)
    pools, events, truth = [], [], []
    for user, length in enumerate(lengths):
        best = rng.permutation(np.argpartition(-liking[user], 2_000)[:2_000])
        pool, own = best[:POOL], liking[user, best[:POOL]]
        noisy = {f"score_{at}": own + rng.normal(0, 0.5, POOL) for at in range(sources)}
        table = {"user": user, "item": names[pool], "score": own + rng.normal(0, 0.5, POOL)}
        pools.append(pl.DataFrame(table | noisy).sort("score", descending=True))
        events.append(pl.DataFrame({"user": user, "item": names[best[POOL : POOL + length]]}))
        hits = pool[np.argsort(-own - 0.2 * (pool % 4 == 0))[:3]]
        truth.append(pl.DataFrame({"user": user, "item": names[hits]}))
    brands = pl.DataFrame({"item": names, "brand": (np.arange(ITEMS) % 40).astype(str)})
    rules = rs.Rules(max_per={"brand": 2})
    batch = PreparedBatch.prepare(
        pl.concat(pools), space, 10, pl.concat(events), items=brands, rules=rules
    )
    sides = {"als": rs.Embeddings(np.resize(vectors, (ITEMS, side)), names)} if side else {}
    gain, batch = cross_fit(batch, rs.ItemLists.from_frame(pl.concat(truth)), sides)
    assert gain.model, gain.note
    tuned = rs.Tuned(TunedState.fit(METHODS[method], gain, batch))
    ours, theirs = [], []
    for pool, liked in zip(pools, events, strict=True):
        items, scores = pool["item"].to_list(), pool["score"].to_numpy()
        others = {name: pool[name].to_numpy() for name in pool.columns[3:]}
        past = liked["item"].to_list()
        ours.append(partial(tuned.rerank_one, items, scores, space, past, sources=others))
        # The peer is spared looking up the ids and the vectors.
        own = vectors[space.rows_of(rs.Embeddings(np.ones((POOL, 1)), items).ids)]
        theirs.append(partial(pyversity.diversify, own, scores, 10, "mmr", 0.4))
    return ours, theirs


def microseconds(calls: list) -> np.ndarray:
    found = []
    for call in calls:
        start = time.perf_counter()
        call()
        found.append(time.perf_counter() - start)
    return 1e6 * np.array(found)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    logging.getLogger("recsys").setLevel(logging.ERROR)
    about = "Method", "Dimensions", "Further scores", "Side space"
    print_header(*about, "Median, µs", "p99", "pyversity", "Ratio")
    for case in CASES:
        ours, theirs = make_requests(*case)
        rounds = np.array([[microseconds(ours), microseconds(theirs)] for _ in range(ROUNDS)])
        # Each request's median over the rounds, so that p99 is of the requests and not of noise.
        own, peer = np.median(rounds, axis=0)
        times = np.median(own), np.percentile(own, 99), np.median(peer)
        print_row(*case, *(f"{each:.0f}" for each in times), f"{times[2] / times[0]:.2f}×")


if __name__ == "__main__":
    main()
