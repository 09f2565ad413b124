import numpy as np

import recsys as rs
from recsys.data.ids import Ids
from recsys.io.loading.joins import check_join, check_known


def test_the_share_of_known_items_is_reported(caplog):
    check_known(rs.ItemLists.from_arrays([range(10)]), "the pools", Ids.count(9), "the items")
    assert "Only 90.0% of the items" in caplog.text


def test_a_few_shared_users_are_reported_with_examples(caplog):
    items = np.zeros((20, 1), int)
    ours, theirs = (rs.ItemLists.from_arrays(items, users=range(at, at + 20)) for at in (0, 19))
    check_join(ours, "the pools", theirs, "the events", new_users=False)
    assert "share only 5.0% of their user ids: they look like [0, 1, 2]" in caplog.text
