"""Runs kernels that an earlier run compiled, without importing numba, which would double a command's start-up.

numba's object code for a kernel includes a wrapper that Python can call. It is linked here against the same few
symbols that numba would supply. This is done on Linux only; elsewhere numba loads every kernel.
"""

import ctypes
import importlib.machinery
import importlib.util
import os
import pickle
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, cast

from lmtools.runtime.kernel_files import kernel_path, read_kernel, write_kernel

_TAKES_ARGUMENTS_AND_KEYWORDS = 0x1 | 0x2
_new_builtin = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)


class _MethodDefinition(ctypes.Structure):
    """`PyMethodDef` of Python's C API, which describes a built-in function."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


class _Saved(NamedTuple):
    object_code: bytes
    wrapper: str
    environment: str
    """A variable that the wrapper expects to be set. It only reads from it if the kernel has constant objects."""
    needed_symbols: list[str]


class _Linker:
    def __init__(self) -> None:
        import llvmlite.binding as llvm

        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        numba_folders = importlib.util.find_spec("numba").submodule_search_locations  # type: ignore[union-attr]
        spec: Any = importlib.machinery.PathFinder.find_spec("numba._helperlib", numba_folders)
        helpers = sys.modules.get(spec.name)
        if helpers is None:
            helpers = importlib.util.module_from_spec(spec)
            sys.modules.pop(spec.name, None)  # numba must import it as usual, if it comes to that.
        self._symbols = {f"numba_{name}": address for name, address in helpers.c_helpers.items()}
        self._symbols |= {
            f"PyExc_{error.__name__}": id(error)
            for error in vars(sys.modules["builtins"]).values()
            if isinstance(error, type) and issubclass(error, BaseException)
        }
        self._llvm, self._process, self._engines = llvm, ctypes.CDLL(None), list[Any]()
        self.numba_build = repr((spec.origin, os.path.getmtime(spec.origin)))
        settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
        self.machine = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), settings

    def can_link(self, symbols: list[str]) -> bool:
        return all(name in self._symbols or hasattr(self._process, name) for name in symbols)

    def link(self, saved: _Saved) -> Callable[..., Any]:
        llvm = self._llvm
        for name in self._symbols.keys() & saved.needed_symbols:
            llvm.add_symbol(name, self._symbols[name])
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        engine.add_object_file(llvm.ObjectFileRef.from_data(saved.object_code))
        engine.finalize_object()
        self._engines.append(engine)  # It owns the code.
        ctypes.c_void_p.from_address(engine.get_global_value_address(saved.environment)).value = id(self)
        wrapper = engine.get_function_address(saved.wrapper)
        method = _MethodDefinition(b"kernel", wrapper, _TAKES_ARGUMENTS_AND_KEYWORDS)
        # The function goes on reading its definition, so that is never freed.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(method))
        return cast(Callable[..., Any], _new_builtin(ctypes.addressof(method), None, None))


_linker = cache(_Linker)


def _path(function: Callable[..., Any], target: object) -> Path:
    return kernel_path(function, (target, _linker().machine), ".code")


def load(function: Callable[..., Any], target: object) -> Callable[..., Any] | None:
    """The compiled function that was saved for `target`, if there is one. Only one thread may call at a time."""
    if sys.platform == "linux":
        for code in read_kernel(function, _linker().numba_build, _path(function, target)):
            saved = _Saved(*pickle.loads(code))
            if _linker().can_link(saved.needed_symbols):
                return _linker().link(saved)
    return None


def save(function: Callable[..., Any], target: object, compiled: Any, object_code: bytes | None) -> None:
    """Keep numba's result for `load`, unless it depends on objects of this process."""
    if sys.platform == "linux" and object_code and not compiled.environment.consts:
        module, names = compiled.library._get_module_for_linking(), compiled.fndesc
        declared = [
            value.name for value in (*module.functions, *module.global_variables) if value.is_declaration
        ]
        needed = [name for name in declared if not name.startswith("llvm.")]
        saved = _Saved(object_code, names.llvm_cpython_wrapper_name, names.env_name, needed)
        write_kernel(function, _linker().numba_build, _path(function, target), pickle.dumps(tuple(saved)))
