import os
import shutil
import subprocess
import sys
from pathlib import Path

import recsys

CODE = "from recsys.rerank.methods.mmr import _refresh; print(_refresh.stats.cache_path)"


def test_an_edit_to_a_constant_in_a_file_with_no_kernels_gives_a_new_cache(tmp_path):
    copy = shutil.copytree(Path(recsys.__file__).parent, tmp_path / "recsys")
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
