"""Exposure prices: a bonus for each item, shared by all users, for what nobody is shown."""

import numpy as np

from recsys.base.arrays import Doubles
from recsys.rerank.batch import SHOWINGS
from recsys.rerank.terms.term import Fitting

_STEPS = (0.42, 0.33, 0.24, 0.16, 0.1)
_POWER = 1.5


def exposure_prices(fitting: Fitting) -> Doubles:
    """Prices in (0, 1] that are close to 1 / (1 + showings)^1.5 under those very prices.

    Taking that value at once would flood the slates with the same few unseen items, so each round
    of re-ranking moves the prices' logarithms only a part of the way.
    """
    lists = fitting.sample.candidates
    even = len(lists) * fitting.sample.k / max(1, lists.items_in_use)
    unit = max(1.0, even / SHOWINGS)

    def log_worth(prices: Doubles | None) -> Doubles:
        return -_POWER * np.log1p(fitting.times_shown(prices) / unit)

    logs = log_worth(None) - 1.2
    for step in _STEPS:
        logs += step * (log_worth(np.exp(logs)) - logs)
    return np.exp(logs)


def pricing_users(items_in_use: int, k: int) -> int:  # MOVING
    return max(6_000, SHOWINGS * items_in_use // k)
