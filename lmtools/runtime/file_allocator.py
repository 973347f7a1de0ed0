"""An allocator for numpy that puts large arrays in temporary files once a budget of memory is used up.

numpy lets a context choose where its arrays get their memory (NEP 49), so this reaches every array of a job,
temporary ones too. numpy calls an allocator from C, even while an exception is in flight, so it is compiled.
Each file is deleted as soon as it is opened. Its space is freed when its array is, or when the process ends.
"""

import ctypes
import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from numba.core import types

from lmtools.errors import LmtoolsError
from lmtools.runtime.kernel_cache import c_function
from lmtools.runtime.kernels import LANES, address_of, inline, integers_at, stack_lanes

_LINUX = sys.platform == "linux"
_HEADER = 64
"""Each block starts with this many bytes, which hold its size and whether it is in a file."""
_SMALLEST_FILE = 1 << 16
_HUGE_PAGE_ARRAY = 4 << 20
_LONG_LIVED_ARRAY = 16 << 20
"""Arrays below this size mostly serve one piece of work, and would be slow in files. They have a wider limit."""
_READ_AND_WRITE, _SHARED, _MADV_HUGEPAGE = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED, 14

# The state of one allocator is an array of integers, with these entries and then the template of its files' names.
_USED, _LIMIT, _WIDER_LIMIT, _DISK_FAILED, _TEMPLATE = range(5)


def _libc(name: str, result: Any, parameters: int) -> Any:
    """A function of the C library. Pointers pass as integers."""
    return types.ExternalFunction(name, result(*[types.int64] * parameters))


_malloc, _calloc, _free = (
    _libc("malloc", types.int64, 1),
    _libc("calloc", types.int64, 2),
    _libc("free", types.void, 1),
)
_mmap, _munmap = _libc("mmap", types.int64, 6), _libc("munmap", types.int32, 2)
_mkstemp, _unlink, _close = (_libc(name, types.int32, 1) for name in ("mkstemp", "unlink", "close"))
_memmove, _madvise = _libc("memmove", types.int64, 3), _libc("madvise", types.int32, 3)
_ftruncate, _fallocate = _libc("ftruncate", types.int32, 2), _libc("posix_fallocate", types.int32, 3)


@inline
def _mapped_file(state: int, size: int) -> int:
    """The address of a new file of zeros, or 0."""
    name = address_of(stack_lanes())
    _memmove(name, state + 8 * _TEMPLATE, 8 * LANES)
    file, block = _mkstemp(name), -1
    if file >= 0:
        _unlink(name)
        # Reserving the space makes a full disk an error now, and not a bus error at some later write.
        if (_fallocate(file, 0, size) if _LINUX else _ftruncate(file, size)) == 0:
            block = _mmap(0, size, _READ_AND_WRITE, _SHARED, file, 0)
            _close(file)
            return 0 if block == -1 else int(block)
        _close(file)
    integers_at(state)[_DISK_FAILED] = 1
    return 0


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
        block = _mapped_file(state, size)
        if block == 0:
            return 0
    else:
        budget[_USED] += size
        if _LINUX and size >= _HUGE_PAGE_ARRAY:  # numpy's own allocator asks for huge pages too.
            _madvise(block & -4096, size, _MADV_HUGEPAGE)
    integers_at(block)[0], integers_at(block)[1] = size, in_file
    return block + _HEADER


@inline
def _release(state: int, array: int) -> None:
    if array:
        header = integers_at(array - _HEADER)
        if header[1]:
            _munmap(array - _HEADER, header[0])
        else:
            integers_at(state)[_USED] -= header[0]
            _free(array - _HEADER)


def _on_malloc(state: int, size: int) -> int:
    return _allocate(state, size, False)


def _on_calloc(state: int, count: int, item_size: int) -> int:
    return _allocate(state, count * item_size, True)


def _on_realloc(state: int, array: int, size: int) -> int:
    moved = _allocate(state, size, False)
    if moved and array:
        _memmove(moved, array, min(size, integers_at(array - _HEADER)[0] - _HEADER))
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
        ("state", ctypes.c_int64 * _TEMPLATE),
        ("template", ctypes.c_char * (8 * LANES)),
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
    template = os.fsencode(os.path.join(os.path.abspath(folder), "lmtools-XXXXXX"))
    if len(template) >= 8 * LANES:
        raise LmtoolsError(f"{folder}: the name is too long; give --temp-dir a shorter one")
    handler = _Handler(b"lmtools", 1, None, tuple(function.address for function in _functions()))
    handler.state, handler.template, handler.capsule_name = (0, limit, wider_limit), template, b"mem_handler"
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
