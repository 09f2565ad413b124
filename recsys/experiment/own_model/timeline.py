"""Tuning on requests with times, from a log that may go on past them."""

from dataclasses import dataclass, replace

import numpy as np

from recsys.data.lists import ItemLists, group_rows


@dataclass(frozen=True, eq=False)
class _Histories:
    before: ItemLists

    def lists_before(self, lists: ItemLists) -> ItemLists:
        return self.before.for_keys(lists.key_ids)


def as_of_each_request(log: ItemLists, before: ItemLists, truth: ItemLists) -> ItemLists:
    """The log without the requests' outcomes, but still giving each request all that came `before`.

    Popularity, co-occurrence and the taste space are fitted on it, and would else know the answers.
    """
    assert before.requests is not None
    new = truth.for_keys(before.key_ids).without(before)
    users = before.requests.users[new.users]
    offsets, order = group_rows(users[users >= 0], len(before.requests.user_ids))
    items = np.ascontiguousarray(new.items[users >= 0][order])
    outcomes = ItemLists(offsets, items, None, before.requests.user_ids, new.item_ids)
    return replace(log.without(outcomes), unmerged=_Histories(before))
