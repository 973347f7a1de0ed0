"""Instructions that numba lacks. Each takes its argument types, and returns a signature and a code generator."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.registry import cpu_target
from numba.core.types.misc import unliteral
from numba.extending import intrinsic

from lmtools.runtime.kernels import LANES

_INT64 = ir.IntType(64)
_INT64_POINTER = _INT64.as_pointer()


def numba_type(name: str) -> Any:
    """numba's type for one of the functions below."""
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(globals()[name])


def _address(context: Any, builder: Any, signature: Any, args: Any, pointer: Any = _INT64_POINTER) -> Any:
    """The address of `args[0][args[1]]`, for a contiguous array."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(array.data, [index]), pointer)


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the cache. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer, int32 = cgutils.voidptr_t, ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        address = _address(context, builder, signature, args, pointer)
        builder.call(function, [address, int32(0), int32(3), int32(1)])

    return types.void(array, index), generate


@intrinsic
def load8(typing_context: Any, data: Any, index: Any) -> Any:
    """The eight bytes at `data[index]`, as a little-endian integer."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=1)

    return types.int64(data, index), generate


@intrinsic
def store8(typing_context: Any, data: Any, index: Any, value: Any) -> Any:
    """Write an integer as the eight bytes at `data[index]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=1)

    return types.void(data, index, types.int64), generate


@intrinsic
def copy32(typing_context: Any, data: Any, index: Any, out: Any, place: Any) -> Any:
    """Copy the 32 bytes at `data[index]` to `out[place]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        source = _address(context, builder, signature, args, cgutils.voidptr_t)
        target = _address(
            context, builder, signature.replace(args=signature.args[2:]), args[2:], cgutils.voidptr_t
        )
        cgutils.raw_memcpy(builder, target, source, _INT64(32), 1)

    return types.void(data, index, out, place), generate


@intrinsic
def trailing_zeros(typing_context: Any, value: Any) -> Any:
    """The number of zero bits below the lowest set bit; 64 for zero."""
    return types.int64(types.int64), lambda _, builder, signature, args: builder.cttz(
        args[0], cgutils.false_bit
    )


@intrinsic
def stack_lanes(typing_context: Any) -> Any:
    """Room for `LANES` integers, until the calling kernel returns."""
    signature = types.CPointer(types.int64)()  # type: ignore[attr-defined]
    return signature, lambda _, builder, signature, args: cgutils.alloca_once(builder, _INT64, size=LANES)


@intrinsic
def integers_at(typing_context: Any, address: Any) -> Any:
    """The 64-bit integers in memory from an address on."""
    signature = types.CPointer(types.int64)(types.int64)  # type: ignore[attr-defined]
    return signature, lambda _, builder, signature, args: builder.inttoptr(args[0], _INT64_POINTER)


@intrinsic
def address_of(typing_context: Any, pointer: Any) -> Any:
    """The inverse of `integers_at`."""
    return types.int64(pointer), lambda _, builder, signature, args: builder.ptrtoint(args[0], _INT64)


@intrinsic
def choose(typing_context: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no`, with no branch. The compiler turns arithmetic tricks back into branches."""
    kind = typing_context.unify_types(unliteral(yes), unliteral(no))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return kind(types.boolean, kind, kind), generate
