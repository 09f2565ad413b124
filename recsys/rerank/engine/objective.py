"""What a greedy method gives the shared loop, and what it sees of one user's candidates."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from recsys.base.arrays import Doubles, Floats, Indices, Offsets
from recsys.base.jit import Struct, hook_kernel, kernel

# Unsigned, because numba checks every signed index for wrapping around.
Slots = NDArray[np.uint32]


class Pool(NamedTuple):
    """One user's candidates as a rule sees them, numbered by falling gain.

    A rule never meets a candidate without a vector: `step` counts the picks that have one.
    """

    vectors: Floats  # The whole catalogue's.
    rows: Slots  # Each candidate's row in `vectors`.
    picked: Slots  # The candidates picked so far.
    asked: Slots  # The candidates whose bonus is wanted now, and room for three more.
    bonus: Floats  # The diversity that each candidate adds; at first 0, or NaN if no vector.
    fresh: Slots  # The step at which each bonus was last right.
    slack: Floats  # By step: how far a bonus from that step may have risen since; starts at 0.
    settings: Floats  # The method's numbers for this user.
    steps: Floats  # Scratch, (k + 1, dimensions).
    notes: Floats  # Scratch, (candidates + 1, the width that the method asked for).


class SlateState(NamedTuple):
    """The loop's own view of the same candidates, which a polish may rearrange."""

    items: Indices
    source: Offsets  # The entry that each candidate came from.
    gain: Doubles
    extra: Doubles  # Novelty and exposure terms, which do not depend on the position.
    offer: Doubles  # `extra` while the rule may be asked about the candidate, else -inf.
    state: NDArray[np.uint8]  # OPEN, TAKEN or CAPPED.
    blind: NDArray[np.bool_]  # Whether the candidate has no vector.
    slate: Slots  # The pinned picks, then the free ones.
    weight: Doubles  # What a unit of gain is worth to each pick.
    ledger: Doubles  # Scratch for a polish, (k, 8).
    group_offsets: Offsets  # Each item's capped groups; empty without caps.
    groups: Indices
    room: Indices  # How many more items each group may take.


OPEN, TAKEN, CAPPED = 0, 1, 2

_f4, _f8, _u4, _i4, _i8 = (
    number[::1] for number in (types.f4, types.f8, types.u4, types.i4, types.i8)
)
_matrix = types.f4[:, ::1]
_POOL = types.NamedTuple([_matrix, _u4, _u4, _u4, _f4, _u4, _f4, _f4, _matrix, _matrix], Pool)
_BOARD = types.NamedTuple(
    [
        _i4,
        _i8,
        _f8,
        _f8,
        _f8,
        types.u1[::1],
        types.b1[::1],
        _u4,
        _f8,
        types.f8[:, ::1],
        _i8,
        _i4,
        _i4,
    ],
    SlateState,
)
_SIGNATURES = {
    "advance": types.f8(_POOL, types.i8, types.i8, types.i8),
    "refresh": types.void(_POOL, types.i8, types.i8),
    "sweep": types.void(_POOL, types.i8, types.i8),
    "polish": types.void(_POOL, _BOARD, types.i8, types.i8, types.i8, types.f8),
}


@hook_kernel
def _leave(pool: Pool, board: SlateState, n: int, pinned: int, size: int, diversity: float) -> None:
    pass


@dataclass(frozen=True)
class Objective:
    """A greedy method as hook kernels. Each step takes the best gain plus diversity × bonus.

    advance(pool, step, n, size): take note of the latest pick, set `slack`, and return a bound on
        all bonuses. At step 0 it sets the first bonuses, if those are not 0.
    refresh(pool, step, count): bring the bonus of the first `count` asked candidates up to date.
        The loop only asks about candidates that could still win.
    polish(pool, board, n, pinned, size, diversity): improve the finished slate in place.
    sweep(pool, step, n): optionally, `refresh` for all n at once, where that is cheaper than asking
        who could win. It meets picks and candidates without a vector too, and gives them finite
        bonuses that the loop ignores.
    """

    advance: Callable[[Pool, int, int, int], float]
    refresh: Callable[[Pool, int, int], None]
    polish: Callable[[Pool, SlateState, int, int, int, float], None] = _leave
    sweep: Callable[[Pool, int, int], None] | None = None

    @cached_property
    def compiled(self) -> Any:
        """Function pointers in a struct: passing the kernels themselves costs 15 µs apiece."""
        pointers = []
        for name, signature in _SIGNATURES.items():
            hook: Any = getattr(self, name) or self.refresh  # A stand-in that is never called.
            hook.compile(signature)
            pointers.append(types.CompileResultWAP(hook.overloads[signature.args]))
        return _bundle(*pointers)


class _Hooks(Struct):
    fields = tuple(_SIGNATURES)


@kernel
def _bundle(advance: Any, refresh: Any, sweep: Any, polish: Any) -> Any:
    return _Hooks(advance, refresh, sweep, polish)
