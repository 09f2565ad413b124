"""What a greedy method gives the shared loop."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, get_type_hints

from numba import types

from recsys.base.arrays import Doubles, Floats, Indices, Mask, Offsets
from recsys.base.jit import Struct, hook_kernel, kernel
from recsys.rerank.engine import state
from recsys.rerank.engine.exact import arrange_best
from recsys.rerank.engine.state import Pool, SlateState

_TYPES: dict[Any, Any] = {
    int: types.i8,
    Floats: types.f4[::1],
    Doubles: types.f8[::1],
    Indices: types.i4[::1],
    Offsets: types.i8[::1],
    Mask: types.b1[::1],
    state.Unsigned: types.u4[::1],
    state.Bytes: types.u1[::1],
    state.FloatMatrix: types.f4[:, ::1],
    state.DoubleMatrix: types.f8[:, ::1],
    state.IndexMatrix: types.i4[:, ::1],
}


def _typed(kind: Any) -> Any:
    """numba's type for an annotation, or for a named tuple of them."""
    if kind in _TYPES:
        return _TYPES[kind]
    fields = get_type_hints(kind, include_extras=True).values()
    return types.NamedTuple([_typed(field) for field in fields], kind)


_POOL, _SLATE, _INT = _typed(Pool), _typed(SlateState), types.i8
_SIGNATURES = {
    "advance": types.f8(_POOL, _INT, _INT, _INT),
    "refresh": types.void(_POOL, _INT, _INT),
    "sweep": types.void(_POOL, _INT, _INT),
    "improve": types.void(_POOL, _SLATE, _INT, _INT, _INT, types.f8),
    "arrange": types.b1(_POOL, _SLATE, _INT, _INT, _INT, _INT, types.f8),
}


@hook_kernel
def _keep_picks(
    pool: Pool, slate: SlateState, n: int, fixed: int, size: int, diversity: float
) -> None:
    pass


@hook_kernel
def _keep_order(
    pool: Pool, slate: SlateState, n: int, fixed: int, filled: int, free: int, diversity: float
) -> bool:
    return filled - fixed == free


@dataclass(frozen=True)
class Objective:
    """A greedy method as hook kernels. Each step takes the best gain plus diversity × bonus.

    advance(pool, step, n, size): take note of the latest pick, set `slack`, and return a bound on
        all bonuses. At step 0 it sets the first bonuses, if those are not 0.
    refresh(pool, step, count): bring the bonus of the first `count` in the queue up to date.
        The loop only asks about candidates that could still win.
    improve(pool, slate, n, fixed, size, diversity): change the picks from `fixed` on, in place.
    sweep(pool, step, n): optionally, `refresh` for all n at once, where that is cheaper than asking
        who could win. It meets picks and candidates without a vector too, and gives them finite
        bonuses that the loop ignores.

    The rest is the width of `pool.scratch`: so many columns, and more for each of these things.
    """

    advance: Callable[[Pool, int, int, int], float]
    refresh: Callable[[Pool, int, int], None]
    improve: Callable[[Pool, SlateState, int, int, int, float], None] = _keep_picks
    sweep: Callable[[Pool, int, int], None] | None = None
    scratch: int = 0
    scratch_per_pick: int = 0
    scratch_per_candidate: float = 0.0
    scratch_per_dimension: float = 0.0


@cache
def compiled_hooks(objective: Objective, arranged: bool) -> Any:
    """Function pointers in a struct: passing the kernels themselves costs 15 µs apiece.

    The search for an order is a hook too, so that it is compiled only for rules that need it.
    """
    hooks: dict[str, Any] = {
        "advance": objective.advance,
        "refresh": objective.refresh,
        "sweep": objective.sweep or objective.refresh,  # A stand-in that is never called.
        "improve": objective.improve,
        "arrange": arrange_best if arranged else _keep_order,
    }
    for name, signature in _SIGNATURES.items():
        hooks[name].compile(signature)
        hooks[name] = types.CompileResultWAP(hooks[name].overloads[signature.args])
    return _bundle(**hooks)


class _Hooks(Struct):
    fields = tuple(_SIGNATURES)


@kernel
def _bundle(advance: Any, refresh: Any, sweep: Any, improve: Any, arrange: Any) -> Any:
    return _Hooks(advance=advance, refresh=refresh, sweep=sweep, improve=improve, arrange=arrange)
