"""`WIDTH` floats as one value, for kernels. Sums in an array go to memory; these stay in registers.

LLVM cuts the value into whatever vectors the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WIDTH = 64
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGER, _FUSED = ir.IntType(32), ("contract",)
_CACHE_LINE = 64
_READ_SOON = (0, 2, 1)  # To read; into the second-level cache; data, not code.


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, values[0])
    first = cgutils.get_item_pointer(context, builder, signature.args[0], matrix, values[1:3])
    return builder.bitcast(first, _VECTOR.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + WIDTH]`, which must all be there."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), typ=_VECTOR, align=4)

    return _LANES(matrix, types.intp, types.intp), build


@intrinsic  # type: ignore[untyped-decorator]
def store(typing: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, signature, values), align=4)

    return types.void(matrix, types.intp, types.intp, _LANES), build


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """A hint that these lanes will be needed soon. They need not exist."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, _INTEGER, _INTEGER, _INTEGER])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        first = builder.bitcast(_address(context, builder, signature, values), pointer)
        for line in range(0, 4 * WIDTH, _CACHE_LINE):
            builder.call(hint, [builder.gep(first, [_INTEGER(line)]), *map(_INTEGER, _READ_SOON)])

    return types.void(matrix, types.intp, types.intp), build


@intrinsic  # type: ignore[untyped-decorator]
def spread(typing: Any, number: Any) -> Any:
    """The number in every lane."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), values[0], _INTEGER(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INTEGER, WIDTH)(None))

    return _LANES(types.float32), build


@intrinsic  # type: ignore[untyped-decorator]
def add_product(typing: Any, total: Any, left: Any, right: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fadd(values[0], builder.fmul(*values[1:], flags=_FUSED), flags=_FUSED)

    return _LANES(_LANES, _LANES, _LANES), build
