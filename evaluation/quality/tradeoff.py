"""The trade-off study: slatewise against pyversity on six data sets, with three seeds.

python -m evaluation.quality.tradeoff DATA RESULTS.jsonl

Each set and seed adds a line to RESULTS, and lines that are there already are not measured again.
`python -m evaluation.quality.tradeoff_tables RESULTS.jsonl` prints the tables.
"""

import argparse
import json
from pathlib import Path

import numpy as np

import recsys as rs
from evaluation.datasets import STUDY_SETS
from evaluation.quality.frontier import gap_curve, ild_at_floor, relative, sweep, tuned_for_ild
from evaluation.quality.pyversity_side import STRATEGIES, in_search_range
from evaluation.speed.stages import default_stages
from recsys.experiment.config import ExperimentOptions
from recsys.experiment.pipeline.content import Content
from recsys.experiment.pipeline.plan import Plan
from recsys.experiment.pipeline.result import Result
from recsys.experiment.tuning.search import tune_on
from recsys.rerank.gain import cooccurrence as cooccurrence
from recsys.rerank.gain import geometry
from recsys.rerank.gain.learned import cross_fit
from recsys.rerank.gain.model import CONTEXT

DENSITIES = ("history_density", "pool_density")
GEOMETRY = (*geometry.NAMES, "centroid_z", "recent_z", "nearest_3_z", *DENSITIES)
GAIN_VARIANTS = {
    "gain without density features": {"without": DENSITIES},
    "gain with density features, no interactions": {
        "context": [name for name in CONTEXT if name not in DENSITIES]
    },
    "gain without any vector feature": {"without": GEOMETRY},
    "gain without companions": {"without": (*cooccurrence.NAMES, "together_z")},
    "gain without trends": {"without": ("trend_fast", "trend_slow")},
}
PLAIN = rs.Density(match=0)


class Shuffled(rs.Density):
    """Each user gets another user's weight."""

    def diversities(self, batch):
        return np.random.default_rng(0).permutation(super().diversities(batch))


def default_run(validation, test, seed):
    plan = Plan.of(ExperimentOptions(seed=seed))
    result = Result.score(tune_on(validation, plan), test, plan, Content(), {})
    summary = result.summary
    kept = {system: summary["systems"][system] for system in ("base", "tuned")}
    return kept | {"chosen": summary["chosen"], "gain": summary["gain"]}, result


def peers(validation, test, seed):
    """Each strategy tuned on validation and run in pyversity on test, and its curve there."""
    found, gains = {}, validation.batch.gains
    for strategy in STRATEGIES:
        factor = (50 if strategy.method is rs.Cover else 1) / float(np.quantile(gains, 0.99))
        early, late = (in_search_range(stage, factor) for stage in (validation, test))
        chosen = tuned_for_ild(early, strategy.method, seed, **strategy.search)
        method = strategy.method(scale=strategy.scale)
        found[strategy.name] = {
            "curve": ild_at_floor(sweep(method, late), late, strategy.least),
            "tuned": chosen and relative(strategy.run(late, chosen.diversity), late),
            "on_our_kernels": chosen and relative(chosen.apply(late.batch), late),
        }
        if test.batch.learned is None:
            found[strategy.name]["gaps"] = gap_curve(method, late)
    return found


def ours(validation, test, seed):
    chosen = tuned_for_ild(validation, rs.Density, seed)
    shape = chosen or PLAIN
    return {
        "fields": shape.model_dump(),
        "tuned": chosen and relative(chosen.apply(test.batch), test),
        "curve": ild_at_floor(sweep(shape, test), test),
        "plain": ild_at_floor(sweep(PLAIN, test), test),
        "shuffled": ild_at_floor(sweep(Shuffled(**shape.model_dump()), test), test),
        "gaps": {
            target: gap_curve(rs.Density(match=1, target=target), test)
            for target in ("plain", "shrunk", "corrected")
        },
        "ceiling": relative(sweep(PLAIN, test)(1.0), test)[1] - 1,
    }


def ablation(validation, test, learned):
    found = {
        f"{method.__name__} on the gain": ild_at_floor(sweep(method(), learned), learned)
        for method in (rs.MSD, rs.DPP)
    }
    for name, variant in GAIN_VARIANTS.items():
        gain, _ = cross_fit(validation.plain, validation.reference.held_out, {}, **variant)
        stage = test.with_gain(gain)
        found[name] = ild_at_floor(sweep(PLAIN, stage), stage)
    return found


def study(data: Path, name: str, seed: int) -> dict:
    validation, test, facts = default_stages(data, name, seed)
    default, result = default_run(validation, test, seed)
    with_gain = validation.learn_gain(), result.test
    return {"set": name, "seed": seed, **facts, "default": default} | {
        "gain_alone": relative(rs.MMR(diversity=0).apply(result.test.batch), test),
        "ours_on_scores": ours(validation, test, seed),
        "ours": ours(*with_gain, seed),
        "peers": peers(validation, test, seed),
        "peers_with_gain": peers(*with_gain, seed),
        "ablation": ablation(validation, test, result.test),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--sets", nargs="+", default=list(STUDY_SETS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    arguments = parser.parse_args()
    arguments.results.touch()
    for seed in arguments.seeds:
        for name in arguments.sets:
            rows = map(json.loads, arguments.results.read_text().splitlines())
            if (name, seed) not in {(row["set"], row["seed"]) for row in rows}:
                line = json.dumps(study(arguments.data, name, seed))
                with arguments.results.open("a") as file:
                    print(line, file=file)
                print(name, seed, flush=True)


if __name__ == "__main__":
    main()
