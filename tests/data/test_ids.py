"""Every way of numbering ids gives what plain Python does."""

import numpy as np
import polars as pl
import pytest

from recsys.data.ids import Ids


@pytest.mark.parametrize("rows", [5_000, 120_000])
@pytest.mark.parametrize("repeats", [1, 20])
@pytest.mark.parametrize("dtype", [pl.String, pl.Int64])
def test_encode(rows, repeats, dtype):
    numbers = np.repeat(np.random.default_rng(0).integers(0, 3_000, rows // repeats) ** 3, repeats)
    ids, indices = Ids.encode(pl.Series(numbers).cast(dtype))
    assert ids.values.cast(pl.Int64).to_list() == sorted(set(numbers.tolist()))
    assert ids.values.gather(indices).cast(pl.Int64).to_list() == numbers.tolist()


def test_changing_what_locate_returned_does_not_change_its_next_answer():
    ours, wanted = Ids.count(5_000), Ids(pl.Series(np.arange(3_000)[::-1]).cast(pl.String))
    ours.locate(wanted)[:] = -1
    assert ours.locate(wanted).tolist() == list(range(2_999, -1, -1))


@pytest.mark.parametrize(("more", "expected"), [("8", [7, 8]), ("007", ["7", "007"])])
def test_a_union_keeps_its_type_only_if_no_id_changes(more, expected):
    assert Ids(pl.Series([7])).union(Ids(pl.Series([more]))).values.to_list() == expected


def test_whole_floats_match_integers():
    assert Ids.of([8.0, 7.0], "item").locate(Ids.of([7, 80], "item")).tolist() == [1, -1]


@pytest.mark.parametrize("dtype", [pl.Int8, pl.UInt64, pl.Int128])
def test_every_integer_type_is_kept(dtype):
    ids, indices = Ids.encode(pl.Series([3, 1, 3], dtype=dtype))
    assert (ids.values.dtype, ids.values.to_list(), indices.tolist()) == (dtype, [1, 3], [1, 0, 1])


def test_ids_of_a_request_are_numbered_as_they_come():
    ids, indices = Ids.in_order(["b", "a", "b", "c"])
    assert (ids.values.to_list(), indices.tolist()) == (["b", "a", "c"], [0, 1, 0, 2])


def test_serial_ids_are_found_where_a_join_finds_them():
    wanted = pl.Series(np.arange(6_000)[::-2]).cast(pl.String)
    found = [Ids.count(5_000).locate(Ids(wanted, serial)).tolist() for serial in (False, True)]
    assert found[0] == found[1] == [at if at < 5_000 else -1 for at in range(5_999, 0, -2)]


@pytest.mark.parametrize("lowest", [-3, 0, 10**9])
@pytest.mark.parametrize("gap", [[], [None]])
def test_integers_are_found_where_a_dict_finds_them(lowest, gap):
    rng = np.random.default_rng(0)
    ours, wanted = ((lowest + rng.permutation(n)[:3_000]).tolist() for n in (4_000, 9_000))
    index = {id_: at for at, id_ in enumerate(ours)}
    found = Ids(pl.Series(ours)).locate(Ids(pl.Series(wanted + gap)))
    assert found.tolist() == [index.get(id_, -1) for id_ in wanted + gap]
