"""Which of `Density`'s fields are worth searching, judged on validation alone.

python -m evaluation.quality.fields DATA

Each column tunes for the default goal with one field left out or added, and gives the geometric
mean of the bargain's surpluses, over that of the default search.
"""

import argparse
import logging
from pathlib import Path

from evaluation.datasets import STUDY_SETS, items_file
from evaluation.speed.stages import default_stages
from recsys.experiment.config import ExperimentOptions
from recsys.experiment.pipeline.plan import Plan
from recsys.experiment.tuning.search import tune_on

VARIANTS = {
    "default": {},
    "no novelty": {"novelty": 0},
    "no exposure": {"exposure": 0},
    "no versatility": {"versatility": 0},
    "with match": {"match": [0, 1]},
    "with slopes": {"history_slope": [-0.4, 0.4], "pool_slope": [-0.4, 0.4]},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=list(STUDY_SETS))
    arguments = parser.parse_args()
    logging.getLogger("recsys").setLevel("ERROR")
    print("| Data |", " | ".join(list(VARIANTS)[1:]), "|")
    for name in arguments.sets:
        items = items_file(arguments.data, name)
        stage = default_stages(arguments.data, name, 0, items=items)[0].learn_gain()
        scores = []
        for fields in VARIANTS.values():
            search = {"method": "density", "search": {"density": fields}, "trials": 24}
            tuning = tune_on(stage, Plan.of(ExperimentOptions(gain="scores", **search)))
            best, parties = tuning.best(), 2 + (len(tuning.goal.facets) or 1)
            scores.append(tuning.goal.score(best.ratios) ** (1 / parties) if best else 0)
        print(f"| {name} |", " | ".join(f"{score / scores[0]:.2f}" for score in scores[1:]), "|")


if __name__ == "__main__":
    main()
