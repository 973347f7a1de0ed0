"""Where compiled kernels are kept, in files that show when they are stale or damaged."""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numpy as np

_CHECKSUM_BYTES = hashlib.sha256().digest_size


@cache
def file_digest(name: str) -> bytes:
    """A source file's digest. Ask for it on import, since an upgrade may replace the file before it is compiled."""
    return hashlib.sha256(Path(name).read_bytes()).digest()


_INSTRUCTIONS = file_digest(str(Path(__file__).with_name("instructions.py")))


@cache
def fingerprint(function: Callable[..., Any]) -> bytes:
    """A digest of what is compiled into a function: its module, and the helpers, constants and tuples it names."""
    code = function.__code__
    digest = hashlib.sha256(function.__module__.encode() + file_digest(code.co_filename) + _INSTRUCTIONS)
    for value in (*map(function.__globals__.get, code.co_names), *function.__annotations__.values()):
        if (helper := getattr(value, "__wrapped__", function)) is not function:
            digest.update(fingerprint(helper))
        elif isinstance(value, int | float | bytes | tuple | np.ndarray):
            digest.update(pickle.dumps(value))
        else:
            digest.update(
                repr(getattr(value, "_fields", None) and (value, cast(Any, value)._fields)).encode()
            )
    return digest.digest()


@cache
def _cache_folder(source_folder: Path) -> Path:
    """The first that can be written of: `NUMBA_CACHE_DIR`, the folder beside the source, and the user's cache."""
    name = f"{source_folder.name}_{hashlib.sha256(os.fsencode(source_folder)).hexdigest()[:16]}"
    chosen, beside = os.environ.get("NUMBA_CACHE_DIR"), source_folder / "__pycache__"
    home = (
        os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")
    )
    for folder in [*([Path(chosen, name)] if chosen else []), beside, Path(home, "lmtools", name)]:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            # On Windows, `tempfile` would go on trying other names for hours in a folder that is forbidden.
            probe = folder / f"probe-{os.urandom(8).hex()}"
            probe.touch()
            probe.unlink()
            return folder
    return beside


def kernel_path(function: Callable[..., Any], target: object, suffix: str) -> Path:
    """The file for one version of a function. `target` tells the versions apart by its `repr`."""
    digest = hashlib.sha256(repr((target, sys.implementation.cache_tag)).encode()).hexdigest()[:16]
    source = Path(function.__code__.co_filename)
    return _cache_folder(source.parent) / f"{source.stem}.{function.__name__}.{digest}{suffix}"


def _checksum(function: Callable[..., Any], compiler: str, code: bytes) -> bytes:
    return hashlib.sha256(fingerprint(function) + compiler.encode() + code).digest()


def read_kernel(function: Callable[..., Any], compiler: str, path: Path) -> Iterator[bytes]:
    """The content of each copy of a file that is whole, and was written for this function and `compiler`."""
    # An install that this user cannot write to may hold the kernels that its owner compiled.
    installed = Path(function.__code__.co_filename).with_name("__pycache__") / path.name
    for file in [path] if os.environ.get("NUMBA_CACHE_DIR") else [path, installed]:
        with suppress(OSError):
            data = file.read_bytes()
            if data[:_CHECKSUM_BYTES] == _checksum(function, compiler, data[_CHECKSUM_BYTES:]):
                yield data[_CHECKSUM_BYTES:]


def write_kernel(function: Callable[..., Any], compiler: str, path: Path, code: bytes) -> None:
    """A full or read-only disk costs the next run its time, and this one nothing."""
    with suppress(OSError):
        path.write_bytes(_checksum(function, compiler, code) + code)
