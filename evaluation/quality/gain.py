"""What the learned gain adds on validation, cross-fitted: by the pool's depth, and by its parts.

python -m evaluation.quality.gain DATA [SET ...]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import lightgbm
import numpy as np

import recsys as rs
from evaluation.datasets import events_file
from evaluation.quality.frontier import curve, kept, means, sweep
from evaluation.speed.stages import default_split
from evaluation.speed.timing import print_header, print_row
from recsys.data.ranks import ideal_dcg
from recsys.experiment.choosing.record import Record
from recsys.experiment.config import RunConfig
from recsys.experiment.pipeline.content import Content
from recsys.experiment.pipeline.model import Model
from recsys.rerank.gain import layout, training
from recsys.rerank.gain.features import Features, other_scores
from recsys.rerank.gain.item_stats import ItemStats
from recsys.rerank.gain.timing import request_times

SETS, POOLS, FOLDS = ("movietweetings-100k", "online-retail", "lastfm-2k"), (100, 200, 400), 4
TREES = {"objective": "cross_entropy", "num_leaves": 12, "learning_rate": 0.05, "verbose": -1}
TREES |= {"min_data_in_leaf": 300, "max_bin": 63, "num_threads": 1}


def stages(events: Path, **settings):
    """The validation stage of a run, for each depth of the pool."""
    options = RunConfig(events=events, **settings)
    data = default_split(options)[0]
    model = Model.search(data, options, Content(), None, Record())
    for pool in POOLS:
        model.recipe.sources["pool"] = pool
        yield model.stage(data.truth)


def lift(stage, batch) -> str:
    slates = (rs.MMR(diversity=0).apply(batch), stage.base)
    ours, base = (means(each, stage, ("ndcg",))["ndcg"] for each in slates)
    return f"{ours / base - 1:+.1%}"


def lift_and_variety(stage) -> str:
    stage = stage.learn_gain()
    points = kept(curve(sweep(rs.Density(match=0), stage), stage))
    return f"{lift(stage, stage.batch)}, {max(point['ild'] for point in points) - 1:+.0%}"


def boosted(batch, truth):
    """Trees on the same features and folds, from all the hits and a quarter of the misses."""
    lists, stats = batch.candidates, ItemStats.fit(batch.history, {})
    ids, times = Features.ids_of(batch, stats), request_times(batch, truth)
    features = Features(ids, batch.space, stats, training.REACH, other_scores(lists))
    table = np.hstack(features.each_block(batch, lambda _, found: found, times)).T
    worth = lists.shared_with(truth) / ideal_dcg(truth.lengths, batch.k)[lists.users]
    drawn = (worth > 0) | (np.random.default_rng(0).random(len(worth)) < 0.25)
    gains = np.empty(len(worth), np.float32)
    for fold in range(FOLDS):
        own = lists.users % FOLDS == fold
        rows = drawn & ~own
        data = lightgbm.Dataset(table[rows], worth[rows], weight=np.where(worth[rows], 1, 4))
        gains[own] = lightgbm.train(TREES, data, 150).predict(table[own], num_threads=1)
    return replace(batch, learned=gains)


def variants(stage) -> list[str]:
    batch, truth = stage.plain, stage.reference.held_out
    one_score = replace(batch, candidates=replace(batch.candidates, columns={}))
    fits = (
        training.cross_fit(batch, truth, {}),
        training.cross_fit(one_score, truth, {}),
        training.cross_fit(batch, truth, {}, more=layout.NEAREST),
    )
    return [lift(stage, each) for each in (*(fit[1] for fit in fits), boosted(batch, truth))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=SETS)
    given, rows = parser.parse_args(), []
    print_header("Data", "Candidates", *(f"Pool of {pool}" for pool in POOLS))
    for name in given.sets:
        pooled = [*stages(events := events_file(given.data, name))]
        print_row(name, "All sources", *map(lift_and_variety, pooled))
        print_row(name, "ALS", *map(lift_and_variety, stages(events, source="als")))
        rows.append([name, *variants(pooled[0])])
    print_header("Data", "As shipped", "The base's score only", "With nearest items", "LightGBM")
    for row in rows:
        print_row(*row)


if __name__ == "__main__":
    main()
