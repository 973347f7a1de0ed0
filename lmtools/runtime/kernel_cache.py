"""Has numba compile kernels, with a cache that unlike its own is safe across upgrades and quick to load."""

import logging
import pickle
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.serialize import dumps

from lmtools.runtime.kernel_files import file_digest, kernel_path, read_kernel, write_kernel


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
        self.object_code: dict[Any, bytes] = {}
        """By signature. numba lets go of it once it is loaded."""

    def _path(self, signature: Any, context: Any) -> Path:
        target = signature, context.codegen().magic_tuple(), self._options, numba.config.BOUNDSCHECK
        return kernel_path(self._function, target, ".nbc")

    def _note_object_code(self, signature: Any, reduced: Any) -> None:
        _, _, (self.object_code[signature], _) = reduced[0]

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        for code in read_kernel(self._function, numba.__version__, self._path(signature, target_context)):
            compiled_for, reduced = pickle.loads(code)
            if compiled_for == signature:  # Two tuple classes may have one name.
                self._note_object_code(signature, reduced)
                return CompileResult._rebuild(target_context, *reduced)
        _announce()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:  # Such code holds addresses of this process.
            reduced, path = compiled._reduce(), self._path(signature, compiled.target_context)
            self._note_object_code(signature, reduced)
            write_kernel(self._function, numba.__version__, path, dumps((signature, reduced)))


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """numba sets up its passes anew for each function, even for the many that are only declared."""
        module.data_layout = self._codegen._data_layout
        defined = [function for function in module.functions if not function.is_declaration]
        super()._optimize_functions(SimpleNamespace(functions=defined))


class _Compiler(Compiler):  # type: ignore[misc]
    """numba's compiler, with a `_Library`."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


def new_dispatcher(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    dispatcher = numba.njit(pipeline_class=_Compiler, **options)(function)
    if not options.get("forceinline"):  # A helper is kept as part of each kernel that calls it.
        dispatcher._cache = KernelCache(function, options)
    return dispatcher


def c_function(function: Callable[..., int]) -> Any:
    """Compile a function of 64-bit integers for C code to call. The result has its `address`."""
    from numba.core.ccallback import CFunc

    file_digest(function.__code__.co_filename)
    options, integer = {"error_model": "numpy", "_nrt": False}, numba.types.int64
    compiled: Any = CFunc(function, ((integer,) * function.__code__.co_argcount, integer), {}, options)
    compiled._cache = KernelCache(function, options)
    compiled.compile()
    return compiled
