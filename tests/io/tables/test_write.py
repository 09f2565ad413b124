import errno

import polars as pl
import pytest

from recsys.base.errors import InputError
from recsys.io.formats.write import check_output, whole_file, write_table


def test_formulas_stay_text(tmp_path):
    write_table(pl.DataFrame({"item": ["=1+1", "@a", "-5", " =b"], "x": -1}), tmp_path / "out.csv")
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines == ["item,x", "'=1+1,-1", "'@a,-1", "-5,-1", "' =b',-1"]


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), InputError)],
)
def test_a_failed_write_leaves_the_earlier_file(tmp_path, failure, raised):
    path = tmp_path / "out.csv"
    path.write_text("earlier")
    with pytest.raises(raised), whole_file(path) as temporary:
        temporary.write_text("half")
        raise failure
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "earlier"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("out.txt", "must end in"),
        ("parts", "is a folder"),
        ("parts/../in.csv", "also an input"),
        ("new/../in.csv", "also an input"),
        ("new/../parts/out.parquet", "part of the input"),
        ("parts/out.parquet", "part of the input"),
        ("in.csv/out.csv", "not a folder"),
    ],
)
def test_bad_outputs_are_refused_early(tmp_path, name, message):
    (tmp_path / "parts").mkdir()
    (tmp_path / "in.csv").touch()
    with pytest.raises(InputError, match=message):
        check_output(tmp_path / name, [None, tmp_path / "in.csv", tmp_path / "parts"])
