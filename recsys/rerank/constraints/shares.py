"""Exposure shares: a floor on a group's share of all slots, over all slates.

No slate is made to hold the group. Its items get a price, which is added to their gain, so they
enter the slates where they cost least. That price is the dual of the linear program.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Self

from recsys.base.errors import InputError
from recsys.rerank.constraints.constraint import OneLabel, split_rule

_EXAMPLE = "supplier=small:0.2, with a share between 0 and 1"
_FIRST_PRICE, _LEAST_PRICE, MOST_PRICE = 0.1, 1e-7, 1e7
_MOST_SWEEPS = 8


@dataclass(frozen=True)
class ExposureShare(OneLabel):
    share: float

    @classmethod
    def parse(cls, text: str) -> Self:
        column, label, amount = split_rule(text, "--exposure-share", _EXAMPLE)
        if not (amount.strip().replace(".", "", 1).isdecimal() and 0 < float(amount) <= 1):
            raise InputError(f"--exposure-share is written as in {_EXAMPLE}, not {text!r}")
        return cls(column, label, float(amount))

    def __str__(self) -> str:
        return f"{self.share * 100:g}% of all slots for {self.group}"

    @property
    def key(self) -> str:
        """As the flag has it."""
        return f"{self.group}:{self.share:f}"

    def demand(self, k: int) -> tuple[float, int]:
        return self.share * k, k


def share_prices(
    rules: Sequence[ExposureShare],
    shares_at: Callable[[Mapping[str, float]], Mapping[str, float]],
    start: Mapping[str, float],
    tolerance: float,
) -> dict[str, float]:
    """The lowest prices that give each group its share, or up to `tolerance` more.

    The groups are priced in turn until none has to move. `start` holds any first guesses.
    """
    prices = {rule.key: start.get(rule.key, 0.0) for rule in rules}
    remembered = cache(lambda *values: shares_at(dict(zip(prices, values, strict=True))))

    def surplus(rule: ExposureShare, price: float) -> float:
        return remembered(*(prices | {rule.key: price}).values())[rule.key] - rule.share

    for _ in range(_MOST_SWEEPS):
        before = dict(prices)
        for rule in rules:
            prices[rule.key] = _lowest_price(partial(surplus, rule), prices[rule.key], tolerance)
        if prices == before:
            break
    return prices


def _lowest_price(surplus: Callable[[float], float], guess: float, tolerance: float) -> float:
    """The surplus rises with the price, in steps. Bracket its zero, then interpolate."""
    if surplus(guess) >= 0 and (guess == 0 or surplus(guess) <= tolerance):
        return guess
    low = high = guess or _FIRST_PRICE
    factor = 1.06 if guess else 2.0
    while surplus(high) < 0:
        if high >= MOST_PRICE:
            return high
        low, high, factor = high, min(high * factor, MOST_PRICE), factor**2
    while surplus(low) >= 0:
        if low == 0:
            return low
        low, high, factor = low / factor if low > _LEAST_PRICE else 0.0, low, factor**2
    while surplus(high) > tolerance and high - low > 1e-3 * high + _LEAST_PRICE:
        part = (tolerance / 2 - surplus(low)) / (surplus(high) - surplus(low))
        middle = low + min(max(part, 0.1), 0.9) * (high - low)
        low, high = (middle, high) if surplus(middle) < 0 else (low, middle)
    return high
