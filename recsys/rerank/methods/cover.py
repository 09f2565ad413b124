"""Concave coverage of the candidate pool (Lin and Bilmes, 2011).

`scratch[i, j]` is the cosine of candidates i and j, or 0 if that is less. The last row is C, each
candidate's summed similarity to the picks. Rows are padded with zeros to whole SIMD registers.
"""

from typing import Any, ClassVar

import numpy as np

from recsys.base.kernels.dots import dots
from recsys.base.kernels.jit import hook_kernel, inner_kernel
from recsys.rerank.engine.compiled import Greedy
from recsys.rerank.engine.objective import Objective
from recsys.rerank.engine.state import Pool, PoolPointer, Scratch

# Places in `params`; all but the first are the method's own scratch.
_SUMMED, _WIDTH, _COVERED, _SHARE = range(4)


@inner_kernel
def _write_similarities(pool: Pool, n: int) -> None:
    """Half the matrix, four rows to a pass."""
    vectors, rows, scratch, last = pool.vectors, pool.rows, pool.scratch, n - 1
    for top in range(0, n, 4):
        a, b, c, d = top, min(top + 1, last), min(top + 2, last), min(top + 3, last)
        four = (rows[a], rows[b], rows[c], rows[d])
        for other in range(d + 1):
            to_a, to_b, to_c, to_d = dots(vectors, four, vectors, (rows[other],))
            zero = np.float32(0)
            scratch[a, other] = scratch[other, a] = max(to_a, zero)
            scratch[b, other] = scratch[other, b] = max(to_b, zero)
            scratch[c, other] = scratch[other, c] = max(to_c, zero)
            scratch[d, other] = scratch[other, d] = max(to_d, zero)


@inner_kernel
def _cover_with(pool: Pool, candidate: Any) -> np.float32:
    """Σⱼ √(Cⱼ + the candidate's similarity to j)."""
    total, last = np.float32(0), len(pool.scratch) - 1
    for other in range(int(pool.params[_WIDTH])):
        total += np.sqrt(pool.scratch[last, other] + pool.scratch[candidate, other])
    return total


@inner_kernel
def _begin(pool: Pool, n: int) -> float:
    scratch, width, present = pool.scratch, -(-n // 8) * 8, 0
    _write_similarities(pool, n)
    for other in range(width):
        scratch[len(scratch) - 1, other] = 0
        if other < n and not np.isnan(pool.bonus[other]):
            present += 1
        else:
            for candidate in range(n):
                scratch[candidate, other] = 0
    share = 1.0 if pool.params[_SUMMED] else 1 / max(present, 1)
    pool.params[_WIDTH], pool.params[_SHARE] = width, share
    for candidate in range(n):
        pool.bonus[candidate] += _cover_with(pool, candidate) * pool.params[_SHARE]
    return share * present


@hook_kernel
def _advance(pointer: PoolPointer, step: int, n: int, size: int) -> float:
    pool = pointer[0]
    if step == 0:
        return _begin(pool, n)
    scratch, last, pick = pool.scratch, len(pool.scratch) - 1, pool.picked[step - 1]
    pool.params[_COVERED] = _cover_with(pool, pick)
    for other in range(n):
        scratch[last, other] += scratch[pick, other]
    return n * float(pool.params[_SHARE])


@hook_kernel
def _refresh(pointer: PoolPointer, step: int, count: int) -> int:
    pool = pointer[0]
    for entry in range(count):
        gained = _cover_with(pool, pool.queue[entry]) - pool.params[_COVERED]
        pool.bonus[pool.queue[entry]] = gained * pool.params[_SHARE]
    return count


class Cover(Greedy):
    """Each step maximises (1 − d) · gain + d · meanⱼ(√(Cⱼ + cᵢⱼ) − √Cⱼ) over the candidates j.

    On raw scores it is the sum, as in pyversity. Time and memory grow with the candidates squared.
    """

    objective: ClassVar[Objective] = Objective(_advance, _refresh, scratch=Scratch(per_candidate=1))

    def params(self) -> list[float]:
        return [self.scale == "raw", 0, 0, 0]
