"""Keeps compiled kernels on disk. Unlike numba's own cache, it is safe across upgrades and quick to load."""

import hashlib
import logging
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_CHECKSUM_BYTES = hashlib.sha256().digest_size


@cache
def file_digest(name: str) -> bytes:
    """A source file's digest. Ask for it on import, since an upgrade may replace the file before it is compiled."""
    return hashlib.sha256(Path(name).read_bytes()).digest()


@cache
def fingerprint(function: Callable[..., Any]) -> bytes:
    """A digest of what is compiled into a function: its file, and the helpers, constants and tuples it names."""
    code = function.__code__
    digest = hashlib.sha256(file_digest(code.co_filename))
    for value in (*map(function.__globals__.get, code.co_names), *function.__annotations__.values()):
        if (helper := getattr(value, "__wrapped__", function)) is not function:
            digest.update(fingerprint(helper))
        elif isinstance(value, int | float | bytes | tuple | np.ndarray):
            digest.update(pickle.dumps(value))
        else:
            digest.update(" ".join(getattr(value, "_fields", ())).encode())
    return digest.digest()


@cache
def _announce() -> None:
    logging.getLogger(__name__).info("Compiling for this machine; later runs skip this step.")


class KernelCache(NullCache):  # type: ignore[misc]
    """Stands in for a dispatcher's cache, with one self-checking file for each signature.

    numba looks only at a kernel's own file, so it would run stale code once a helper in another file changes.
    Its index can name the wrong code after a failed write, or when two processes compile at once.
    And before it loads anything it imports its whole compiler, which is a quarter of a short command's time.
    """

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function, self._options = function, options

    @cached_property
    def _format(self) -> Any:
        try:
            return CompileResultCacheImpl(self._function)
        except RuntimeError:  # Neither the install nor the home folder can hold the cache.
            return None

    def _path(self, signature: Any, context: Any) -> Path:
        target = signature, context.codegen().magic_tuple(), self._options, numba.config.BOUNDSCHECK
        name = hashlib.sha256(repr(target).encode()).hexdigest()[:16]
        return Path(self._format.locator.get_cache_path(), f"{self._format.filename_base}.{name}.nbc")

    def _checksum(self, code: bytes) -> bytes:
        """The digest that a cache file starts with, unless the file is stale or damaged."""
        return hashlib.sha256(fingerprint(self._function) + numba.__version__.encode() + code).digest()

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        if self._options["_nrt"]:
            rtsys.initialize(target_context)
        with suppress(OSError):
            data = self._path(signature, target_context).read_bytes() if self._format else b""
            checksum, code = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
            if checksum == self._checksum(code):
                compiled_for, reduced = pickle.loads(code)
                if compiled_for == signature:  # Two tuple classes may have one name.
                    return self._format.rebuild(target_context, reduced)
        _announce()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._format and self._format.check_cachable(compiled):
            code = dumps((signature, self._format.reduce(compiled)))
            with suppress(OSError):  # A full disk costs the next run its time, and this one nothing.
                self._path(signature, compiled.target_context).write_bytes(self._checksum(code) + code)
