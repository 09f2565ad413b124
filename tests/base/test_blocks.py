import pytest

import recsys as rs
from recsys.base.kernels.blocks import map_blocks


@pytest.mark.parametrize("threads", ["1", "2", "5"])
@pytest.mark.parametrize("rows", [0, 1, 3, 1_001])
def test_blocks_cover_each_row_once_and_in_order(threads, rows, monkeypatch):
    monkeypatch.setenv("SLATEWISE_THREADS", threads)
    assert [row for block in map_blocks(range, rows, 10**8) for row in block] == list(range(rows))


def test_a_thread_count_that_is_no_number_is_named(monkeypatch):
    monkeypatch.setenv("SLATEWISE_THREADS", "all")
    with pytest.raises(rs.InputError, match="SLATEWISE_THREADS"):
        map_blocks(range, 10, 10**8)
