import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import recsys as rs
from recsys.rerank.engine.greedy import fill_slates
from recsys.rerank.precompiling import exercise_engine

CODE = "from recsys.rerank.methods.mmr import _refresh; print(_refresh.stats.cache_path)"


def test_an_edit_to_a_constant_in_a_file_with_no_kernels_gives_a_new_cache(tmp_path):
    copy = shutil.copytree(Path(rs.__file__).parent, tmp_path / "recsys")
    environment = os.environ | {"SLATEWISE_CACHE": str(tmp_path / "cache")}

    def cache_path():
        return subprocess.check_output([sys.executable, "-c", CODE], cwd=tmp_path, env=environment)

    before = cache_path()
    with (copy / "base" / "limits.py").open("a") as file:
        file.write("# An edit.\n")
    assert cache_path() != before


def test_a_truncated_cache_is_rebuilt(tmp_path):
    code = "import recsys as rs; print(rs.Embeddings([[3.0, 4.0]]).vectors)"
    environment = os.environ | {"SLATEWISE_CACHE": str(tmp_path)}
    environment.pop("NUMBA_CACHE_DIR", None)
    expected = subprocess.check_output([sys.executable, "-c", code], env=environment)
    for suffix in ("nbc", "nbi"):
        files = list(tmp_path.rglob(f"*.{suffix}"))
        assert files
        for file in files:
            file.write_bytes(file.read_bytes()[:40])
        assert subprocess.check_output([sys.executable, "-c", code], env=environment) == expected


KERNELS = """
import os
from pathlib import Path
from recsys.base.kernels.jit import kernel

@kernel
def double(number):
    return 2 * number

def exercise():
    Path(__file__).with_name("helped").touch()
    assert not os.environ.get("FAIL")
    double(1)
"""
AHEAD = """
from kernels import double, exercise
from recsys.base.kernels.ahead import compiling_ahead, wait_for_compiling
with compiling_ahead(double, exercise):
    wait_for_compiling()
    print(double(4), "loaded" if double.stats.cache_hits else "compiled")
"""


@pytest.fixture
def python(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS)
    usual = os.environ | {"SLATEWISE_CACHE": str(tmp_path / "cache"), "SLATEWISE_THREADS": "2"}
    usual.pop("NUMBA_CACHE_DIR", None)

    def run(code, **more):
        command = [sys.executable, "-c", code]
        return subprocess.check_output(command, cwd=tmp_path, env=usual | more, text=True).strip()

    return run


def test_a_second_process_compiles_ahead_but_only_once(python, tmp_path):
    assert python(AHEAD) == "8 loaded"
    (tmp_path / "helped").unlink()
    assert python(AHEAD) == "8 loaded"
    assert not (tmp_path / "helped").exists()


@pytest.mark.parametrize("environment", [{"FAIL": "1"}, {"SLATEWISE_THREADS": "1"}])
def test_without_a_second_process_the_first_compiles(python, environment):
    assert python(AHEAD, **environment) == "8 compiled"


def test_a_cached_file_of_another_signature_is_not_used(python, tmp_path):
    code = "from kernels import double; print(double(1), double(0.25))"
    assert python(code) == "2 0.5"
    shutil.copyfile(*sorted(tmp_path.rglob("*.nbc")))
    assert python(code) == "2 0.5"


def test_what_is_compiled_ahead_is_all_of_the_loop_that_a_batch_needs():
    exercise_engine()
    compiled = set(fill_slates.signatures)
    rs.Density().rerank(rs.ItemLists.from_arrays([[0, 1, 2]]), np.eye(3), 2)
    assert set(fill_slates.signatures) == compiled
