import polars as pl

from recsys.data.catalogue import commonest_per
from recsys.io.loading.catalogue import read_catalogue


def test_the_commonest_value_wins_then_the_lowest_and_a_gap_never():
    rows = [(1, "b"), (1, "a"), (1, "b"), (2, "d"), (2, "c"), (3, None), (3, None), (3, "e")]
    frame = pl.DataFrame([*rows, (4, None), (None, "f")], ["id", "brand"], orient="row")
    assert commonest_per("id", frame).rows() == [(1, "b"), (2, "c"), (3, "e"), (4, None)]


def test_an_item_is_spread_evenly_over_its_categories():
    items = read_catalogue(pl.DataFrame({"item": [1, 2, 3], "kind": ["a|b", "b", None]}), ["kind"])
    assert items.category_shares("kind", items.ids).tolist() == [[0.5, 0.5], [0, 1], [0, 0]]
