"""Keeps compiled kernels on disk. Unlike numba's own cache, it is safe across upgrades and quick to load."""

import hashlib
import logging
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.misc.appdirs import AppDirs

_CHECKSUM_BYTES = hashlib.sha256().digest_size


@cache
def file_digest(name: str) -> bytes:
    """A source file's digest. Ask for it on import, since an upgrade may replace the file before it is compiled."""
    return hashlib.sha256(Path(name).read_bytes()).digest()


@cache
def fingerprint(function: Callable[..., Any]) -> bytes:
    """A digest of what is compiled into a function: its module, and the helpers, constants and tuples it names."""
    code = function.__code__
    digest = hashlib.sha256(function.__module__.encode() + file_digest(code.co_filename))
    for value in (*map(function.__globals__.get, code.co_names), *function.__annotations__.values()):
        if (helper := getattr(value, "__wrapped__", function)) is not function:
            digest.update(fingerprint(helper))
        elif isinstance(value, int | float | bytes | tuple | np.ndarray):
            digest.update(pickle.dumps(value))
        else:
            digest.update(repr(getattr(value, "_fields", None) and (value, value._fields)).encode())
    return digest.digest()


@cache
def _announce() -> None:
    logging.getLogger(__name__).info("Compiling for this machine; later runs skip this step.")


@cache
def _cache_folder(source_folder: Path) -> Path:
    """The first that can be written of numba's usual places: `NUMBA_CACHE_DIR`, beside the source, and the home."""
    name = f"{source_folder.name}_{hashlib.sha256(os.fsencode(source_folder)).hexdigest()[:16]}"
    beside = source_folder / "__pycache__"
    chosen = [Path(numba.config.CACHE_DIR, name)] if numba.config.CACHE_DIR else []
    for folder in [*chosen, beside, Path(AppDirs("numba", False).user_cache_dir, name)]:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return beside


class KernelCache(NullCache):  # type: ignore[misc]
    """Stands in for a dispatcher's cache, with one self-checking file for each signature.

    numba looks only at a kernel's own file, so it would run stale code once a helper in another file changes.
    Its index can name the wrong code after a failed write, or when two processes compile at once.
    And before it loads anything it imports its whole compiler, which is a quarter of a short command's time.
    """

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function, self._options = function, options

    def _path(self, signature: Any, context: Any) -> Path:
        """Where the code for a signature is written."""
        function, machine = self._function, context.codegen().magic_tuple()
        target = signature, machine, self._options, numba.config.BOUNDSCHECK, sys.implementation.cache_tag
        digest, source = (
            hashlib.sha256(repr(target).encode()).hexdigest()[:16],
            Path(function.__code__.co_filename),
        )
        return _cache_folder(source.parent) / f"{source.stem}.{function.__name__}.{digest}.nbc"

    def _checksum(self, code: bytes) -> bytes:
        """The digest that a cache file starts with, unless the file is stale or damaged."""
        return hashlib.sha256(fingerprint(self._function) + numba.__version__.encode() + code).digest()

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        if self._options["_nrt"]:
            rtsys.initialize(target_context)
        path = self._path(signature, target_context)
        # An install that this user cannot write to may hold the kernels that its owner compiled.
        installed = Path(self._function.__code__.co_filename).with_name("__pycache__") / path.name
        for file in [path] if numba.config.CACHE_DIR else [path, installed]:
            with suppress(OSError):
                data = file.read_bytes()
                checksum, code = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
                if checksum == self._checksum(code):
                    compiled_for, reduced = pickle.loads(code)
                    if compiled_for == signature:  # Two tuple classes may have one name.
                        return CompileResult._rebuild(target_context, *reduced)
        _announce()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:  # Such code holds addresses of this process.
            code = dumps((signature, compiled._reduce()))
            with suppress(
                OSError
            ):  # A full or read-only disk costs the next run its time, and this one nothing.
                self._path(signature, compiled.target_context).write_bytes(self._checksum(code) + code)
