"""Re-ranking one list, with as little overhead as a request handler can wish for."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from recsys.base.arrays import Doubles, Floats, Mask, Offsets, plain
from recsys.base.errors import InputError
from recsys.base.kernels.jit import Struct, inner_kernel, kernel
from recsys.base.kernels.vectors import aligned, dot, normalise
from recsys.base.limits import check_candidates, check_k
from recsys.data.items.embeddings import as_matrix
from recsys.rerank.engine.compiled import Greedy
from recsys.rerank.engine.greedy import fill_slates
from recsys.rerank.engine.plan import CompiledPlan
from recsys.rerank.engine.state import SWEPT_NUMBERS, Lists, Tables
from recsys.rerank.method import Method
from recsys.rerank.methods.registry import find_method

_BAD_SCORE, _BAD_VECTOR = 1, 2


class _Setting(Struct):
    fields = ("plan", "lists")


def diversify(
    vectors: ArrayLike,
    scores: ArrayLike,
    k: int = 10,
    method: str | Method | type[Method] = "mmr",
    diversity: float | None = None,
    **fields: Any,
) -> Offsets:
    """The positions of min(k, n) of the n candidates, best first.

    `vectors` is (n, dimensions) and need not be normalised. `method` is a name, or a re-ranker
    such as `MMR(diversity=0.5)`. `diversity` is 0.3 by default, and `fields` are its others.
    """
    matrix, gains = as_matrix(vectors).astype(np.float32, copy=False), plain(scores, np.float64)
    if gains.shape != matrix.shape[:1]:
        raise InputError(f"{len(matrix)} vectors need as many scores, not the shape {gains.shape}")
    check_candidates(len(gains))
    setting = _setting(method, diversity, k, matrix.size > SWEPT_NUMBERS, **fields)
    chosen = np.empty((1, int(k)), np.int64)
    fault, position = _fill_one(setting, matrix, gains, chosen)
    if fault:
        what = "score" if fault == _BAD_SCORE else "vector"
        raise InputError(f"the {what} of candidate {position} holds NaN or infinity")
    return chosen[0, : len(gains)]


@lru_cache(maxsize=256)
def _setting(method: Any, diversity: float | None, k: int, large: bool, /, **fields: Any) -> Any:
    check_k(k)
    if isinstance(method, Method):
        method, fields = type(method), method.model_dump() | fields
    reranker = find_method(method)(
        **fields | ({} if diversity is None else {"diversity": diversity})
    )
    if not isinstance(reranker, Greedy) or reranker.columns():
        raise InputError(
            "diversify takes the built-in methods that need only vectors; "
            f"call {type(reranker).__name__}(...).rerank instead"
        )
    none = np.empty(0, np.int32)
    plan = reranker.bare_plan(int(k), none, np.empty((0, 0), np.float32))
    lists = Lists(np.zeros(1, np.int64), none, np.empty(0, np.float32), *reranker.same_for_all())
    return _bundle(plan.screened if large else plan.compiled, lists)


@kernel
def _bundle(plan: Any, lists: Lists) -> Any:
    return _Setting(plan=plan, lists=lists)


@kernel
def _fill_one(setting: Any, vectors: Floats, scores: Doubles, chosen: Offsets) -> tuple[int, int]:
    n, plan = len(scores), setting.plan
    unit, present = aligned(n, vectors.shape[1]), np.empty(n, np.bool_)
    broken = _normalise(vectors, unit, present)
    if broken >= 0:
        return _BAD_VECTOR, broken
    offsets, items, rows = np.empty(2, np.int64), np.empty(n, np.int32), np.empty(n, np.int32)
    offsets[0], offsets[1] = 0, n
    # Only differences matter, and an offset such as 1e9 would leave float32 no digits for them.
    gains, origin = np.empty(n, np.float32), scores[0] if n and abs(scores[0]) > 100 else 0.0
    largest = 0.0
    for index in range(n):
        largest = max(largest, abs(scores[index] - origin))
    # Nor may float32 round very small or very large scores to one number.
    size = 1.0 if largest == 0 or 1e-20 < largest < 1e30 or largest == np.inf else largest
    for index in range(n):
        gains[index] = (scores[index] - origin) / size
        if not np.isfinite(gains[index]):
            return _BAD_SCORE, index
        items[index], rows[index] = index, index if present[index] else -1
    usual, blank = plan.tables, setting.lists
    tables = Tables(
        rows=rows,
        vectors=unit,
        extra=usual.extra,
        extra_per_hit=usual.extra_per_hit,
        limits=usual.limits,
        scale=usual.scale,
        discount=usual.discount,
        averaged=usual.averaged,
        scratch=usual.scratch,
    )
    lists = Lists(
        offsets=offsets,
        items=items,
        gains=gains,
        diversity=blank.diversity,
        params=blank.params,
        chances=blank.chances,
        pins=blank.pins,
        shown_offsets=blank.shown_offsets,
        shown=blank.shown,
    )
    fill_slates(CompiledPlan(tables=tables, hooks=plan.hooks), lists, chosen, 0, 1)
    return 0, 0


@inner_kernel
def _normalise(vectors: Floats, unit: Floats, present: Mask) -> int:
    """In float32, which takes half the time, wherever that has the range."""
    for row in range(len(vectors)):
        square = dot(vectors, row, vectors, row)
        if 1e-20 < square < 1e20:
            present[row], scale = True, np.float32(1) / np.sqrt(square)
            for column in range(vectors.shape[1]):
                unit[row, column] = vectors[row, column] * scale
        elif normalise(vectors, unit, present, row, row + 1) >= 0:
            return row
    return -1
