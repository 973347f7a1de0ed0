"""Lets a file that is open or mapped be replaced on Windows, as it can be on other systems."""

import os
import sys

if sys.platform == "win32":
    import ctypes
    import errno
    import msvcrt
    from contextlib import suppress
    from ctypes.wintypes import DWORD, HANDLE, LPCWSTR, LPVOID
    from pathlib import Path

    _GENERIC_READ, _SHARE_READ_WRITE_DELETE, _OPEN_EXISTING = 0x80000000, 0x7, 3
    _create_file = ctypes.WinDLL("kernel32").CreateFileW
    _create_file.argtypes = LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE
    _create_file.restype = ctypes.c_ssize_t

    def shared_opener(path: str, flags: int) -> int:
        """An `opener` for reading. Unlike Python's own, it allows the file to be renamed and deleted meanwhile."""
        if os.path.isdir(path):  # Windows would only say that access is denied.
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), path)
        name = os.fspath(path)
        handle = _create_file(name, _GENERIC_READ, _SHARE_READ_WRITE_DELETE, None, _OPEN_EXISTING, 0, None)
        if handle == -1:
            return os.open(path, flags)  # This fails too, with the usual error.
        return msvcrt.open_osfhandle(handle, flags)

    def replace_file(new: Path, old: Path) -> None:
        """`os.replace`. Windows refuses that for a file in use, but lets it be moved, and deleted once it is closed."""
        try:
            os.replace(new, old)
        except PermissionError:
            if not old.is_file() or not os.access(old, os.W_OK):
                raise
            aside = new.with_suffix(".old")
            os.rename(old, aside)
            try:
                os.rename(new, old)
            except BaseException:
                os.rename(aside, old)
                raise
            with suppress(OSError):
                os.close(os.open(aside, os.O_RDONLY | os.O_TEMPORARY))

else:
    shared_opener, replace_file = None, os.replace
