"""The trade-off study: the default run against its rivals and pyversity, on every study set.

python -m evaluation.quality.tradeoff DATA RESULTS.jsonl

Each set and seed adds a line to RESULTS, and lines that are there already are not measured again.
`python -m evaluation.quality.tradeoff_tables RESULTS.jsonl` prints the tables.
"""

import argparse
import json
import logging
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import recsys as rs
from evaluation.datasets import STUDY_SETS, events_file, items_file
from evaluation.quality.frontier import curve, kept, sweep
from evaluation.quality.pyversity_side import STRATEGIES, in_search_range

_CHECKED_USERS = 100


class OneTarget(rs.Density):
    """Every user gets the target of one whose history is of the usual length and density."""

    def profiles(self, batch):
        own = super().profiles(batch)
        return np.tile(np.nanmedian(own[own[:, 0] >= 2], axis=0), (len(own), 1))


class ShuffledTargets(rs.Density):
    """Every user gets another user's target."""

    def profiles(self, batch):
        return np.random.default_rng(0).permutation(super().profiles(batch))


def peers(stage):
    """Each strategy's curve, and how many of its slates at the floor are pyversity's own."""
    found, usual = {}, float(np.quantile(np.abs(stage.batch.gains), 0.99))
    for strategy in STRATEGIES:
        scaled = in_search_range(stage, (50 if strategy.method is rs.Cover else 1) / usual)
        slates_at = sweep(strategy.method(scale=strategy.scale), scaled)
        points = curve(slates_at, scaled, strategy.least)
        weight = kept(points)[-1]["weight"] if kept(points) else points[0]["weight"]
        few = replace(scaled, batch=scaled.batch.sample(_CHECKED_USERS))
        ours = sweep(strategy.method(scale=strategy.scale), few)(weight)
        same = strategy.run(few, weight).shared_with(ours).mean()
        found[strategy.name] = {"curve": points, "same_as_pyversity": float(same)}
    return found


def curves(test):
    on_scores = replace(test, batch=test.plain)
    methods = {
        "density": rs.Density(match=0),
        "own targets": rs.Density(match=1),
        "one target": OneTarget(match=1),
        "shuffled targets": ShuffledTargets(match=1),
    }
    return {
        "ours": {name: curve(sweep(method, test), test) for name, method in methods.items()},
        "ours_on_scores": curve(sweep(methods["density"], on_scores), on_scores),
        "peers": peers(on_scores),
        "peers_on_gain": peers(test),
    }


def study(data: Path, name: str, seed: int, with_curves: bool) -> dict:
    start = time.perf_counter()
    result = rs.run(events=events_file(data, name), items=items_file(data, name), seed=seed)
    seconds, summary = time.perf_counter() - start, result.summary
    keys = ("systems", "chosen", "split", "users", "gain", "facets")
    row = {"set": name, "seed": seed, "seconds": seconds, "base": summary["sources"]["base"]}
    row |= {key: summary[key] for key in keys} | {"changes": summary["comparisons"]["tuned"]}
    return row | (curves(result.test) if with_curves else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--sets", nargs="+", default=list(STUDY_SETS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--no-curves", action="store_true", help="Only the default runs.")
    arguments = parser.parse_args()
    logging.getLogger("recsys").setLevel("ERROR")
    arguments.results.touch()
    for seed in arguments.seeds:
        for name in arguments.sets:
            rows = map(json.loads, arguments.results.read_text().splitlines())
            if (name, seed) not in {(row["set"], row["seed"]) for row in rows}:
                line = json.dumps(study(arguments.data, name, seed, not arguments.no_curves))
                with arguments.results.open("a") as file:
                    print(line, file=file)
                print(name, seed, flush=True)


if __name__ == "__main__":
    main()
