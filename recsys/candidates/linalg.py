"""Dense algebra on all cores. It goes by fixed blocks, so no bit depends on the number of threads.

Callers hold BLAS to one thread.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from recsys.base.arrays import Doubles, Floats, plain
from recsys.base.kernels.blocks import map_blocks

Found = TypeVar("Found")

_ROWS, _BAND, _PIVOTS = 1_024, 64, 256


def each_block(task: Callable[[slice], Found], rows: int, size: int, work: int) -> list[Found]:
    """Call `task` on `size` rows at a time; the results come back in order."""

    def run(first: int, last: int) -> list[Found]:
        return [task(slice(at * size, min(rows, (at + 1) * size))) for at in range(first, last)]

    return [found for part in map_blocks(run, -(-rows // size), work) for found in part]


def gram(matrix: Floats) -> Doubles:
    """`matrix.T @ matrix`."""
    parts = each_block(lambda rows: matrix[rows].T @ matrix[rows], len(matrix), _ROWS, matrix.size)
    return np.asarray(np.sum(parts, axis=0, dtype=np.float64))


def transform(matrix: Floats, by: NDArray[np.floating[Any]]) -> None:
    """`matrix @= by`. Going by bands of columns skips most of the zeros of a triangular `by`."""
    bands = []
    for start in range(0, len(by), _BAND):
        columns = slice(start, start + _BAND)
        used = np.flatnonzero(by[:, columns].any(axis=1))
        inputs = slice(used[0], used[-1] + 1)
        bands.append((inputs, plain(by[inputs, columns], np.float32), columns))

    def multiply(rows: slice) -> None:
        before = matrix[rows].copy()
        for inputs, band, columns in bands:
            np.matmul(before[:, inputs], band, out=matrix[rows, columns])

    each_block(multiply, len(matrix), _ROWS, matrix.size)


def invert(matrix: Floats) -> None:
    """Invert a positive definite matrix in place, from its lower triangle, by the sweep operator.

    LAPACK's inverse runs on one core here, and its bits change if it is given more.
    """

    def eliminate(column: Floats, scaled: Floats, rows: slice) -> None:
        matrix[rows, : rows.stop] -= scaled[rows] @ column[: rows.stop].T

    for start in range(0, len(matrix), _PIVOTS):
        pivots = slice(start, start + _PIVOTS)
        column = np.vstack([matrix[pivots, :start].T, matrix[start:, pivots]])
        inverse = np.linalg.inv(column[pivots].astype(np.float64)).astype(np.float32)
        scaled = column @ inverse
        each_block(partial(eliminate, column, scaled), len(matrix), _PIVOTS, matrix.size)
        scaled[pivots] = -inverse
        matrix[pivots, :start], matrix[start:, pivots] = scaled[:start].T, scaled[start:]
    for start in range(0, len(matrix), _PIVOTS):
        rows = slice(start, start + _PIVOTS)
        matrix[rows, : rows.stop] *= -1
        matrix[:start, rows] = matrix[rows, :start].T
