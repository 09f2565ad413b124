import numpy as np
import pytest
from scipy import sparse

import recsys as rs
from recsys.io.tables.columns import ITEM, USER, WEIGHT
from recsys.io.tables.read import read_table


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_a_matrix_and_its_file_are_tables_of_events(kind, tmp_path):
    matrix = kind([[0, 2], [0, 0], [3, 0]])
    sparse.save_npz(tmp_path / "log.npz", matrix)
    for source in (matrix, tmp_path / "log.npz"):
        assert sorted(read_table(source, [USER, ITEM, WEIGHT]).frame.rows()) == [
            (0, 1, 2),
            (2, 0, 3),
        ]


def test_other_arrays_are_refused(tmp_path):
    np.savez(tmp_path / "vectors.npz", vectors=np.eye(2))
    with pytest.raises(rs.InputError, match="no sparse matrix"):
        read_table(tmp_path / "vectors.npz", [USER, ITEM])
