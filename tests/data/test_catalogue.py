import numpy as np
import polars as pl
import pytest

from recsys.data.ids import Ids
from recsys.data.items.catalogue import commonest_per
from recsys.io.loading.catalogue import read_catalogue


def test_the_commonest_value_wins_then_the_lowest_and_a_gap_never():
    rows = [(1, "b"), (1, "a"), (1, "b"), (2, "d"), (2, "c"), (3, None), (3, None), (3, "e")]
    frame = pl.DataFrame([*rows, (4, None), (None, "f")], ["id", "brand"], orient="row")
    assert commonest_per("id", frame).rows() == [(1, "b"), (2, "c"), (3, "e"), (4, None)]


def test_an_item_is_spread_evenly_over_its_categories():
    items = read_catalogue(pl.DataFrame({"item": [1, 2, 3], "kind": ["a|b", "b", None]}), ["kind"])
    assert items.category_shares("kind", items.ids).tolist() == [[0.5, 0.5], [0, 1], [0, 0]]


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".ndjson"])
@pytest.mark.parametrize("name", ["*", "^g.*$"])
def test_a_header_is_not_a_pattern(tmp_path, name, suffix):
    frame = pl.DataFrame({"item": [1, 1, 2], "genre": list("xyz"), name: list("aab")})
    getattr(frame, f"write_{suffix[1:]}")(tmp_path / f"items{suffix}")
    items = read_catalogue(tmp_path / f"items{suffix}", [name, "genre"])
    assert items.column(name, Ids(pl.Series([2, 3, 1]))).to_list() == ["b", None, "a"]
    assert items.labels(name).item_ids.values.to_list() == ["a", "b"]


def test_recbole_lists_labels_with_spaces(tmp_path):
    text = "item_id:token\tmovie_title:token_seq\tclass:token_seq\n1\tToy Story\tAction Comedy\n"
    (tmp_path / "ml.item").write_text(text)
    items = read_catalogue(tmp_path / "ml.item", find_category=True)
    assert items.labels(items.category).item_ids.values.to_list() == ["Action", "Comedy"]
    assert items.fields["title"].item() == "Toy Story"


@pytest.mark.parametrize(
    ("values", "found"), [(["a", "b"], "Genres"), (["a", "a"], None), ([{"a": 1}] * 2, None)]
)
def test_a_category_is_found_only_if_it_can_be_used(values, found):
    frame = pl.DataFrame({"item": [1, 2], "Genres": values})
    assert read_catalogue(frame, find_category=True).category == found


def test_numbers():
    items = read_catalogue(
        pl.DataFrame({"item": [1, 2], "margin": ["1,5", ""]}), numbers=["margin"]
    )
    found = items.numbers("margin", Ids(pl.Series([2, 1, 3])))
    assert np.array_equal(found, [np.nan, 1.5, np.nan], equal_nan=True)
