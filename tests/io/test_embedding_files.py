import numpy as np
import pytest

import recsys as rs
from recsys.data.items.provenance import Provenance

VECTORS = np.array([[0.5, 0.25], [0.75, 0.125]])


@pytest.mark.parametrize(
    ("arrays", "ids"),
    [({"item_id": [5, 6]}, [5, 6]), ({"ids": [b"a", b"b"]}, ["a", "b"]), ({"n": [3, 3]}, [0, 1])],
)
def test_ids_in_an_npz(arrays, ids, tmp_path):
    np.savez(tmp_path / "space.npz", vectors=VECTORS, **arrays)
    assert rs.Embeddings.load(tmp_path / "space.npz").ids.values.to_list() == ids


def test_ids_under_an_unknown_name_are_not_passed_over(tmp_path):
    np.savez(tmp_path / "space.npz", vectors=VECTORS, keys=[5, 6])
    with pytest.raises(rs.InputError, match="'keys' may be the items' ids"):
        rs.Embeddings.load(tmp_path / "space.npz")


@pytest.mark.parametrize(
    ("text", "cause"),
    [("0.1,0.2,0.3\n-4.0e-01,0.5,0.6\n", "looks like a dimension"), ("item,d0,d1\n", "no vectors")],
)
def test_tables_without_ids_or_rows_are_refused(text, cause, tmp_path):
    (tmp_path / "space.csv").write_text(text)
    with pytest.raises(rs.InputError, match=cause):
        rs.Embeddings.load(tmp_path / "space.csv")


def test_the_content_and_not_the_name_holds_the_provenance(tmp_path):
    rs.Embeddings(VECTORS, provenance=Provenance(encoder="mine")).save(tmp_path / "space.parquet")
    moved = (tmp_path / "space.parquet").rename(tmp_path / "space.bin")
    assert rs.Embeddings.load(moved).provenance.encoder == "mine"
    (tmp_path / "space.parquet").write_text("item,d0,d1\na,1,2\n")
    assert len(rs.Embeddings.load(tmp_path / "space.parquet")) == 1


def test_ids_may_be_of_mixed_types_but_not_missing():
    assert rs.Embeddings(VECTORS, ids=[7, "A7"]).ids.values.to_list() == ["7", "A7"]
    with pytest.raises(rs.InputError, match="ids are empty"):
        rs.Embeddings(VECTORS, ids=np.array([7, np.nan]))


@pytest.mark.parametrize("ids", [["007", "7"], [7, 8], [2**70, 1]])
def test_the_reader_for_forked_processes_gives_the_same(ids, tmp_path, monkeypatch):
    rs.Embeddings([[3, 4], [0, 0]], ids).save(tmp_path / "space.parquet")
    here = rs.Embeddings.load(tmp_path / "space.parquet")
    monkeypatch.setattr("os.getpid", lambda: -1)
    assert rs.Embeddings.load(tmp_path / "space.parquet").to_frame().equals(here.to_frame())
    assert here.has_vector.tolist() == [True, False]
