"""Spearman's correlation (× 100) of cosines with people's ratings of sentence pairs.

Run: python -m evaluation.quality.text_similarity DATA [--language en|ru|ja] [--words SOURCE]...
"""

import argparse
import logging
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import spearmanr

from evaluation.quality.text_sets import sentence_pairs
from evaluation.quality.text_systems import Encode, print_row, systems, unit

# From sif-embedding's evaluations, in the order of `sentence_pairs`.
PUBLISHED = {
    "en": {
        "SIF": (65.2, 75.3, 63.6),
        "uSIF": (68.0, 78.2, 66.3),
        "unsupervised SimCSE": (76.9, 81.7, 76.5),
    },
    "ja": {
        "SIF": (79.7, 67.6, 74.6),
        "uSIF": (79.7, 69.3, 76.0),
        "unsupervised SimCSE": (79.0, 74.5, 79.0),
    },
    "ru": {},
}


def correlation(encode: Encode, pairs: pl.DataFrame) -> float:
    """A pair in which a sentence has no vector stays in, with cosine 0."""
    vectors = unit(encode([*pairs["first"], *pairs["second"]]))
    cosines = (vectors[: len(pairs)] * vectors[len(pairs) :]).sum(axis=1)
    return 100 * spearmanr(cosines, pairs["score"]).statistic


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--language", choices=PUBLISHED, default="en")
    parser.add_argument("--words", action="append", default=[])
    given = parser.parse_args()
    logging.disable()
    parts = sentence_pairs(given.data, given.language)
    print_row("Vectors", *parts, "Mean", header=True)
    rows = {f"Published {name}": scores for name, scores in PUBLISHED[given.language].items()}
    for name, encode in systems(given.words, given.language):
        rows[name] = [correlation(encode, pairs) for pairs in parts.values()]
    for name, scores in rows.items():
        print_row(name, *(f"{score:.1f}" for score in scores), f"{np.mean(scores):.2f}")


if __name__ == "__main__":
    main()
