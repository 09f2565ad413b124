"""How well rules are met, what an exposure share costs, and what the value term earns.

python -m evaluation.quality.rules exact
python -m evaluation.quality.rules share DATA
python -m evaluation.quality.rules value DATA
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import recsys as rs
from evaluation.datasets import events_file
from evaluation.quality.rules_exact import Case, best_with_share
from evaluation.speed.timing import print_header, print_row
from evaluation.speed.workloads import recommend
from recsys.data.ranks import discounts
from recsys.experiment.pipeline.stage import TOP_K
from recsys.metrics.evaluation import average, measure
from recsys.metrics.registry import find_metric
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.methods.registry import METHODS
from recsys.rerank.tuned.state import TunedState

K, POOL, SHARE = 10, 100, 0.2
SOLVED_LISTS = 2_000


def exact(count: int = 400) -> None:
    """Small random pools under random rules, beside exhaustive search."""
    rng = np.random.default_rng(0)
    cases = [(case, case.allowed()) for case in (Case.random(rng) for _ in range(count))]
    cases = [(case, allowed) for case, allowed in cases if len(allowed)]
    print(f"{len(cases)} of {count} cases can be met.")
    print_header("Re-ranker", "Met", "Best slate found", "Mean gap to the best objective")
    scored = [rs.MMR(diversity=0), *(rs.Density(diversity=d) for d in (0.1, 0.3, 0.5))]
    others = [METHODS[name](diversity=0.5) for name in ("mmr", "msd", "dpp", "ssd", "cover")]
    for reranker in scored + others:
        met, found, best = [], [], []
        for case, allowed in cases:
            slate = case.explained(reranker)["item"].to_numpy()[None]
            met.append(slate.size == case.k and case.keeps_rules(slate)[0])
            if reranker in scored and met[-1]:
                found.append(case.objective(slate, reranker.diversity)[0])
                best.append(case.objective(allowed, reranker.diversity).max())
        gaps = np.subtract(best, found)
        cells = (f"{np.mean(gaps < 1e-6):.1%}", f"{gaps.sum() / np.sum(best):.3%}") if best else ()
        name = f"{type(reranker).__name__} at {reranker.diversity}"
        print_row(name, f"{np.mean(met):.1%}", *cells or ("", ""))


def share(data: Path) -> None:
    """On ALS pools, with a random tenth of the items as the group, and the score as the gain."""
    history = rs.ItemLists.from_frame(events_file(data, "amazon-beauty"))
    factors, rng = rs.ALS(factors=64, iterations=6).fit(history), np.random.default_rng(0)
    pool, space = recommend(factors, history, history.key_ids, POOL), factors.embeddings
    small = rng.random(len(pool.item_ids)) < 0.1
    items = pl.DataFrame({"item": pool.item_ids.values, "size": np.where(small, "small", "large")})
    rules = rs.Rules(exposure_share=f"size=small:{SHARE}")
    quota = rs.Rules(at_least=f"size=small:{round(SHARE * K)}")
    priced, unseen = (pool.take(rows) for rows in np.array_split(rng.permutation(len(pool)), 2))

    print(f"Priced on {len(priced):,} users, and applied to {len(unseen):,} others.")
    print_header("Re-ranker", "With no rule", "Priced users", "Other users")
    for reranker in (rs.MMR(diversity=0), rs.MMR(), rs.Density(), rs.DPP()):
        batch = PreparedBatch.prepare(priced, space, K, items=items, rules=rules)
        tuned = rs.Tuned(TunedState.fit(reranker, None, batch))
        slates = reranker.rerank(unseen, space), *(tuned.rerank(p, space) for p in (priced, unseen))
        shares = (f"{small[one.items].mean():.2%}" for one in slates)
        print_row(f"{type(reranker).__name__} at {reranker.diversity}", *shares)

    some = priced.sample(SOLVED_LISTS, seed=0)
    gains, in_group = some.values.reshape(-1, POOL), small[some.items].reshape(-1, POOL)
    print_header("Gain given up", "Linear program", "Exposure share", "Excess", "Quota", "Ratio")
    for name, method, weights in (
        ("Summed", rs.MMR, np.ones(K)),
        ("Discounted by rank", rs.Density, discounts(K)),
    ):
        reranker = method(diversity=0, scale="raw")
        free, ours, forced = (
            (reranker.rerank(some, space, items=items, rules=these).values.reshape(-1, K) @ weights)
            for these in (None, rules, quota)
        )
        least = 1 - best_with_share(gains, in_group, weights, SHARE) / free.sum()
        ours, forced = 1 - ours.sum() / free.sum(), 1 - forced.sum() / free.sum()
        cells = f"{least:.3%}", f"{ours:.3%}", f"{ours / least - 1:.1%}", f"{forced:.3%}"
        print_row(name, *cells, f"{forced / ours:.1f}×")


def value(data: Path) -> None:
    """With each product's median price as its value. Postage and fees are worth nothing."""
    events = events_file(data, "online-retail")
    prices = (
        pl.read_csv(events, infer_schema=False)
        .group_by(item="StockCode", maintain_order=True)
        .agg(price=pl.col("UnitPrice").cast(float).median())
        .with_columns(pl.when(pl.col("item").str.contains(r"^\d{5}")).then("price"))
    )
    metrics, rows = [find_metric(name) for name in ("value", "ndcg", "ild")], {}

    def against_base(slates):
        ours, base = (measure(one, test.reference, metrics) for one in (slates, test.base))
        return [average(ours[name]) / average(base[name]) for name in ours]

    def best(tried):
        return max(tried, key=lambda at: tried[at][0] * (tried[at][1] >= 0.98))

    for name, goal in (
        ("Default goal", {}),
        ("--maximize value --floor ild=1", {"maximize": "value", "floor": {"ild": 1}}),
    ):
        result = rs.run(events=events, items=prices, value="price", **goal)
        test, chosen = result.test, result.tuning.nearest()
        rows[name] = against_base(result.slates["tuned"])
        expected = {metric.name: round(chosen.ratios[metric.name].ratio, 3) for metric in metrics}
        print(f"{name}: {chosen.method} {chosen.fields}; on validation {expected};")
        print(f"the verdict delivers {result.summary['verdict']['delivers']!r}.")
    # The rows below get their best setting on the test itself, which the tuner never sees.
    weights = np.geomspace(0.01, 3, 80)
    tried = {at: against_base(rs.MMR(diversity=0, value=at).apply(test.batch)) for at in weights}
    rows[f"The value term alone, at {best(tried):.2g}"] = tried[best(tried)]
    for name, batch in (("Score", test.plain), ("Learned gain", test.batch)):
        lists, tried = batch.candidates, {}
        price = np.nan_to_num(batch.catalogue.numbers("price", lists.item_ids))[lists.items]
        for power in np.linspace(0, 1, 81):
            gains = (np.maximum(batch.gains, 0) * price**power).astype(np.float32)
            tried[power] = against_base(TOP_K.apply(replace(batch, learned=gains)))
        rows[f"{name} × price^{best(tried):.2g}"] = tried[best(tried)]
    print(f"{len(test.reference.users):,} test users.")
    print_header("Against the base", "Value", "NDCG", "ILD")
    for name, ratios in rows.items():
        print_row(name, *(f"{ratio - 1:+.1%}" for ratio in ratios))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["exact", "share", "value"])
    parser.add_argument("data", type=Path, nargs="?")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    if arguments.study == "exact":
        exact()
    else:
        {"share": share, "value": value}[arguments.study](arguments.data)


if __name__ == "__main__":
    main()
