"""Fitting a method's item terms, and the prices of exposure shares, on a sample of the lists."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial

import numpy as np

from recsys.base.arrays import Doubles, Offsets
from recsys.base.notices import Remark, notify
from recsys.data.ids import Ids
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.constraints.shares import MOST_PRICE, share_prices
from recsys.rerank.terms.bonus import ItemBonus
from recsys.rerank.terms.exposure import exposure_prices
from recsys.rerank.terms.novelty import surprise
from recsys.rerank.terms.term import Fitting, Term
from recsys.rerank.terms.versatility import versatility

TERMS: dict[str, Term] = {
    "novelty": surprise,
    "versatility": versatility,
    "exposure": exposure_prices,
}
"""By the name of the field that weighs each. A term sees the slates under the earlier ones."""

Chooser = Callable[[Doubles | None], Offsets]
"""One batch's slates, as (lists, k) entries, when each item gains this much more."""
MakeChooser = Callable[[PreparedBatch, ItemBonus], Chooser]

# A share's price is first found roughly on this many lists, and to this much of all slots.
_FEW_LISTS, _ROUGHLY, _FINELY = 1_000, 0.004, 0.0005


def with_terms(
    bonus: ItemBonus, weights: Mapping[str, float], make: MakeChooser, batch: PreparedBatch
) -> ItemBonus:
    sample, ids = batch.sample_for_terms, batch.candidates.item_ids
    ids = ids if batch.stats is None else ids.union(batch.stats.item_ids)
    bonus = replace(bonus, ids=ids, values=np.zeros(len(ids) + 1))
    for name, weight in weights.items():
        shown = partial(_times_shown, cache(partial(make, sample, bonus)), sample, ids, weight)
        values = TERMS[name](Fitting(sample, ids, shown))
        bonus = replace(bonus, values=bonus.values + weight * values)
    return bonus


def _times_shown(
    chooser: Callable[[], Chooser],
    sample: PreparedBatch,
    ids: Ids,
    weight: float,
    values: Doubles | None,
) -> Doubles:
    lists = sample.candidates
    chosen = chooser()(None if values is None else weight * values[: len(lists.item_ids)])
    return np.bincount(lists.items[chosen[chosen >= 0]], minlength=len(ids) + 1).astype(float)


def with_prices(bonus: ItemBonus, make: MakeChooser, batch: PreparedBatch) -> ItemBonus:
    assert batch.rules is not None
    sample, rules = batch.sample(batch.sample_size), batch.rules.shares
    prices: Mapping[str, float] = {}
    rough = [(sample.sample(_FEW_LISTS), _ROUGHLY)] * (len(sample.candidates) > 2 * _FEW_LISTS)
    for some, tolerance in (*rough, (sample, _FINELY)):
        shares_at = partial(_shares_at, make(some, bonus), some)
        prices = share_prices(rules, shares_at, prices, tolerance)
    for rule in rules:
        if prices[rule.key] >= MOST_PRICE:
            most = shares_at(prices)[rule.key]
            notify(Remark(f"The candidates allow {most:.1%}, short of {rule}; they get that much."))
    return replace(bonus, prices=prices)


def _shares_at(
    chooser: Chooser, batch: PreparedBatch, prices: Mapping[str, float]
) -> dict[str, float]:
    chosen = chooser(batch.priced(prices))
    return batch.shares_of(batch.candidates.items[chosen[chosen >= 0]])
