"""Makes standard input and output fail loudly, however the shell left them."""

import io
import os
import sys
from typing import TextIO, cast


def prepare() -> None:
    """Stand in for the streams that are closed, and buffer standard output.

    A closed descriptor would be given to the next file that is opened. So it gets the null device, opened the wrong
    way round so that using it is still an error. Only standard error may go nowhere.
    """
    for name, access in ("stdin", os.O_WRONLY), ("stdout", os.O_RDONLY), ("stderr", os.O_WRONLY):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, access)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, open(descriptor, "r" if name == "stdin" else "w", encoding="utf-8"))  # noqa: SIM115
    # With PYTHONUNBUFFERED, a write to a disk that is nearly full would take only a part, and say nothing.
    if isinstance(sys.stdout.buffer, io.RawIOBase):
        buffer = open(sys.stdout.fileno(), "wb", closefd=False)  # noqa: SIM115
        sys.stdout = io.TextIOWrapper(buffer, sys.stdout.encoding, sys.stdout.errors, line_buffering=True)
    # Results are always UTF-8. Windows would put help and messages in a code page that lacks most characters.
    if os.name == "nt":
        for stream in sys.stdout, sys.stderr:
            cast(io.TextIOWrapper, stream).reconfigure(
                encoding="utf-8", errors="backslashreplace", newline="\n"
            )


def is_terminal(stream: TextIO) -> bool:
    """Like `isatty`, which on Windows is true of the null device too."""
    if sys.platform == "win32" and stream.isatty():
        import ctypes
        import msvcrt

        handle, mode = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno())), ctypes.c_ulong()
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(mode)))
    return stream.isatty()


def abandon_output() -> None:
    """After a failure, keep Python from reporting at exit that it too cannot flush standard output."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
