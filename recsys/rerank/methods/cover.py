"""Concave coverage of the candidate pool (Lin and Bilmes, 2011).

`notes[i, j]` is the cosine of candidates i and j, or 0 if that is less. The last row is C, each
candidate's summed similarity to the picks. Rows are padded with zeros to whole SIMD registers.
"""

from typing import Any, ClassVar

import numpy as np

from recsys.base.dots import dots
from recsys.base.jit import hook_kernel, inner_kernel
from recsys.rerank.engine.compiled import Greedy
from recsys.rerank.engine.objective import Objective, Pool

# Places in `settings`; all but the first are the rule's own scratch.
_SUMMED, _WIDTH, _COVERED, _SHARE = range(4)


@inner_kernel
def _write_similarities(pool: Pool, n: int) -> None:
    """Half the matrix, four rows to a pass."""
    vectors, rows, notes, last = pool.vectors, pool.rows, pool.notes, n - 1
    for top in range(0, n, 4):
        a, b, c, d = top, min(top + 1, last), min(top + 2, last), min(top + 3, last)
        four = (rows[a], rows[b], rows[c], rows[d])
        for other in range(d + 1):
            to_a, to_b, to_c, to_d = dots(vectors, four, vectors, (rows[other],))
            zero = np.float32(0)
            notes[a, other] = notes[other, a] = max(to_a, zero)
            notes[b, other] = notes[other, b] = max(to_b, zero)
            notes[c, other] = notes[other, c] = max(to_c, zero)
            notes[d, other] = notes[other, d] = max(to_d, zero)


@inner_kernel
def _cover_with(pool: Pool, candidate: Any) -> np.float32:
    """Σⱼ √(Cⱼ + the candidate's similarity to j)."""
    total, last = np.float32(0), len(pool.notes) - 1
    for other in range(int(pool.settings[_WIDTH])):
        total += np.sqrt(pool.notes[last, other] + pool.notes[candidate, other])
    return total


@inner_kernel
def _begin(pool: Pool, n: int) -> float:
    notes, width, present = pool.notes, -(-n // 8) * 8, 0
    _write_similarities(pool, n)
    for other in range(width):
        notes[len(notes) - 1, other] = 0
        if other < n and not np.isnan(pool.bonus[other]):
            present += 1
        else:
            for candidate in range(n):
                notes[candidate, other] = 0
    share = 1.0 if pool.settings[_SUMMED] else 1 / max(present, 1)
    pool.settings[_WIDTH], pool.settings[_SHARE] = width, share
    for candidate in range(n):
        pool.bonus[candidate] += _cover_with(pool, candidate) * pool.settings[_SHARE]
    return share * present


@hook_kernel
def _advance(pool: Pool, step: int, n: int, size: int) -> float:
    if step == 0:
        return _begin(pool, n)
    notes, last, pick = pool.notes, len(pool.notes) - 1, pool.picked[step - 1]
    pool.settings[_COVERED] = _cover_with(pool, pick)
    for other in range(n):
        notes[last, other] += notes[pick, other]
    return n * float(pool.settings[_SHARE])


@hook_kernel
def _refresh(pool: Pool, step: int, count: int) -> None:
    for entry in range(count):
        gained = _cover_with(pool, pool.asked[entry]) - pool.settings[_COVERED]
        pool.bonus[pool.asked[entry]] = gained * pool.settings[_SHARE]


class Cover(Greedy):
    """Each step maximises (1 − d) · gain + d · meanⱼ(√(Cⱼ + cᵢⱼ) − √Cⱼ) over the candidates j.

    On raw scores it is the sum, as in pyversity. Time and memory grow with the candidates squared.
    """

    rule: ClassVar[Objective] = Objective(_advance, _refresh)

    def rule_settings(self) -> list[float]:
        return [self.scale == "raw", 0, 0, 0]

    def note_width(self, k: int, dimensions: int, candidates: int) -> int:
        return -(-candidates // 16) * 16
