import os
import subprocess
import sys

import numpy as np
import pytest

from recsys.base.kernels.dots import dots
from recsys.base.kernels.jit import kernel
from recsys.base.kernels.vectors import project


@kernel
def products(left, right, rows, out):
    project(left, rows, len(rows), right, 1, out)
    return dots(left, (0, 2), right, (1, 0)), dots(left, (2,), right, (1,))[0]


@pytest.mark.parametrize("count", [0, 3, 8, 13])
def test_products_are_numpys_at_every_width_and_read_no_further(count):
    rng = np.random.default_rng(0)
    for width in (*range(1, 70), 300):
        left, right = rng.normal(size=(2, 4, width)).astype(np.float32)
        left[3] = right[2:] = np.nan
        rows, out = rng.integers(3, size=count), np.zeros(count + 1, np.float32)
        block, alone = products(left, right, rows, out)
        np.testing.assert_allclose(block, (left[[0, 2]] @ right[[1, 0]].T).ravel(), atol=1e-4)
        np.testing.assert_allclose(out, [*left[rows] @ right[1], 0], atol=1e-4)
        # To the bit, so that twins tie however their products were batched.
        assert {alone} == {block[2], *out[:-1][rows == 2]}


BYTES = """
import numba, numpy as np
from recsys.base.kernels.dots import byte_dots

four = numba.njit(lambda left, right: byte_dots(left, (3, 2, 1, 0), right, (0,)))
rng = np.random.default_rng(0)
for right in (rng.integers(-63, 64, (1, 96)), np.full((1, 8192), 63), np.full((1, 32), -63)):
    left = rng.integers(256, size=(4, right.size))
    left[0] = 255
    assert list(four(left.astype("u1"), right.astype("i1"))) == list(left[::-1] @ right[0])
"""


@pytest.mark.parametrize("cpu", [{}, {"NUMBA_CPU_NAME": "generic"}])
def test_byte_products_are_exact_with_and_without_avx2(cpu):
    subprocess.run([sys.executable, "-c", BYTES], env=os.environ | cpu, check=True)
