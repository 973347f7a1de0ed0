"""An allocator for numpy that puts large arrays in temporary files once a budget of memory is used up.

numpy lets a context choose where its arrays get their memory (NEP 49), so this reaches every array of a job,
temporary ones too. numpy calls an allocator from C, even while an exception is in flight, so it is compiled.
A file's space is freed when its array is, or when the process ends.
"""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from numba.core import types

from lmtools.errors import LmtoolsError
from lmtools.runtime.kernel_cache import c_function
from lmtools.runtime.kernels import inline, integers_at
from lmtools.runtime.mapped_files import PLACE_BYTES, map_file, memmove, place_of, system_function, unmap_file

_LINUX = sys.platform == "linux"
_HEADER = 64
"""Each block starts with this many bytes, whose first integer is kept for `map_file`. These two follow it."""
_SIZE, _IN_FILE = 1, 2
_SMALLEST_FILE = 1 << 16
_HUGE_PAGE_ARRAY = 4 << 20
_LONG_LIVED_ARRAY = 16 << 20
"""Arrays below this size mostly serve one piece of work, and would be slow in files. They have a wider limit."""
_MADV_HUGEPAGE = 14

# The state of one allocator is an array of integers, with these entries and then the place of its files.
_USED, _LIMIT, _WIDER_LIMIT, _DISK_FAILED, _PLACE = range(5)

_malloc, _calloc = system_function("malloc", types.int64, 1), system_function("calloc", types.int64, 2)
_free, _madvise = system_function("free", types.void, 1), system_function("madvise", types.int32, 3)


@inline
def _allocate(state: int, size: int, zeroed: bool) -> int:
    budget, block = integers_at(state), 0
    size += _HEADER
    if (
        size < _SMALLEST_FILE
        or budget[_USED] + size <= budget[_LIMIT if size >= _LONG_LIVED_ARRAY else _WIDER_LIMIT]
    ):
        block = _calloc(size, 1) if zeroed else _malloc(size)
    in_file = block == 0
    if in_file:
        block = map_file(state + 8 * _PLACE, size)
        if block == 0:
            budget[_DISK_FAILED] = 1
            return 0
    else:
        budget[_USED] += size
        if _LINUX and size >= _HUGE_PAGE_ARRAY:  # numpy's own allocator asks for huge pages too.
            _madvise(block & -4096, size, _MADV_HUGEPAGE)
    integers_at(block)[_SIZE], integers_at(block)[_IN_FILE] = size, in_file
    return block + _HEADER


@inline
def _release(state: int, array: int) -> None:
    if array:
        header = integers_at(array - _HEADER)
        if header[_IN_FILE]:
            unmap_file(array - _HEADER, header[_SIZE])
        else:
            integers_at(state)[_USED] -= header[_SIZE]
            _free(array - _HEADER)


def _on_malloc(state: int, size: int) -> int:
    return _allocate(state, size, False)


def _on_calloc(state: int, count: int, item_size: int) -> int:
    return _allocate(state, count * item_size, True)


def _on_realloc(state: int, array: int, size: int) -> int:
    moved = _allocate(state, size, False)
    if moved and array:
        memmove(moved, array, min(size, integers_at(array - _HEADER)[_SIZE] - _HEADER))
        _release(state, array)
    return moved


def _on_free(state: int, array: int, size: int) -> int:
    _release(state, array)
    return 0


class _Handler(ctypes.Structure):
    """numpy's `PyDataMem_Handler`, and after it the allocator's state."""

    _fields_ = (
        ("name", ctypes.c_char * 127),
        ("version", ctypes.c_uint8),
        ("context", ctypes.c_void_p),
        ("functions", ctypes.c_void_p * 4),
        ("state", ctypes.c_int64 * _PLACE),
        ("place", ctypes.c_uint8 * PLACE_BYTES),
        ("capsule_name", ctypes.c_char * 16),
    )


def _python_api(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


@cache
def _functions() -> list[Any]:
    return [c_function(function) for function in (_on_malloc, _on_calloc, _on_realloc, _on_free)]


def _set_handler(capsule: object) -> object:
    """Call numpy's `PyDataMem_SetHandler`, which is entry 304 of its C API. It returns the previous handler."""
    get_pointer = _python_api(
        "PyCapsule_GetPointer", ctypes.POINTER(ctypes.c_void_p), ctypes.py_object, ctypes.c_char_p
    )
    table = get_pointer(np._core.multiarray._ARRAY_API, None)  # type: ignore[attr-defined]
    return ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)(table[304])(capsule)


@contextmanager
def arrays_in_files(limit: int, wider_limit: int, folder: str) -> Iterator[None]:
    """Inside the block, the arrays that would take more than `limit` bytes of memory in all go to `folder`."""
    if (place := place_of(folder)) is None:
        raise LmtoolsError(f"{folder}: the name is too long; give --temp-dir a shorter one")
    handler = _Handler(b"lmtools", 1, None, tuple(function.address for function in _functions()))
    handler.state, handler.place, handler.capsule_name = (0, limit, wider_limit), (*place,), b"mem_handler"
    start = ctypes.addressof(handler)
    handler.context = start + _Handler.state.offset
    # Arrays outlive the block, and call the handler when they are freed. So it and its code are kept for ever.
    _python_api("Py_IncRef", None, ctypes.py_object)((handler, _functions()))
    new_capsule = _python_api("PyCapsule_New", ctypes.py_object, *[ctypes.c_void_p] * 3)
    previous = _set_handler(new_capsule(start, start + _Handler.capsule_name.offset, None))
    try:
        yield
    except MemoryError:
        if not handler.state[_DISK_FAILED]:
            raise
        raise LmtoolsError(
            f"{folder}: cannot keep temporary files there; "
            "name a folder with more room, as in --temp-dir /data/tmp"
        ) from None
    finally:
        _set_handler(previous)
