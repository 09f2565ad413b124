"""Novelty: a bonus for what few users know."""

import numpy as np

from recsys.base.arrays import Doubles
from recsys.base.errors import InputError
from recsys.rerank.terms.term import Fitting


def surprise(fitting: Fitting) -> Doubles:
    """−log₂(the item's share of users): 0 if everyone likes it, and 1 if one user does."""
    if (stats := fitting.sample.stats) is None:
        raise InputError("novelty needs the users' histories: give --events, or history=")
    return np.append(stats.self_information(fitting.ids) / np.log2(max(2, stats.active_users)), 1)
