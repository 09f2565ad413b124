"""How well the in-sample bias of ALS is estimated: python -m evaluation.quality.bias DATA

Users are dealt into eight folds. The truth for a user is the density under factors fitted without
their fold. The estimates come from factors fitted without another fold, so both fits are as large.
"""

import logging
import sys
from pathlib import Path

import numpy as np

import recsys as rs
from evaluation.datasets import events_file
from recsys.density.bias import Bias, out_of_sample

SETS = ("ml-latest-small", "online-retail", "lastfm-2k", "citeulike-a", "anime")


def study(history: rs.ItemLists) -> str:
    fold = np.random.default_rng(0).integers(8, size=len(history))
    truth = np.full(len(history), np.nan)
    for held in (1, 2):
        space = rs.ALS().fit(history.take(np.flatnonzero(fold != held))).embeddings
        truth[fold == held] = rs.densities(history, space).density[fold == held]
    history, truth = history.take(np.flatnonzero(fold)), truth[fold > 0]
    space = rs.ALS().fit(history).embeddings
    measured = rs.densities(history, space)
    own, line = out_of_sample(history, space), Bias.fit(history, space).corrected(measured).density
    known = ~np.isnan(truth + own)
    biases = [np.mean((measured.density - each)[known]) for each in (truth, own, line)]
    errors = [np.mean(abs(each - truth)[known]) for each in (measured.density, own, line)]
    return " | ".join(f"{value:.3f}" for value in (*biases, *errors))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    print("data | true bias | per user | Bias | error: plain | per user | Bias")
    for name in SETS:
        print(name, "|", study(rs.ItemLists.from_frame(events_file(Path(sys.argv[1]), name))))
