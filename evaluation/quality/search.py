"""Diversifying web search results on AMBIENT: 44 ambiguous queries with 100 results each.

Run: python -m evaluation.quality.search DATA [--words SOURCE] [--maximize METRIC] [--splits N]

Every system chooses its setting on half of the queries, and is scored by TREC's ndeval on the rest.
"""

import argparse
import logging
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pyndeval
import pyversity

import recsys as rs
from evaluation.quality.text_systems import print_row

K = 10
MEASURES = {f"alpha-nDCG@{K}": "α-nDCG", f"strec@{K}": "Subtopic recall"}
GOALS = ("alpha_ndcg", "subtopic_recall")
STRATEGIES = ("mmr", "msd", "dpp", "ssd", "cover")
WEIGHTS = (0.01, 0.02, 0.05, *np.arange(1, 10) / 10, 0.95)
RANKS = np.arange(1, 101)
# The engine gives no scores, so pyversity may choose among the usual ways to make them from ranks.
SCORES = {"discount": 1 / np.log2(RANKS + 1), "linear": 1 - (RANKS - 1) / 100}

Slates = dict[str, list[str]]


def load(folder: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The results and the judgements. A result's id is its query and its rank, as in 3.17."""

    def read(name: str) -> pl.DataFrame:
        return pl.read_csv(folder / name, separator="\t", quote_char=None, infer_schema=False)

    query, rank = (pl.col("item").str.split(".").list.get(at) for at in range(2))
    results = read("results.txt").rename({"ID": "item"})
    results = results.with_columns(query_id=query, rank=rank.cast(pl.Int64))
    judged = read("STRel.txt").select(subtopic="subTopicID", item="resultID")
    return results.sort("query_id", "rank"), judged.with_columns(query_id=query)


def slates_of(frame: pl.DataFrame) -> Slates:
    return dict(frame.group_by(pl.first(), maintain_order=True).agg("item").rows())


def scored(slates: Slates, judged: pl.DataFrame) -> dict[str, np.ndarray]:
    """Each query's measures."""
    qrels = [(*row, 1) for row in judged["query_id", "subtopic", "item"].rows()]
    run = [(query, item, -at) for query, own in slates.items() for at, item in enumerate(own[:K])]
    found = pyndeval.ndeval(qrels, run, measures=list(MEASURES))
    return {query: np.array([found[query][name] for name in MEASURES]) for query in slates}


def pyversity_slates(
    engine: Slates, space: rs.Embeddings, strategy: str, scores: np.ndarray, weight: float
) -> Slates:
    row = {item: at for at, item in enumerate(space.ids.values)}
    slates = {}
    for query, items in engine.items():
        vectors = space.vectors[[row[item] for item in items]]
        picks = pyversity.diversify(vectors, scores, K, strategy, weight).indices
        slates[query] = [items[at] for at in picks]
    return slates


def study(folder: Path, words: str | None, goal: str, splits: int) -> None:
    results, judged = load(folder)
    texts = results.select(pl.concat_str("title", "snippet", separator=" ", ignore_nulls=True))
    encoder = rs.SIF(rs.load_words(words) if words else None, language="en")
    space = encoder.fit(texts.to_series()).embed(texts.to_series(), results["item"])
    candidates = results["query_id", "item", "rank"]
    engine = slates_of(candidates)
    theirs = {
        (strategy, name, weight): scored(
            pyversity_slates(engine, space, strategy, SCORES[name], weight), judged
        )
        for strategy, name, weight in product(STRATEGIES, SCORES, WEIGHTS)
    }
    families = {f"pyversity, {name}": [at for at in theirs if at[0] == name] for name in STRATEGIES}
    families["pyversity, any strategy"] = list(theirs)
    base, order = scored(engine, judged), np.random.default_rng(0).permutation(len(space))
    ours = {
        "`tune`": {"embeddings": space},
        "`tune --gain scores`": {"embeddings": space, "gain": "scores"},
        "`tune`, with the vectors shuffled": {
            "embeddings": rs.Embeddings(space.vectors[order], space.ids)
        },
    }
    found: dict[str, dict[str, list]] = defaultdict(lambda: defaultdict(list))
    for seed in range(splits):
        systems = {"The engine's order": base}
        for name, own in ours.items():
            # No floor, since pyversity's choice has none.
            settings = {"maximize": goal, "floor": {"ndcg": 0}, "k": K, "seed": seed}
            result = rs.tune(candidates, truth=judged, **own, **settings)
            systems[name] = scored(slates_of(result.slates["tuned"].to_frame()), judged)
        tested = set(systems[name])
        others = sorted(set(base) - tested)
        for name, family in families.items():
            totals = np.array([sum(theirs[at][query] for query in others) for at in family])
            systems[name] = theirs[family[totals[:, GOALS.index(goal)].argmax()]]
        for (name, values), query in product(systems.items(), sorted(tested)):
            found[name][query].append(values[query])
    report(found, base)


def report(found: dict[str, dict[str, list]], base: dict[str, np.ndarray]) -> None:
    """A query counts once, by its mean over the splits in which it was held out."""
    headings = [cell for name in MEASURES.values() for cell in (name, "Change")]
    print_row("System", *headings, header=True)
    for name, queries in found.items():
        values = np.array([np.mean(own, axis=0) for own in queries.values()])
        change = values - np.array([base[query] for query in queries])
        margins = 1.96 * change.std(axis=0, ddof=1) / np.sqrt(len(change))
        columns = zip(values.mean(axis=0), change.mean(axis=0), margins, strict=True)
        cells = [(f"{mean:.3f}", f"{by:+.3f} ± {margin:.3f}") for mean, by, margin in columns]
        print_row(name, *(cell for pair in cells for cell in pair))
    print(f"\n{len(values)} queries were held out at least once.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--words")
    parser.add_argument("--maximize", choices=GOALS, default=GOALS[0])
    parser.add_argument("--splits", type=int, default=10)
    given = parser.parse_args()
    logging.disable()
    study(given.data / "ambient", given.words, given.maximize, given.splits)


if __name__ == "__main__":
    main()
