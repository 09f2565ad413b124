import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from recsys.data.lists import ItemLists
from recsys.data.log.stats import LogStats

pairs = st.sets(st.tuples(st.integers(0, 7), st.integers(0, 9)), min_size=1)


def lists_of(rows):
    return ItemLists.from_frame(pl.DataFrame(sorted(rows), ["user", "item"], orient="row"))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(pairs, pairs)
def test_the_counts_of_two_batches_add_up_to_those_of_the_whole(first, second):
    second = {(user + 8, item + 3) for user, item in second}
    whole = LogStats.of(lists_of(first | second))
    added = LogStats.of(lists_of(first)) + LogStats.of(lists_of(second))
    assert np.array_equal(added.audience(whole.item_ids), whole.item_counts)
    assert (added.lists, added.active_users) == (whole.lists, whole.active_users)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(pairs)
def test_most_popular_passes_over_what_was_seen(rows):
    history = lists_of(rows)
    found = LogStats.of(history).most_popular(history, 3).to_frame()
    items = [item for _, item in rows]
    ranking = sorted(set(items), key=lambda item: (-items.count(item), item))
    for user in {user for user, _ in rows}:
        expected = [item for item in ranking if (user, item) not in rows][:3]
        assert found.filter(user=user)["item"].to_list() == expected
