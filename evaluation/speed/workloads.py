"""Generated workloads, larger than the study sets."""

import sys
from dataclasses import dataclass

import polars as pl
from threadpoolctl import threadpool_limits

import recsys as rs
from recsys.candidates.als import Factors
from recsys.candidates.pool import filled
from recsys.candidates.source import Training
from recsys.candidates.sources.als import ALSScorer
from recsys.data.ids import Ids
from recsys.data.log.synthetic import generate
from recsys.data.policy import ShowPolicy


@dataclass(frozen=True)
class Workload:
    history: rs.ItemLists
    truth: rs.ItemLists
    pool: rs.ItemLists
    space: rs.Embeddings


def recommend(factors: Factors, history: rs.ItemLists, users: Ids, n: int) -> rs.ItemLists:
    """The top n by ALS. A user who shares no liked item with anyone gets the popular items."""
    asked = Training(history, ShowPolicy()).users(users)
    with threadpool_limits(1, "blas"):
        return filled(ALSScorer(factors).top(asked, n), asked, n)


def als_workload(users: int, items: int = 20_000, dimensions: int = 64) -> Workload:
    """25 events a user, a fifth of them held out, and 100 ALS candidates each."""
    events, _ = generate(users, items, 25 * users)
    late = pl.col("timestamp") > pl.col("timestamp").quantile(0.8)
    history = rs.ItemLists.from_frame(events.filter(~late))
    truth = rs.ItemLists.from_frame(events.filter(late)).without(history).among(history.key_ids)
    factors = rs.ALS(factors=dimensions, iterations=3).fit(history)
    pool = recommend(factors, history, history.key_ids, 100)
    return Workload(history, truth, pool, factors.embeddings.for_items(Ids.count(items)))


def with_text_ids(frame: pl.DataFrame) -> pl.DataFrame:
    prefixes = {name: name[0] for name in ("user", "item") if name in frame}
    return frame.with_columns(
        **{name: pl.format(first + "{}", name) for name, first in prefixes.items()}
    )


if __name__ == "__main__":
    path, users, items = sys.argv[1], *map(int, sys.argv[2:])
    with_text_ids(generate(users, items, 25 * users)[0]).write_csv(path)
