"""Let a kernel ask for memory before it needs it."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

# The bytes that a processor fetches at once.
_CACHE_LINE = 64


def prefetch(array: np.ndarray) -> None:
    """In a kernel, start to bring a contiguous array into the processor's cache. It changes no result."""


@overload(prefetch, inline="always")
def _compiled_prefetch(array: Any) -> Any:
    def every_line(array: Any) -> None:
        for offset in range(0, array.size * array.itemsize + _CACHE_LINE - 1, _CACHE_LINE):
            _prefetch_line(array, offset)

    return every_line


@intrinsic
def _prefetch_line(_: Any, array: Any, offset: Any) -> Any:
    """Ask for the line at `offset` bytes into the array. It is a hint, so an address past the end is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address, flag = cgutils.pointer_add(builder, start, arguments[1], cgutils.voidptr_t), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        # For reading, to be kept in every level of the cache, and as data.
        builder.call(hint, [address, flag(0), flag(3), flag(1)])

    return types.void(array, types.int64), generate
