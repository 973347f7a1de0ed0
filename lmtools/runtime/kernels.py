"""What kernels are written with: the numba options, array types, and instructions that numba lacks."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.types.misc import unliteral
from numba.extending import intrinsic
from numpy.typing import NDArray

from lmtools.runtime.kernel_cache import KernelCache, file_digest
from lmtools.runtime.parallel import ROWS_PER_RANGE, over_rows

S = TypeVar("S", bound=np.generic)
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

Bytes = NDArray[np.uint8]
Ids = NDArray[np.int32]
Rows = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]
Records = NDArray[Any]

# Casts for kernels. Indexing with an unsigned number skips numba's test for a negative one.
int64 = cast(Callable[[Any], int], np.int64)
uint32 = cast(Callable[[Any], int], np.uint32)
uint64 = cast(Callable[[Any], int], np.uint64)

AHEAD = 32
"""How many iterations before its use a value is prefetched."""

LANES = 128
"""How many searches advance in turn, so that their cache misses overlap."""

_INT64 = ir.IntType(64)
_INT64_POINTER = _INT64.as_pointer()

# Kernels allocate nothing, so they need no reference counts, which cost more than many loop bodies.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _compile(function: F, options: dict[str, Any]) -> F:
    file_digest(function.__code__.co_filename)
    dispatcher = numba.njit(**options)(function)
    dispatcher._cache = KernelCache(function, options)
    return cast(F, dispatcher)


def kernel(function: F) -> F:
    """Compile a function from arrays to arrays on first use. It cannot allocate, and checks no bounds."""
    return _compile(function, _OPTIONS)


def allocating_kernel(function: F) -> F:
    """A kernel for a call so short that allocating in Python, or releasing the GIL, would show."""
    return _compile(function, _OPTIONS | {"_nrt": True, "nogil": False})


def bound(compiled: Callable[..., R], fixed: Sequence[Any], examples: Sequence[Any] = ()) -> Callable[..., R]:
    """A kernel with its first arguments fixed, for calls so short that numba's check of their types would show.

    Nothing is checked, so the other arguments must have exactly the types and layouts of `examples`.
    """
    signature = tuple(numba.typeof(argument) for argument in (*fixed, *examples))
    return partial(cast(Any, compiled).compile(signature), *fixed)


def inline(function: F) -> F:
    """A helper that kernels call, compiled into each of them."""
    file_digest(function.__code__.co_filename)
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def c_function(function: Callable[..., int]) -> Any:
    """Compile a function of 64-bit integers for C code to call. The result has its `address`."""
    from numba.core.ccallback import CFunc

    file_digest(function.__code__.co_filename)
    options = {"error_model": "numpy", "_nrt": False}
    compiled: Any = CFunc(
        function, ((types.int64,) * function.__code__.co_argcount, types.int64), {}, options
    )
    compiled._cache = KernelCache(function, options)
    compiled.compile()
    return compiled


def _instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """A function for kernels. `definition` gets the argument types, and returns a signature and a code generator."""
    return cast(Callable[..., Any], intrinsic(definition))


def _address(context: Any, builder: Any, signature: Any, args: Any, pointer: Any = _INT64_POINTER) -> Any:
    """The address of `args[0][args[1]]`, for a contiguous array."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(array.data, [index]), pointer)


@_instruction
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the cache. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer, int32 = cgutils.voidptr_t, ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        address = _address(context, builder, signature, args, pointer)
        builder.call(function, [address, int32(0), int32(3), int32(1)])

    return types.void(array, index), generate


@_instruction
def load8(typing_context: Any, data: Any, index: Any) -> Any:
    """The eight bytes at `data[index]`, as a little-endian integer."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=1)

    return types.int64(data, index), generate


@_instruction
def store8(typing_context: Any, data: Any, index: Any, value: Any) -> Any:
    """Write an integer as the eight bytes at `data[index]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=1)

    return types.void(data, index, types.int64), generate


@_instruction
def copy32(typing_context: Any, data: Any, index: Any, out: Any, place: Any) -> Any:
    """Copy the 32 bytes at `data[index]` to `out[place]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        source = _address(context, builder, signature, args, cgutils.voidptr_t)
        target = _address(
            context, builder, signature.replace(args=signature.args[2:]), args[2:], cgutils.voidptr_t
        )
        cgutils.raw_memcpy(builder, target, source, _INT64(32), 1)

    return types.void(data, index, out, place), generate


@_instruction
def trailing_zeros(typing_context: Any, value: Any) -> Any:
    """The number of zero bits below the lowest set bit; 64 for zero."""
    return types.int64(types.int64), lambda _, builder, signature, args: builder.cttz(
        args[0], cgutils.false_bit
    )


@_instruction
def stack_lanes(typing_context: Any) -> Any:
    """Room for `LANES` integers, until the calling kernel returns."""
    signature = types.CPointer(types.int64)()  # type: ignore[attr-defined]
    return signature, lambda _, builder, signature, args: cgutils.alloca_once(builder, _INT64, size=LANES)


@_instruction
def integers_at(typing_context: Any, address: Any) -> Any:
    """The 64-bit integers in memory from an address on."""
    signature = types.CPointer(types.int64)(types.int64)  # type: ignore[attr-defined]
    return signature, lambda _, builder, signature, args: builder.inttoptr(args[0], _INT64_POINTER)


@_instruction
def address_of(typing_context: Any, pointer: Any) -> Any:
    """The inverse of `integers_at`."""
    return types.int64(pointer), lambda _, builder, signature, args: builder.ptrtoint(args[0], _INT64)


@_instruction
def choose(typing_context: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no`, with no branch. The compiler turns arithmetic tricks back into branches."""
    kind = typing_context.unify_types(unliteral(yes), unliteral(no))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return kind(types.boolean, kind, kind), generate


@inline
def prefetch_ahead(array: Any, indices: Any, i: int) -> None:
    """Prefetch what `array[indices[i]]` will be, `AHEAD` iterations from now."""
    prefetch(array, indices[uint64(min(i + AHEAD, len(indices) - 1))])


@kernel
def _gather(start: int, stop: int, values: Any, indices: Rows, out: Any) -> None:
    for i in range(start, stop):
        prefetch_ahead(values, indices, i)
        out[uint64(i)] = values[indices[uint64(i)]]


def gather(
    values: NDArray[S], indices: Rows, out: NDArray[S] | None = None, size: int = ROWS_PER_RANGE
) -> NDArray[S]:
    """`values[indices]`, on all cores, `size` indices at a time."""
    out = np.empty(len(indices), values.dtype) if out is None else out
    over_rows(_gather, range(len(indices)), values, indices, out, size=size)
    return out
