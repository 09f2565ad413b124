"""Fitting ALS beside implicit's own solver, until both have reached the same loss.

python -m evaluation.speed.als DATA

implicit takes its usual 15 iterations, and we take the fewest that reach its loss.
"""

import argparse
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

import recsys as rs
from evaluation.datasets import events_file
from evaluation.speed.timing import best_time, print_header, print_row


def loss(confidence, users, items, regularization: float) -> float:
    users, items, events = users.astype(float), items.astype(float), confidence.tocoo()
    scores = np.einsum("ij,ij->i", users[events.row], items[events.col])
    if_all_unseen = np.sum((users.T @ users) * (items.T @ items))
    seen = np.sum(events.data * (1 - scores) ** 2 - scores**2)
    return if_all_unseen + seen + regularization * (np.sum(users**2) + np.sum(items**2))


def compare(history: rs.ItemLists, factors: int) -> tuple:
    als = rs.ALS(factors=factors)
    confidence = replace(history, values=als.confidence(history)).to_csr()
    with threadpool_limits(1, "blas"):
        peer = AlternatingLeastSquares(factors, als.regularization, random_state=0)
        start = time.perf_counter()
        peer.fit(confidence, show_progress=False)
        theirs = time.perf_counter() - start
    goal = loss(confidence, peer.user_factors, peer.item_factors, als.regularization)
    for iterations in range(6, 31):
        fit = partial(rs.ALS(factors=factors, iterations=iterations).fit, history)
        found = fit()
        if loss(confidence, found.users, found.items, als.regularization) <= goal:
            ours = best_time(fit, repeats=1)
            return f"{theirs:.2f}", iterations, f"{ours:.2f}", f"{theirs / ours:.1f}×"
    return f"{theirs:.2f}", "over 30", "", ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=["anime", "amazon-beauty"])
    given = parser.parse_args()
    print_header("Data", "Factors", "implicit, s", "Our iterations", "slatewise, s", "Ratio")
    for name in given.sets:
        history = rs.ItemLists.from_frame(events_file(given.data, name))
        for factors in (64, 128, 256):
            print_row(name, factors, *compare(history, factors))


if __name__ == "__main__":
    main()
