"""Converts the usual values of flags without pydantic, whose import is a sixth of a short command's time.

Whatever is not plainly right is left to typer, and so to pydantic, which then words the error.
"""

import glob
import os
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, get_args, get_origin


def _plain(value: Any, kind: Any) -> Any:
    """A value as the type `kind`. Raises `ValueError` if that needs a closer look."""
    if value is None:
        return None
    if get_origin(kind) is list and isinstance(value, tuple | list):
        return [_plain(item, get_args(kind)[0]) for item in value]
    if kind is Path and (value == "-" or os.access(value, os.R_OK)):
        return Path(value)
    if type(value) is kind or value in get_args(kind):
        return value
    if (
        kind in (int, float)
        and isinstance(value, str)
        and value.isascii()
        and value.replace(".", "").isdigit()
    ):
        return kind(value)
    raise ValueError(value)


def _matching(name: str | Path) -> list[str | Path]:
    """The files that a pattern names, since Windows shells leave `*` and `?` to the program. No name has those."""
    return [*sorted(glob.glob(os.fspath(name).replace("[", "[[]")))] or [name]


def convert_quickly(parameter: Any) -> None:
    """Have a typer parameter take the quick way first."""
    by_typer: Callable[[], Any] = parameter.get_runtime_param
    kind, checks = parameter.type_descriptor.validation_annotation, parameter.type_descriptor.parameter_info

    def coerce(value: Any, **context: Any) -> Any:
        if kind is Path and isinstance(value, str | Path) and not (checks.exists or os.path.exists(value)):
            return Path(value)
        if os.name == "nt" and value and kind == list[Path]:
            value = [file for name in value for file in _matching(name)]
        try:
            return _plain(value, kind)
        except ValueError:
            return by_typer().coerce(value, **context)

    if not (checks.has_number_range or checks.parser):
        parameter.get_runtime_param = lambda: SimpleNamespace(coerce=coerce)
