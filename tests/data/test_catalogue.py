import polars as pl

from recsys.data.catalogue import commonest_per


def test_the_commonest_value_wins_then_the_lowest_and_a_gap_never():
    rows = [(1, "b"), (1, "a"), (1, "b"), (2, "d"), (2, "c"), (3, None), (3, None), (3, "e")]
    frame = pl.DataFrame([*rows, (4, None), (None, "f")], ["id", "brand"], orient="row")
    assert commonest_per("id", frame).rows() == [(1, "b"), (2, "c"), (3, "e"), (4, None)]
