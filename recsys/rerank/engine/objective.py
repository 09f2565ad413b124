"""What a greedy method gives the shared loop, and how the loop is given it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, get_type_hints

from numba import types

from recsys.base.arrays import Doubles, Floats, Indices, Mask, Offsets
from recsys.base.kernels.ahead import wait_for_compiling
from recsys.base.kernels.jit import Struct, kernel
from recsys.rerank.engine import limits, screening, state
from recsys.rerank.engine.exact import arrange_best
from recsys.rerank.engine.state import Hooks, Pool, PoolPointer, Scratch, SlateState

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
    state.ByteMatrix: types.u1[:, ::1],
    state.SignedByteMatrix: types.i1[:, ::1],
}


def _typed(kind: Any) -> Any:
    """numba's type for an annotation, or for a named tuple of them."""
    if kind in _TYPES:
        return _TYPES[kind]
    fields = get_type_hints(kind, include_extras=True).values()
    return types.NamedTuple([_typed(field) for field in fields], kind)


_POOL, _SLATE = types.CPointer(_typed(Pool)), types.CPointer(_typed(SlateState))
_INT, _FLOAT = types.i8, types.f8
_NOTE = types.void(_POOL, _INT, _INT, _INT)
_EXCHANGE = types.b1(_SLATE, _INT, _INT, types.b1)
_SIGNATURES = {
    "advance": _FLOAT(_POOL, _INT, _INT, _INT),
    "refresh": _INT(_POOL, _INT, _INT),
    "sweep": types.void(_POOL, _INT, _INT),
    "improve": types.void(
        _POOL, _SLATE, _INT, _INT, _INT, _FLOAT, *map(types.FunctionType, (_NOTE, _EXCHANGE))
    ),
    "estimate": _FLOAT(_POOL, _INT, _INT),
    "note": _NOTE,
    "shortlist": _INT(_POOL, _SLATE, _INT, _FLOAT, _FLOAT, _FLOAT),
    "open_slate": types.void(_SLATE, _INT),
    "count_in": types.void(_SLATE, _INT, _INT),
    "count_out": types.void(_SLATE, _INT, _INT),
    "exchange": _EXCHANGE,
    "keep_room": _INT(_SLATE, _INT, _INT, _INT),
    "arrange": types.b1(_POOL, _SLATE, _INT, _INT, _INT, _INT, _FLOAT),
}


@dataclass(frozen=True)
class Objective:
    """A greedy method as hook kernels. Each step takes the best gain plus diversity × bonus.

    advance(pool, step, n, size): take note of the latest pick, set `slack`, and return a bound on
        all bonuses. At step 0 it sets the first bonuses, if those are not 0.
    refresh(pool, step, count): bring the bonus of the first `count` in the queue up to date, and
        return its work in dot products. The loop only asks about those who could still win.

    And optionally:

    improve(pool, slate, n, fixed, size, diversity, note, exchange): change the picks from `fixed`
        on, and tell those two hooks.
    sweep(pool, step, n): `refresh` for all n at once, where that is cheaper than asking who could
        win. It meets picks and candidates without a vector too, and gives them finite bonuses that
        the loop ignores.
    estimate(pool, step, n): set every `pool.estimate` from `pool.coarse`, and return how far off
        one may be.
    """

    advance: Callable[[PoolPointer, int, int, int], float]
    refresh: Callable[[PoolPointer, int, int], int]
    improve: Callable[..., None] | None = None
    sweep: Callable[[PoolPointer, int, int], None] | None = None
    estimate: Callable[[PoolPointer, int, int], float] | None = None
    scratch: Scratch = Scratch()  # noqa: RUF009


@cache
def compiled_hooks(objective: Objective, limited: bool, arranged: bool, screened: bool) -> Any:
    """Function pointers in a struct: passing the kernels themselves costs 15 µs apiece.

    The loop is compiled once for all, and of the hooks only those that are used.
    """
    wait_for_compiling()
    used: dict[str, Any] = {
        name: getattr(objective, name) for name in ("advance", "refresh", "sweep", "improve")
    }
    if screened := screened and objective.estimate is not None:
        used |= {"estimate": objective.estimate}
        used |= {"note": screening.note, "shortlist": screening.shortlist}
    if limited:
        used |= {"open_slate": limits.open_slate, "exchange": limits.exchange}
        used |= {"count_in": limits.count_in, "count_out": limits.count_out}
    if arranged:
        used |= {"keep_room": limits.keep_room, "arrange": arrange_best}
    hooks = Hooks(
        **{name: _pointer(used.get(name), signature) for name, signature in _SIGNATURES.items()},
        sweeps=objective.sweep is not None,
        improves=objective.improve is not None,
        screened=screened,
        limited=limited,
        arranged=arranged,
    )
    return _bundle(hooks)


def _pointer(hook: Any, signature: Any) -> Any:
    if hook is None:
        return _Unused(signature)
    hook.compile(signature)
    return types.CompileResultWAP(hook.overloads[signature.args])


class _Unused(types.WrapperAddressProtocol):  # type: ignore[misc]
    """It has a hook's type, and is never called."""

    def __init__(self, signature: Any) -> None:
        self._signature = signature

    def __wrapper_address__(self) -> int:
        return 1

    def signature(self) -> Any:
        return self._signature


class _Bundle(Struct):
    fields = ("hooks",)


@kernel
def _bundle(hooks: Hooks) -> Any:
    return _Bundle(hooks=hooks)
