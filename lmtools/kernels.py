"""The numba options, in one place, and the machine instructions that numba does not expose."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])

# Kernels allocate nothing, so they need no reference counts, which cost more than many loop bodies.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile a function from arrays to arrays on first use. It cannot allocate, and checks no bounds."""
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # Neither the install nor the home folder can hold the cache.
        return cast(F, numba.njit(**_OPTIONS)(function))


def inline(function: F) -> F:
    """A helper that kernels call, compiled into each of them."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """The address of `args[0][args[1]]`, for a contiguous array."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.gep(array.data, [context.cast(builder, args[1], signature.args[1], types.intp)])


@intrinsic
def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer, int32 = cgutils.voidptr_t, ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        address = builder.bitcast(_address(context, builder, signature, args), pointer)
        builder.call(function, [address, int32(0), int32(3), int32(1)])

    return types.void(array, index), generate


@intrinsic
def _load8(typing_context: Any, data: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, args), ir.IntType(64).as_pointer())
        return builder.load(address, align=1)

    return types.int64(data, index), generate


@intrinsic
def _store8(typing_context: Any, data: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), ir.IntType(64).as_pointer())
        builder.store(args[2], address, align=1)

    return types.void(data, index, types.int64), generate


@intrinsic
def _trailing_zeros(typing_context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


prefetch: Callable[[Any, Any], None] = _prefetch
"""Start loading `array[index]` into the cache. Any index is safe."""

load8: Callable[[Any, Any], int] = _load8
"""The eight bytes at `data[index]`, as a little-endian integer."""

store8: Callable[[Any, Any, Any], None] = _store8
"""Write an integer as the eight bytes at `data[index]`."""

trailing_zeros: Callable[[Any], int] = _trailing_zeros
"""The number of zero bits below the lowest set bit; 64 for zero."""
