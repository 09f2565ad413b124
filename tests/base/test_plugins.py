import os

import pytest

from recsys.base.errors import InputError
from recsys.base.plugins import load_plugin


def test_an_edit_of_the_same_size_and_time_is_seen(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    file = tmp_path / "mine.py"
    for value in (1, 2):
        file.write_text(f"VALUE = {value}")
        os.utime(file, (1e9, 1e9))
        assert load_plugin(f"{file}:VALUE") == value


def test_a_file_that_fails_is_run_again_and_a_missing_name_is_refused(tmp_path):
    (broken := tmp_path / "broken.py").write_text("VALUE = 1\n1 / 0")
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            load_plugin(f"{broken}:VALUE")
    (empty := tmp_path / "empty.py").touch()
    with pytest.raises(InputError, match="defines no 'VALUE'"):
        load_plugin(f"{empty}:VALUE")
