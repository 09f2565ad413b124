"""How well a confidence score tells right answers from wrong ones."""

import numpy as np
import polars as pl
from scipy.integrate import trapezoid

from recsys.base.arrays import Doubles, Mask

_BINS = 10


def risk_coverage(scores: Doubles, correct: Mask) -> pl.DataFrame:
    """For each `threshold`, the share of answers that reach it and the share of those wrong."""
    values, level, counts = np.unique(-scores, return_inverse=True, return_counts=True)
    kept, wrong = counts.cumsum(), np.bincount(level, ~correct).cumsum()
    return pl.DataFrame({"threshold": -values, "coverage": kept / kept[-1], "risk": wrong / kept})


def separation(scores: Doubles, correct: Mask) -> dict[str, float]:
    """AUROC, average precision with right answers as positives, and the mean risk over coverage."""
    _, coverage, risk = risk_coverage(scores, correct).to_numpy().T
    found = {"auroc": np.nan, "aupr": np.nan, "aurc": float(np.diff(coverage, prepend=0) @ risk)}
    if correct.any() and not correct.all():
        recall = np.append(0, coverage * (1 - risk) / correct.mean())
        alarms = np.append(0, coverage * risk / (1 - correct.mean()))
        found["auroc"] = float(trapezoid(recall, alarms))
        found["aupr"] = float(np.diff(recall) @ (1 - risk))
    return found


def calibration_error(scores: Doubles, correct: Mask) -> float:
    """The gap between score and accuracy, averaged over answers in ten bins of equal width."""
    bins = np.minimum((scores * _BINS).astype(np.int64), _BINS - 1)
    return float(np.abs(np.bincount(bins, scores - correct)).sum() / len(scores))
