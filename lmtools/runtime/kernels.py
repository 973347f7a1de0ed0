"""What kernels are written with: decorators, array types, and instructions that numba lacks."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from lmtools.runtime.dispatch import Instruction, Kernel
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

# Kernels allocate nothing, so they need no reference counts, which cost more than many loop bodies.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile a function from arrays to arrays on first use. It cannot allocate, and checks no bounds."""
    return cast(F, Kernel(function, _OPTIONS))


def brief_kernel(function: F) -> F:
    """A kernel for a call so short that releasing the GIL would show."""
    return cast(F, Kernel(function, _OPTIONS | {"nogil": False}))


def bound(compiled: Callable[..., R], fixed: Sequence[Any], examples: Sequence[Any] = ()) -> Callable[..., R]:
    """A kernel with its first arguments fixed, for calls so short that the check of their types would show.

    Nothing is checked, so the other arguments must have exactly the types and layouts of `examples`.
    """
    return partial(cast(Kernel, compiled).entry_for((*fixed, *examples)), *fixed)


def inline(function: F) -> F:
    """A helper that kernels call, compiled into each of them."""
    return cast(F, Kernel(function, _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}))


# `instructions.py` defines and describes these.
prefetch = Instruction("prefetch")
load8 = Instruction("load8")
store8 = Instruction("store8")
copy32 = Instruction("copy32")
trailing_zeros = Instruction("trailing_zeros")
stack_lanes = Instruction("stack_lanes")
integers_at = Instruction("integers_at")
address_of = Instruction("address_of")
choose = Instruction("choose")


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
