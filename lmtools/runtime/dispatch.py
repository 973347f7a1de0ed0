"""What a kernel is to its callers. It imports numba only when there is something to compile."""

import functools
import pkgutil
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from lmtools.runtime import machine_code
from lmtools.runtime.kernel_files import file_digest

_ARRAY_FLAGS = 0x001 | 0x002 | 0x100 | 0x400
"""numba's types tell whether an array is C-contiguous, Fortran-contiguous, aligned and writable."""

_preparing = threading.RLock()


def _kinds(values: tuple[Any, ...]) -> tuple[Any, ...]:
    """Something hashable that differs wherever numba's types for the values would."""
    kinds: list[Any] = []
    for value in values:
        kind = type(value)
        if kind is int:
            kinds.append(value >> 63 > 0)  # Larger integers are unsigned.
        elif isinstance(value, np.ndarray | np.void):
            kinds.append((value.dtype, value.ndim, value.flags.num & _ARRAY_FLAGS))
        elif isinstance(value, tuple):
            kinds.append((kind, getattr(kind, "_fields", ()), _kinds(value)))
        else:
            kinds.append(kind)
    return tuple(kinds)


class Kernel:
    """A function that is compiled for the types of its arguments, on the first call with them."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        functools.update_wrapper(self, function)
        file_digest(function.__code__.co_filename)
        self._function, self._options = function, options
        self._by_kinds: dict[tuple[Any, ...], Callable[..., Any]] = {}

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if keywords:
            return self.dispatcher(*arguments, **keywords)
        return self.entry_for(arguments)(*arguments)

    def entry_for(self, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        """The compiled function for the types of some arguments. It does not check the types again."""
        kinds = _kinds(arguments)
        return self._by_kinds.get(kinds) or self._prepare(kinds, arguments)

    def __reduce__(self) -> str:
        return self._function.__qualname__

    @functools.cached_property
    def dispatcher(self) -> Any:
        from lmtools.runtime.kernel_cache import new_dispatcher

        return new_dispatcher(self._function, self._options)

    @property
    def _numba_type_(self) -> Any:
        """numba asks for this when it compiles a kernel that calls this one."""
        return self.dispatcher._numba_type_

    def compiled_for(self, arguments: tuple[Any, ...]) -> Any:
        """numba's result of compiling for the types of some arguments."""
        signature = tuple(map(self.dispatcher.typeof_pyval, arguments))
        self.dispatcher.compile(signature)
        return self.dispatcher.overloads[signature]

    def _prepare(self, kinds: tuple[Any, ...], arguments: tuple[Any, ...]) -> Callable[..., Any]:
        with _preparing:
            if kinds not in self._by_kinds:
                target = kinds, self._options
                entry = machine_code.load(self._function, target)
                if entry is None:
                    compiled = self.compiled_for(arguments)
                    object_code = self.dispatcher._cache.object_code.get(compiled.signature.args)
                    machine_code.save(self._function, target, compiled, object_code)
                    entry = compiled.entry_point
                self._by_kinds[kinds] = entry
            return self._by_kinds[kinds]


class Instruction:
    """Stands for a function of `instructions.py`, which is imported when a kernel that calls it is compiled."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"only kernels can call {self._name}")

    @property
    def _numba_type_(self) -> Any:
        return pkgutil.resolve_name("lmtools.runtime.instructions:numba_type")(self._name)
