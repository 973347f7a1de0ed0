"""Temporary files that compiled code maps into memory. The system deletes them however the process ends.

`map_file(place, size)` gives the address of a new file of zeros, or 0, and `unmap_file(address, size)` ends it.
`place` is the address of what `place_of(folder)` returned. The caller leaves the file's first 8 bytes alone.
"""

import mmap
import os
import sys
from typing import Any

from numba.core import types

from lmtools.runtime.kernels import LANES, address_of, inline, integers_at, stack_lanes

PLACE_BYTES = 8 * LANES


def system_function(name: str, result: Any, parameters: int) -> Any:
    """A function of the C library, or of Windows. Pointers pass as integers."""
    return types.ExternalFunction(name, result(*[types.int64] * parameters))


memmove = system_function("memmove", types.int64, 3)

if sys.platform == "win32":
    _GENERIC_READ_WRITE, _SHARE_ALL, _OPEN_EXISTING = 0xC0000000, 0x7, 3
    _TEMPORARY_AND_DELETED_ON_CLOSE, _PAGE_READWRITE, _FILE_MAP_WRITE = 0x04000100, 0x4, 0x2
    _PREFIX = int.from_bytes("lmt".encode("utf-16-le"), "little")

    _new_name = system_function("GetTempFileNameW", types.int32, 4)
    _open = system_function("CreateFileW", types.int64, 7)
    _new_mapping = system_function("CreateFileMappingW", types.int64, 6)
    _map = system_function("MapViewOfFile", types.int64, 5)
    _unmap, _close, _delete = (
        system_function(name, types.int32, 1) for name in ("UnmapViewOfFile", "CloseHandle", "DeleteFileW")
    )

    def place_of(folder: str) -> bytes | None:
        """None if the folder's name is too long. `GetTempFileNameW` takes 246 characters."""
        place = (os.path.abspath(folder) + "\0").encode("utf-16-le", "surrogatepass")
        return place if len(place) <= 2 * 246 else None

    @inline
    def map_file(place: int, size: int) -> int:
        prefix, name = stack_lanes(), address_of(stack_lanes())
        prefix[0] = _PREFIX
        if _new_name(place, address_of(prefix), 0, name) == 0:
            return 0
        file = _open(
            name, _GENERIC_READ_WRITE, _SHARE_ALL, 0, _OPEN_EXISTING, _TEMPORARY_AND_DELETED_ON_CLOSE, 0
        )
        if file == -1:
            _delete(name)
            return 0
        # This makes the file grow, so a full disk is an error now, and not at some later write.
        mapping, block = _new_mapping(file, 0, _PAGE_READWRITE, size >> 32, size & 0xFFFFFFFF, 0), 0
        if mapping:
            block = _map(mapping, _FILE_MAP_WRITE, 0, 0, size)
            _close(mapping)
        if block:
            integers_at(block)[0] = file  # Windows may not delete a mapped file, so it stays open till then.
        else:
            _close(file)
        return block

    @inline
    def unmap_file(block: int, size: int) -> None:
        file = integers_at(block)[0]
        _unmap(block)
        _close(file)

else:
    _LINUX = sys.platform == "linux"
    _READ_AND_WRITE, _SHARED = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED

    _mmap, _munmap = system_function("mmap", types.int64, 6), system_function("munmap", types.int32, 2)
    _mkstemp, _unlink, _close = (
        system_function(name, types.int32, 1) for name in ("mkstemp", "unlink", "close")
    )
    _ftruncate = system_function("ftruncate", types.int32, 2)
    _fallocate = system_function("posix_fallocate", types.int32, 3)

    def place_of(folder: str) -> bytes | None:
        """None if the folder's name is too long."""
        template = os.fsencode(os.path.join(os.path.abspath(folder), "lmtools-XXXXXX\0"))
        return template if len(template) <= PLACE_BYTES else None

    @inline
    def map_file(place: int, size: int) -> int:
        name = address_of(stack_lanes())
        memmove(name, place, PLACE_BYTES)
        file, block = _mkstemp(name), -1
        if file >= 0:
            _unlink(name)
            # Reserving the space makes a full disk an error now, and not a bus error at some later write.
            if (_fallocate(file, 0, size) if _LINUX else _ftruncate(file, size)) == 0:
                block = _mmap(0, size, _READ_AND_WRITE, _SHARED, file, 0)
            _close(file)
        return 0 if block == -1 else block

    @inline
    def unmap_file(block: int, size: int) -> None:
        _munmap(block, size)
