"""What a richer gain would add, on validation data only: NDCG@10 over the base, cross-fitted.

python -m evaluation.quality.gain_learners DATA
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import lightgbm
import numpy as np

import recsys as rs
from evaluation.datasets import STUDY_SETS
from evaluation.quality.frontier import relative
from evaluation.speed.stages import default_stages
from evaluation.speed.timing import print_header, print_row
from recsys.data.ranks import ideal_dcg
from recsys.io.loading.catalogue import read_catalogue
from recsys.rerank.gain.features import Features
from recsys.rerank.gain.item_stats import ItemStats
from recsys.rerank.gain.model import Logistic
from recsys.text.catalogue import fit_encoder, item_texts
from recsys.text.options import TextOptions

FOLDS, CENTRES = 2, 4
TREES = {"objective": "cross_entropy", "num_leaves": 12, "learning_rate": 0.05, "verbose": -1}
TREES |= {"min_data_in_leaf": 300, "max_bin": 63, "num_threads": 1}


def features_of(batch, sides):
    blocks = Features(batch, ItemStats.fit(batch.history, sides)).each_block(lambda _, got: got)
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def interest_centres(batch):
    """The cosine to the nearest of four k-means centres of the history, and that centre's share."""
    lists, past, vectors = batch.candidates, batch.own_history, batch.space.vectors
    nearest, share = np.zeros((2, len(lists.items)))
    for user in range(len(lists)):
        liked = vectors[past.items[past.offsets[user] : past.offsets[user + 1]]]
        centres = liked[:: -(-len(liked) // CENTRES)]
        for _ in range(4):
            members = np.eye(len(centres), dtype=np.float32)[(liked @ centres.T).argmax(axis=1)]
            centres = members.T @ liked
            centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-9
        entries = slice(lists.offsets[user], lists.offsets[user + 1])
        cosines = vectors[lists.items[entries]] @ centres.T
        nearest[entries], share[entries] = cosines.max(1), members.mean(0)[cosines.argmax(1)]
    return {"centre": nearest, "centre_share": share}


def logistic(features, targets):
    weights = np.ones(len(targets))
    blank = Logistic.blank(features, weights)
    return blank.fit(blank.terms(blank.standardised(features)), targets, weights).predict


def boosted(features, targets):
    def matrix(columns):
        return np.column_stack(list(columns.values()))

    model = lightgbm.train(TREES, lightgbm.Dataset(matrix(features), targets), 150)
    return lambda columns: model.predict(matrix(columns), num_threads=1)


def cross_fitted(stage, features, learner) -> str:
    lists, truth = stage.plain.candidates, stage.reference.held_out
    targets = lists.shared_with(truth) / ideal_dcg(truth.lengths, 10)[lists.users]
    gains, seconds = np.empty(len(targets), np.float32), 0.0
    for fold in range(FOLDS):
        own = lists.users % FOLDS == fold
        predict = learner({name: values[~own] for name, values in features.items()}, targets[~own])
        start = time.thread_time()
        gains[own] = predict({name: values[own] for name, values in features.items()})
        seconds += time.thread_time() - start
    slates = rs.MMR(diversity=0).apply(replace(stage.plain, learned=gains))
    return f"{relative(slates, stage)[0] - 1:+.1%} ({1e6 * seconds / len(lists):.0f} µs)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    print_header("Data", "As shipped", "With text", "With interest centres", "LightGBM")
    for name, files in STUDY_SETS.items():
        stage, _, _ = default_stages(data, name, seed=0, als_trials=6)
        catalogue = read_catalogue(data / name / files.items, files.text)
        texts = item_texts(catalogue, files.text)
        text = fit_encoder(texts, TextOptions()).embed(texts, catalogue.ids)
        plain = features_of(stage.plain, {})
        print_row(
            name,
            cross_fitted(stage, plain, logistic),
            cross_fitted(stage, features_of(stage.plain, {"text": text}), logistic),
            cross_fitted(stage, plain | interest_centres(stage.plain), logistic),
            cross_fitted(stage, plain, boosted),
        )


if __name__ == "__main__":
    main()
