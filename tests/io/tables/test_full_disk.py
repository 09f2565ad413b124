import numpy as np
import polars as pl
import pytest

from recsys.base.errors import InputError
from recsys.io.formats.write import write_table

resource = pytest.importorskip("resource")


@pytest.mark.parametrize("name", ["out.parquet", "out.csv", "out.jsonl"])
def test_no_room_is_one_message_and_leaves_the_earlier_file(name, tmp_path):
    (tmp_path / name).write_text("earlier")
    frame = pl.DataFrame({"score": np.random.default_rng(0).random(100_000)})
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, before[1]))
    try:
        with pytest.raises(InputError, match="cannot be written"):
            write_table(frame, tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
