"""Keeps compiled kernels on disk. It is numba's cache, but safe across upgrades and quicker to load."""

import hashlib
import logging
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys


@cache
def _file_digest(name: str) -> bytes:
    return hashlib.sha256(Path(name).read_bytes()).digest()


@cache
def fingerprint(function: Callable[..., Any]) -> bytes:
    """A digest of what is compiled into a function: its file, and the helpers, constants and tuples it names."""
    code = function.__code__
    digest = hashlib.sha256(_file_digest(code.co_filename))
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
    """Stands in for a dispatcher's cache.

    numba looks only at a kernel's own file, so it would run stale code once a helper in another file changes.
    And before it loads anything it imports its whole compiler, which is a quarter of a short command's time.
    """

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function, self._options = function, options

    @cached_property
    def _files(self) -> Any:
        try:
            return FunctionCache(self._function)
        except RuntimeError:  # Neither the install nor the home folder can hold the cache.
            return None

    def _key(self, signature: Any) -> Any:
        return signature, fingerprint(self._function), repr(self._options)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        if self._options["_nrt"]:
            rtsys.initialize(target_context)
        loaded = self._files and self._files._load_overload(self._key(signature), target_context)
        if not loaded:
            _announce()
        return loaded

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._files:
            with suppress(OSError):  # A full disk costs the next run its time, and this one nothing.
                self._files.save_overload(self._key(signature), compiled)
