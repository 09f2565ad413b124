"""A kernel's working arrays, cut from one allocation and shared through one pointer.

Thirty calls of `np.empty` would be a fifth of one request's time, and each kind of them compiles.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from recsys.base.arrays import Offsets
from recsys.base.kernels.jit import kernel

_CACHE_LINE = 64


@kernel
def new_arena(size: int) -> Offsets:
    """Room for so many bytes. `[0]` is the address of the next array, and `[1]` of the first.

    So cutting arrays from an arena with no room, and not using them, measures them.
    """
    arena = np.empty(size // 8 + _CACHE_LINE // 4, np.int64)
    arena[0] = arena[1] = (np.int64(arena.ctypes.data) + 16 + _CACHE_LINE) & -_CACHE_LINE
    return arena


@intrinsic  # type: ignore[untyped-decorator]
def cut(typing: Any, arena: Any, shape: Any, dtype: Any) -> Any:
    """An uninitialised array that starts on a cache line. It lives as long as the arena does."""
    sizes = tuple(shape) if isinstance(shape, types.BaseTuple) else (shape,)
    kind = types.Array(dtype.dtype, len(sizes), "C")

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        lengths = cgutils.unpack_tuple(builder, given[1]) if len(sizes) > 1 else [given[1]]
        lengths = [
            context.cast(builder, *one, types.intp) for one in zip(lengths, sizes, strict=True)
        ]
        strides = [cgutils.intp_t(np.dtype(kind.dtype.name).itemsize)]
        for length in reversed(lengths):
            strides.insert(0, builder.mul(strides[0], length))
        cursor = context.make_array(arena)(context, builder, given[0]).data
        start = builder.load(cursor)
        stop = builder.add(builder.add(start, strides[0]), start.type(_CACHE_LINE - 1))
        builder.store(builder.and_(stop, start.type(-_CACHE_LINE)), cursor)
        array = context.make_array(kind)(context, builder)
        data = builder.inttoptr(start, array.data.type)
        context.populate_array(
            array, data=data, shape=lengths, strides=strides[1:], itemsize=strides[-1], meminfo=None
        )
        return array._getvalue()

    return kind(arena, shape, dtype), generate


@intrinsic  # type: ignore[untyped-decorator]
def pointer_to(typing: Any, value: Any) -> Any:
    """For callees, which find the value at `[0]`. It holds until the calling kernel returns."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return cgutils.alloca_once_value(builder, given[0])

    return types.CPointer(value)(value), generate
