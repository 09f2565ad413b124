import pytest

import recsys as rs


def test_a_file_of_another_format_version_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr("recsys.io.versions.FORMAT_VERSION", 2)
        rs.Embeddings([[1.0, 0.0]]).save(tmp_path / "vectors.parquet")
    with pytest.raises(rs.InputError, match="format version 2"):
        rs.Embeddings.load(tmp_path / "vectors.parquet")
