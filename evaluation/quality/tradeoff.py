"""The trade-off study: the default run against its rivals and pyversity, on every study set.

python -m evaluation.quality.tradeoff DATA RESULTS.jsonl

`python -m evaluation.quality.tradeoff_tables` prints the tables.
"""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import recsys as rs
from evaluation.datasets import events_file, items_file, record_each, study_arguments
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
    row = {"seconds": seconds, "base": summary["sources"]["base"]}
    row |= {key: summary[key] for key in keys} | {"changes": summary["comparisons"]["tuned"]}
    return row | (curves(result.test) if with_curves else {})


def main() -> None:
    parser = study_arguments(__doc__)
    parser.add_argument("--no-curves", action="store_true", help="Only the default runs.")
    given = parser.parse_args()
    record_each(given, lambda name, seed: study(given.data, name, seed, not given.no_curves))


if __name__ == "__main__":
    main()
