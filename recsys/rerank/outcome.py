"""Saying what went wrong with a batch's slates."""

import numpy as np

from recsys.base.errors import InputError
from recsys.base.notices import Remark, notify
from recsys.data.lists import ItemLists
from recsys.rerank.batch import PreparedBatch
from recsys.rerank.constraints.unmet import RulesMissed, Unlabelled

# Fewer slates than this miss a share by chance.
_ENOUGH_SLATES, _SHARE_MARGIN = 2_000, 0.02


def refuse_if_empty(batch: PreparedBatch) -> None:
    """For a whole job: it would give no slate, or have nothing to diversify by."""
    if not batch.space.has_vector.any():
        raise InputError("every vector is zero or empty, so there is nothing to diversify by")
    if not len(batch.candidates.items):
        refuse_no_slates(len(batch.candidates))


def refuse_no_slates(lists: int) -> None:
    if not lists:
        raise InputError("the candidates have no rows")
    raise InputError(
        f"all {lists:,} lists are empty: each candidate is blocked, was shown, or is in its user's "
        "history. If items may be recommended again, give --repeats allow, or repeats='allow'"
    )


def notify_of_rules(batch: PreparedBatch, slates: ItemLists) -> None:
    if (rules := batch.rules) is None:
        return
    for rule, rows, problems in batch.unmet(slates):
        count = np.count_nonzero(np.diff(rows)) + 1
        notify(RulesMissed(rule, int(count), slates.key_ids[rows[0]], problems[0]))
    if rules.caps and batch.catalogue is not None:
        lists = batch.candidates
        if (unknown := batch.catalogue.ids.locate(lists.item_ids) < 0).any():
            ids = lists.item_ids.take(np.flatnonzero(unknown & (lists.item_counts > 0)))
            if len(ids):
                notify(Unlabelled(frozenset(ids.text)))
    if len(slates) >= _ENOUGH_SLATES and rules.shares:
        shares = batch.shares_of(slates.items)
        for share in (one for one in rules.shares if shares[one.key] < one.share - _SHARE_MARGIN):
            notify(Remark(f"The slates fall short of {share}. If its price is old, refit it."))
