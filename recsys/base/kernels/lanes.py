"""What numba has no words for: 64 floats that stay in registers, and a hint to fetch a row.

A loop over a short row spends most of its time starting and stopping. Nothing here checks bounds:
a matrix must be contiguous, of 4-byte numbers, and for lanes a whole number of them wide.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, register_model

from recsys.base.arrays import Indices
from recsys.base.kernels.jit import inner_kernel

LANES = 64
_ENTRIES_AHEAD = 16
_INT = ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INT, LANES)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _operation(result: Any) -> Callable[[Any], Any]:
    """From a function of an LLVM builder and values, to one that kernels call with those values."""

    def define(build: Any) -> Any:
        def typed(_: Any, *kinds: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
                values = [builder.extract_value(given[0], at) for at in range(len(kinds))]
                for at, kind in enumerate(kinds):
                    if isinstance(kind, types.Array):
                        values[at] = context.make_array(kind)(context, builder, values[at]).data
                return build(builder, *values)

            return result(types.StarArgTuple.from_types(kinds)), generate

        return intrinsic(typed)

    return define


def call_llvm(builder: Any, name: str, result: Any, *values: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(get_or_insert_function(builder.module, kind, name), values, **flags)


def _place(builder: Any, matrix: Any, at: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(matrix, [at]), kind.as_pointer())


@_operation(_LANES)
def load(builder: Any, matrix: Any, at: Any) -> Any:
    """From `matrix.flat[at]` on."""
    return builder.load(_place(builder, matrix, at, _FLOATS), align=4, typ=_FLOATS)


@_operation(types.void)
def store(builder: Any, matrix: Any, at: Any, lanes: Any) -> None:
    builder.store(lanes, _place(builder, matrix, at, _FLOATS), align=4)


@_operation(_LANES)
def spread(builder: Any, number: Any) -> Any:
    """One float32 or float64 in every lane."""
    first = builder.insert_element(_FLOATS(None), builder.fptrunc(number, ir.FloatType()), _INT(0))
    return builder.shuffle_vector(first, first, _INTS(None))


@_operation(_LANES)
def times_plus(builder: Any, left: Any, right: Any, more: Any) -> Any:
    return call_llvm(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS, left, right, more)


@_operation(types.void)
def prefetch(builder: Any, matrix: Any, at: Any) -> None:
    """A lane's width from `matrix.flat[at]` on. It is only a hint, so any `at` will do."""
    for line in range(0, LANES, 16):
        place = _place(builder, matrix, builder.add(at, at.type(line)), ir.IntType(8))
        # For reading, into every cache, as data.
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), place, _INT(0), _INT(3), _INT(1))


@inner_kernel
def coming(items: Indices, entry: Any) -> Any:
    """The item whose row to `prefetch` while this entry is worked on."""
    return np.uint32(items[np.uint64(min(entry + _ENTRIES_AHEAD, len(items) - 1))])
