"""Exposure prices: a bonus for each item, shared by all users, for what nobody is shown."""

from collections.abc import Callable

import numpy as np

from recsys.base.arrays import Doubles
from recsys.rerank.batch import PreparedBatch

_STEPS = (0.42, 0.33, 0.24, 0.16, 0.1)
_POWER = 1.5
# Prices are found on enough users for an even exposure to show each item this often.
_SHOWINGS, _LEAST_USERS = 4, 6_000


def pricing_users(items_in_use: int, k: int) -> int:
    return max(_LEAST_USERS, _SHOWINGS * items_in_use // k)


def exposure_prices(
    times_shown: Callable[[Doubles], Doubles], items: int, batch: PreparedBatch
) -> Doubles:
    """Prices in (0, 1] that are close to 1 / (1 + showings)^1.5 under those very prices.

    Taking that value at once would flood the slates with the same few unseen items, so each round
    of re-ranking moves the prices' logarithms only a part of the way.
    """
    lists = batch.candidates
    even = len(lists) * batch.k / max(1, lists.items_in_use)
    unit = max(1.0, even / _SHOWINGS)

    def log_worth(prices: Doubles) -> Doubles:
        return -_POWER * np.log1p(times_shown(prices) / unit)

    logs = log_worth(np.zeros(items)) - 1.2
    for step in _STEPS:
        logs += step * (log_worth(np.exp(logs)) - logs)
    return np.exp(logs)
