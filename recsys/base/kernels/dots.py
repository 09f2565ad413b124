"""Dot products of rows, as numba intrinsics.

LLVM vectorises a plain loop for long arrays. On rows of 50 or 64 numbers most of its time then goes
to the leftover columns and to summing each row's lanes alone. Here the leftovers are one masked
load, and all the rows' lanes are summed together. Any CPU runs them.
"""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from recsys.base.kernels.lanes import call_llvm

BYTE_LANES = 32
_INT, _SHORT, _BYTE = ir.IntType(32), ir.IntType(16), ir.IntType(8)


@intrinsic  # type: ignore[untyped-decorator]
def dots(typing: Any, left: Any, rows: Any, right: Any, others: Any) -> Any:
    """`(left[rows] @ right[others].T).ravel()` as a tuple, for tuples of 1, 2, 4 or 8 rows."""
    if any(matrix.dtype != types.float32 or matrix.layout != "C" for matrix in (left, right)):
        return None
    products = types.UniTuple(types.float32, len(rows) * len(others))
    return products(left, rows, right, others), _emit_dots


@intrinsic  # type: ignore[untyped-decorator]
def byte_dots(typing: Any, left: Any, rows: Any, right: Any, others: Any) -> Any:
    """The same for uint8 against int8 within ±63, on rows that are whole `BYTE_LANES` wide."""
    if (left.dtype, right.dtype, left.layout, right.layout) != (types.u1, types.i1, "C", "C"):
        return None
    products = types.UniTuple(types.int32, len(rows) * len(others))
    return products(left, rows, right, others), _emit_dots


def _emit_dots(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    ours, width = _row_starts(context, builder, signature.args[:2], arguments[:2])
    theirs, _ = _row_starts(context, builder, signature.args[2:], arguments[2:])
    features, floats = context.codegen().magic_tuple()[2], signature.args[0].dtype == types.float32
    if floats:
        lanes = 16
        vector = sums = ir.VectorType(ir.FloatType(), lanes)
        fused = partial(call_llvm, builder, f"llvm.fmuladd.v{lanes}f32", vector)
    else:
        lanes, vector, sums = BYTE_LANES, ir.VectorType(_BYTE, BYTE_LANES), ir.VectorType(_INT, 8)
        fused = partial(_add_byte_products, builder, "+avx2" in features)
    totals = [cgutils.alloca_once_value(builder, sums(None)) for _ in signature.return_type]

    def add_products(column: Any, load: Any) -> None:
        left, right = (
            [load(builder.bitcast(builder.gep(row, [column]), vector.as_pointer())) for row in side]
            for side in (ours, theirs)
        )
        for total, pair in zip(totals, ((x, y) for x in left for y in right), strict=True):
            builder.store(fused(*pair, builder.load(total)), total)

    whole = builder.and_(width, width.type(-lanes))
    with cgutils.for_range_slice(builder, width.type(0), whole, width.type(lanes)) as (column, _):
        add_products(column, partial(builder.load, align=4))
    if floats:
        with builder.if_then(builder.icmp_signed("<", whole, width)):
            bits = builder.sub(builder.shl(width.type(1), builder.sub(width, whole)), width.type(1))
            mask = builder.trunc(bits, ir.IntType(lanes))
            mask = builder.bitcast(mask, ir.VectorType(ir.IntType(1), lanes))
            masked = partial(call_llvm, builder, f"llvm.masked.load.v{lanes}f32.p0", vector)
            add_products(whole, lambda address: masked(address, _INT(4), mask, vector(None)))
    add = builder.fadd if floats else builder.add
    found = _sum_lanes(builder, add, [builder.load(total) for total in totals])
    return context.make_tuple(builder, signature.return_type, found)


def _add_byte_products(builder: Any, avx2: bool, left: Any, right: Any, total: Any) -> Any:
    """Four products go to each lane. AVX2 has two instructions for it, which LLVM does not find."""
    if avx2:
        shorts = ir.VectorType(_SHORT, 16)
        pairs = call_llvm(builder, "llvm.x86.avx2.pmadd.ub.sw", shorts, left, right)
        fours = call_llvm(builder, "llvm.x86.avx2.pmadd.wd", total.type, pairs, shorts([1] * 16))
        return builder.add(total, fours)
    shorts = ir.VectorType(_SHORT, BYTE_LANES)
    products = builder.mul(builder.zext(left, shorts), builder.sext(right, shorts))
    for start in range(0, BYTE_LANES, 8):
        part = builder.shuffle_vector(products, products, total.type([*range(start, start + 8)]))
        total = builder.add(total, builder.sext(part, total.type))
    return total


def _row_starts(context: Any, builder: Any, kinds: Any, values: Any) -> tuple[list[Any], Any]:
    """The address of each of a matrix's rows, and the matrix's width."""
    matrix = context.make_array(kinds[0])(context, builder, values[0])
    width = builder.extract_value(matrix.shape, 1)
    rows = zip(cgutils.unpack_tuple(builder, values[1]), kinds[1], strict=True)
    indices = (context.cast(builder, row, kind, types.intp) for row, kind in rows)
    return [builder.gep(matrix.data, [builder.mul(index, width)]) for index in indices], width


def _sum_lanes(builder: Any, add: Any, vectors: list[Any]) -> list[Any]:
    """Each round halves the lanes that a sum is spread over, and packs two vectors into one."""
    count, spread = len(vectors), vectors[0].type.count
    while spread > 1:
        spread //= 2
        size = vectors[0].type.count * min(2, len(vectors))
        halves = [[lane for lane in range(size) if lane // spread % 2 == odd] for odd in (0, 1)]
        picks = [ir.VectorType(_INT, len(half))(half) for half in halves]
        vectors = [
            add(*(builder.shuffle_vector(first, second, pick) for pick in picks))
            for first, second in zip(vectors[::2], vectors[1::2] or vectors, strict=True)
        ]
    return [builder.extract_element(vectors[0], _INT(at)) for at in range(count)]
