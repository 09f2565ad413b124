"""Exposure prices: a bonus for each item, shared by all users, for what nobody is shown."""

import numpy as np

from recsys.base.arrays import Doubles
from recsys.rerank.batch import SHOWINGS
from recsys.rerank.terms.term import Fitting

_STEPS = (0.42, 0.33, 0.24, 0.16, 0.1)
_POWER = 1.5
# One round's counts serve for as many steps as would move about this share of the slots.
# A few lists get every round, which costs them little.
_MOVED, _FEW_LISTS = 0.03, 500


def exposure_prices(fitting: Fitting) -> Doubles:
    """Prices in (0, 1] that are close to 1 / (1 + showings)^1.5 under those very prices.

    Taking that value at once would flood the slates with the same few unseen items, so each round
    of re-ranking moves the prices' logarithms only a part of the way. Small prices move few
    slots, and need fewer rounds.
    """
    lists = fitting.sample.candidates
    even = len(lists) * fitting.sample.k / max(1, lists.items_in_use)
    unit = max(1.0, even / SHOWINGS)

    counts, next_round = fitting.times_shown(None), 0
    logs = -_POWER * np.log1p(counts / unit) - 1.2
    for at, step in enumerate(_STEPS):
        if at == next_round:
            before, counts = counts, fitting.times_shown(np.exp(logs))
            moved = (1 + np.abs(counts - before).sum() / 2) / (1 + counts.sum())
            next_round += max(1, int(_MOVED / moved)) if len(lists) > _FEW_LISTS else 1
        logs += step * (-_POWER * np.log1p(counts / unit) - logs)
    return np.exp(logs)
