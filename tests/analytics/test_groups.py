import json

import numpy as np
import polars as pl
import pytest

import recsys as rs
from recsys.cli.main import main


@pytest.fixture(scope="module")
def table():
    """Of six terms, the first two gain a second sense in 2020."""
    row = np.arange(720)
    term, year = row // 120, np.where(row % 120 < 60, 2010, 2020)
    axis = (term < 2) & (year == 2020) & (row // 3 % 2 == 0)
    vectors = np.eye(16)[axis * 1] + 0.1 * np.random.default_rng(0).normal(size=(720, 16))
    columns = {"term": term, "year": year, "doc": row // 3, "vector": vectors.astype(np.float32)}
    return pl.DataFrame(columns | {"mixed": (term < 2) & (year == 2020)})


def test_groups_match_a_recount_and_tests_are_corrected(table):
    found = rs.group_density(table, ["year", "term"], compare=(2020, 2010), shape=True)
    for year, term, density in found.groups.select("year", "term", "density").iter_rows():
        vectors = table.filter(year=year, term=term)["vector"].to_numpy()
        assert density == pytest.approx(rs.semantic_density(vectors))
    assert found.groups["modes"].to_list() == [1] * 6 + [2, 2, 1, 1, 1, 1]
    assert found.comparisons.filter(pl.col("p_adjusted") < 0.05)["term"].to_list() == [0, 1]
    assert found.figures["random_density"] == pytest.approx(
        rs.semantic_density(table["vector"].to_numpy())
    )


def test_items_documents_and_a_threshold(table):
    vectors = table["vector"].to_numpy()
    clicks = table.drop("vector").with_row_index("item")
    options = {"cluster": "doc", "documents": vectors[::3], "label": "mixed", "slice": "year"}
    found = rs.group_density(clicks, ["term", "year"], embeddings=vectors, **options)
    documents = np.repeat(vectors[:60:3], 3, axis=0)
    assert found.groups["adjusted_angle"][0] == pytest.approx(
        rs.mean_angle(vectors[:60], documents)
    )
    assert found.groups.filter("flagged").select("term", "year").rows() == [(0, 2020), (1, 2020)]
    assert found.slices["shared_cost"].to_list() == [0, 0]


def test_the_command(table, tmp_path, capsys):
    table.write_parquet(file := tmp_path / "vectors.parquet")
    words = ["density", str(file), "--by", "year"]
    assert main([*words, "--compare", "2010", "2020", "--cluster", "doc", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    old, new = found["groups"]
    assert (old["year"], old["n"]) == (2010, 360)
    assert found["delta"] == pytest.approx(old["density"] - new["density"])
    assert found["p_value"] < 0.01
    assert main([*words, "term", "--compare", "2010", "2020", "--shape"]) == 0
    assert "denser than 2020 in 2" in capsys.readouterr().out
    for wrong in (["--compare", "2010", "1999"], ["--label", "mixed"], ["absent"], ["--remove"]):
        assert main([*words, *wrong]) == 2


def test_a_state_file_flags_the_fall(table, tmp_path, capsys):
    words = ["density", str(tmp_path / "new.parquet"), "--by", "term", "--json"]
    words += ["--state", str(tmp_path / "state.parquet")]
    for year, falls in ((2010, 0), (2020, 2)):
        table.filter(year=year).write_parquet(words[1])
        assert main(words) == 0
        assert sum(row["fell"] for row in json.loads(capsys.readouterr().out)["groups"]) == falls
    assert main([*words, "--encoder", "another"]) == 2
    assert main([*words, "--remove"]) == 0
    assert {row["n"] for row in json.loads(capsys.readouterr().out)["groups"]} == {60}


@pytest.mark.parametrize(
    ("column", "pair"),
    [
        (pl.col("year") > 2015, (False, "true")),
        (pl.col("year") / 20, (100.5, "101")),
        (pl.datetime("year", 1, 1), ("2010-01-01", "2020-01-01")),
    ],
)
def test_values_to_compare_are_found_as_people_write_them(table, column, pair):
    assert (
        rs.group_density(table.with_columns(side=column), "side", compare=pair).figures["delta"] > 0
    )
