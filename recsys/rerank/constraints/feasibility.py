"""Refusing rules that no slate could meet, whatever its candidates are."""

from collections.abc import Mapping, Sequence

import numpy as np

from recsys.base.arrays import Mask
from recsys.base.errors import InputError
from recsys.data.items.catalogue import Catalogue
from recsys.rerank.constraints.constraint import EachLabel, OneLabel


def refuse_impossible(
    each: Sequence[EachLabel],
    demands: Sequence[OneLabel],
    catalogue: Catalogue,
    allowed: Mask,
    pins: Mapping[int, int],
    k: int,
) -> None:
    """`allowed` marks the items that are not blocked. `pins` has everyone's, as rows by rank."""
    members = {}
    for rule in demands:
        rule.check_label(catalogue)
        own = members[rule] = rule.members(catalogue, catalogue.ids) & allowed
        wanted, ranks = rule.demand(k)
        if wanted > own.sum():
            _refuse(rule, f"only {own.sum()} such items are in the items table and not blocked")
        if wanted > ranks:
            _refuse(rule, f"there are only {ranks} ranks for them")
        if wanted > ranks - _pinned_outside(own, pins, ranks):
            _refuse(rule, "pins take the ranks that they need")
        for other in each:
            if wanted > (room := _room(other, own, catalogue, ranks)):
                _refuse(rule, f"with {other}, only {room} of them fit")
    for ranks in {rule.demand(k)[1] for rule in demands}:
        apart, taken, total = [], np.zeros(len(allowed), np.bool_), 0.0
        for rule in sorted(demands, key=lambda rule: -rule.demand(k)[0]):
            if rule.demand(k)[1] <= ranks and not (members[rule] & taken).any():
                apart.append(str(rule))
                taken, total = taken | members[rule], total + rule.demand(k)[0]
        if total > (free := ranks - _pinned_outside(taken, pins, ranks)) + 1e-9:
            _refuse(" and ".join(apart), f"they share no item, and have only {free} ranks")
    for other in each:
        length = min(k, int(allowed.sum()))
        if other.limit.apart > 1 and (room := _room(other, allowed, catalogue, k)) < length:
            _refuse(
                other, f"the column's labels are so few that only {room} items fit in {k} ranks"
            )


def _room(rule: EachLabel, items: Mask, catalogue: Catalogue, ranks: int) -> int:
    """No more of these items than this can be in so many ranks."""
    labels = catalogue.labels(rule.column)
    sizes = np.bincount(labels.items[items[labels.users]])
    return int(np.minimum(sizes, rule.limit.room(ranks)).sum() + items[labels.lengths == 0].sum())


def _pinned_outside(items: Mask, pins: Mapping[int, int], ranks: int) -> int:
    return sum(rank <= ranks and (row < 0 or not items[row]) for rank, row in pins.items())


def _refuse(rule: object, reason: str) -> None:
    raise InputError(f"no slate can have {rule}: {reason}. Ask for less, or change the other rules")
