"""A faster solver for implicit's ALS: conjugate gradient in whitened coordinates.

A row x solves (YᵀY + λI + Σ (c − 1) yyᵀ) x = Σ c y, with sums over its events. Factor
YᵀY + λI = LLᵀ, and put Z = YL⁻ᵀ and x′ = Lᵀx. The matrix becomes I + Σ (c − 1) zzᵀ, so a step costs
no d × d product, and fewer steps are needed.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy.linalg.lapack import dtrtri

from recsys.base.arrays import Floats, Indices, Offsets, plain
from recsys.base.kernels.blocks import map_blocks
from recsys.base.kernels.dots import dots
from recsys.base.kernels.jit import inner_kernel, leaf_kernel
from recsys.candidates.linalg import gram, transform

# In the first half-step the rows start from nothing.
_STEPS, _FIRST_STEPS = 2, 4
# Going past each half-step's minimum (over-relaxation) nearly halves the iterations needed. Any
# stride under 2 still lowers the loss. The first half-steps and the last one go the plain way.
_STRIDE, _PLAIN_HALF_STEPS = 1.5, 3


class WhitenedALS(AlternatingLeastSquares):  # type: ignore[misc]
    """Between half-steps the factors stay whitened, which keeps every score and saves a product.

    The true factors are the stored ones times their side's matrix in `bases`, where the side to be
    solved comes first. Each of the two is the other's inverse, transposed.
    """

    def fit(self, user_items: Any) -> None:
        self.bases = np.eye(self.factors), np.eye(self.factors)
        self.done = 0
        super().fit(user_items, show_progress=False)
        transform(self.user_factors, self.bases[0])
        transform(self.item_factors, self.bases[1])

    @property
    def solver(self) -> Callable[..., None]:
        return self._half_step

    def _half_step(
        self, confidence: Any, solved: Floats, fixed: Floats, regularization: float, **_: Any
    ) -> None:
        ours, theirs = self.bases
        # Rounding must not leave an eigenvalue below 0, where a tiny λ would not lift it.
        products = gram(fixed) * (1 + 1e-5 * np.eye(self.factors))
        lower = np.linalg.cholesky(products + regularization * (ours @ ours.T))
        inverse = dtrtri(lower, lower=True)[0]
        transform(fixed, inverse.T)
        transform(solved, lower)
        self.bases = lower.T @ theirs, inverse @ ours
        events = plain(confidence.indptr, np.int64), plain(confidence.indices, np.int32)
        steps = _STEPS if self.done else _FIRST_STEPS
        stride = np.float32(
            _STRIDE if _PLAIN_HALF_STEPS <= self.done < 2 * self.iterations - 1 else 1
        )

        def solve(start: int, stop: int) -> None:
            work = np.empty((3, self.factors), np.float32)
            _solve(*events, confidence.data, solved, fixed, work, steps, stride, start, stop)

        map_blocks(solve, len(solved), confidence.nnz * self.factors // 8)
        self.done += 1


@leaf_kernel
def _solve(
    offsets: Offsets,
    others: Indices,
    confidence: Floats,
    solved: Floats,
    fixed: Floats,
    work: Floats,
    steps: int,
    stride: np.float32,
    start: int,
    stop: int,
) -> None:
    """The rows of `work` are the search direction, its image under the matrix, and the residual."""
    width, zero, one = solved.shape[1], np.float32(0), np.float32(1)
    for row in range(start, stop):
        first, last = offsets[row], offsets[row + 1]
        for at in range(width):
            if first == last:
                solved[row, at] = 0
            work[0, at] = solved[row, at]
        size = zero
        # Step 0 finds the residual. The last one needs no image, only the curvature.
        for step in range(steps + 1):
            curvature = zero
            for at in range(width):
                work[1, at] = work[0, at]
                curvature += work[0, at] * work[0, at]
            target = one if step == 0 else zero
            for entry in range(first, last, 4):
                a, b = others[entry], others[min(entry + 1, last - 1)]
                c, d = others[min(entry + 2, last - 1)], others[min(entry + 3, last - 1)]
                pa, pb, pc, pd = dots(work, (0,), fixed, (a, b, c, d))
                wa = _pull(confidence, entry, last, pa, target)
                wb = _pull(confidence, entry + 1, last, pb, target)
                wc = _pull(confidence, entry + 2, last, pc, target)
                wd = _pull(confidence, entry + 3, last, pd, target)
                curvature += wa * pa + wb * pb + wc * pc + wd * pd
                if step < steps:
                    za, zb, zc, zd = fixed[a], fixed[b], fixed[c], fixed[d]
                    for at in range(width):
                        work[1, at] += wa * za[at] + wb * zb[at] + wc * zc[at] + wd * zd[at]
            length, before, size = size / curvature, size, zero
            if step == 0:
                for at in range(width):
                    work[0, at] = work[2, at] = -work[1, at]
                    size += work[1, at] * work[1, at]
            else:
                for at in range(width):
                    solved[row, at] += stride * length * work[0, at]
                    work[2, at] -= length * work[1, at]
                    size += work[2, at] * work[2, at]
                for at in range(width):
                    work[0, at] = work[2, at] + size / before * work[0, at]
            if size < 1e-20:
                break


@inner_kernel
def _pull(confidence: Floats, entry: int, last: int, score: Any, target: Any) -> Any:
    """(c − 1) · score − c · target, and 0 past the row's end."""
    weight = confidence[np.uint64(min(entry, last - 1))]
    return (weight - np.float32(1)) * score - weight * target if entry < last else np.float32(0)
