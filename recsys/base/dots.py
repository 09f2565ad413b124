"""Dot products of float32 rows, as numba intrinsics.

LLVM vectorises a plain loop for long arrays. On rows of 50 or 64 numbers most of its time then goes
to the leftover columns and to summing each row's lanes alone. Here the leftovers are one masked
load, and all the rows' lanes are summed together. The vectors are LLVM's own, so any CPU runs them.
"""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from recsys.base.lanes import call_llvm

_LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), _LANES)
_ZEROS = _VECTOR(None)
_INT = ir.IntType(32)


@intrinsic  # type: ignore[untyped-decorator]
def dots(typing: Any, left: Any, rows: Any, right: Any, others: Any) -> Any:
    """`(left[rows] @ right[others].T).ravel()` as a tuple, for tuples of 1, 2, 4 or 8 rows."""
    if any(matrix.dtype != types.float32 or matrix.layout != "C" for matrix in (left, right)):
        return None
    products = types.UniTuple(types.float32, len(rows) * len(others))
    return products(left, rows, right, others), _emit_dots


def _emit_dots(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    ours, width = _row_starts(context, builder, signature.args[:2], arguments[:2])
    theirs, _ = _row_starts(context, builder, signature.args[2:], arguments[2:])
    totals = [cgutils.alloca_once_value(builder, _ZEROS) for _ in signature.return_type]
    fused = partial(call_llvm, builder, "llvm.fmuladd.v16f32", _VECTOR)

    def add_products(column: Any, load: Any) -> None:
        left, right = (
            [
                load(builder.bitcast(builder.gep(row, [column]), _VECTOR.as_pointer()))
                for row in side
            ]
            for side in (ours, theirs)
        )
        for total, pair in zip(totals, ((x, y) for x in left for y in right), strict=True):
            builder.store(fused(*pair, builder.load(total)), total)

    whole = builder.and_(width, width.type(-_LANES))
    with cgutils.for_range_slice(builder, width.type(0), whole, width.type(_LANES)) as (column, _):
        add_products(column, partial(builder.load, align=4))
    with builder.if_then(builder.icmp_signed("<", whole, width)):
        bits = builder.sub(builder.shl(width.type(1), builder.sub(width, whole)), width.type(1))
        mask = builder.trunc(bits, ir.IntType(_LANES))
        mask = builder.bitcast(mask, ir.VectorType(ir.IntType(1), _LANES))
        masked = partial(call_llvm, builder, "llvm.masked.load.v16f32.p0", _VECTOR)
        add_products(whole, lambda address: masked(address, _INT(4), mask, _ZEROS))
    sums = _sum_lanes(builder, [builder.load(total) for total in totals])
    return context.make_tuple(builder, signature.return_type, sums)


def _row_starts(context: Any, builder: Any, kinds: Any, values: Any) -> tuple[list[Any], Any]:
    """The address of each of a matrix's rows, and the matrix's width."""
    matrix = context.make_array(kinds[0])(context, builder, values[0])
    width = builder.extract_value(matrix.shape, 1)
    rows = zip(cgutils.unpack_tuple(builder, values[1]), kinds[1], strict=True)
    indices = (context.cast(builder, row, kind, types.intp) for row, kind in rows)
    return [builder.gep(matrix.data, [builder.mul(index, width)]) for index in indices], width


def _sum_lanes(builder: Any, vectors: list[Any]) -> list[Any]:
    """Each round halves the lanes that a sum is spread over, and packs two vectors into one."""
    count, spread = len(vectors), _LANES
    while spread > 1:
        spread //= 2
        size = vectors[0].type.count * min(2, len(vectors))
        halves = [[lane for lane in range(size) if lane // spread % 2 == odd] for odd in (0, 1)]
        picks = [ir.VectorType(_INT, len(half))(half) for half in halves]
        vectors = [
            builder.fadd(*(builder.shuffle_vector(first, second, pick) for pick in picks))
            for first, second in zip(vectors[::2], vectors[1::2] or vectors, strict=True)
        ]
    return [builder.extract_element(vectors[0], _INT(at)) for at in range(count)]
