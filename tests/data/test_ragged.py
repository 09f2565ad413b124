import numpy as np
import pytest

import recsys as rs


@pytest.mark.parametrize("length", [1, 7, 200, 201, 700])
def test_short_and_long_lists_sort_as_numpys_stable_sort_does(length):
    lists = rs.ItemLists.from_arrays(np.tile(np.arange(length), (3, 1)))
    keys = np.random.default_rng(0).choice([-np.inf, -1, -0.0, 0, 0.5, 2], (3, length))
    wanted = keys.argsort(kind="stable") + lists.offsets[:-1, None]
    assert lists.order_by(keys.ravel()).tolist() == wanted.ravel().tolist()
    keys[:, ::2] = np.nan
    assert sorted(lists.order_by(keys.ravel())) == list(range(3 * length))
