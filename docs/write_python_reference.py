"""Writes reference/python.md from the docstrings of the public names. Run it after changing one of them."""

import inspect
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import lmtools

PAGE = Path(__file__).parent / "reference" / "python.md"

INTRODUCTION = """\
# Python reference

<!-- Written by docs/write_python_reference.py. Edit the docstrings, and run it again. -->

These are the names in `lmtools`. A keyword means what the command's flag of the same name does, and
`lmtools COMMAND --help` lists the flags. Where a call takes a model, it also takes a model file's name. Where it takes
text, it takes a file's name, a list of sentences or a table's column. `jobs` is the number of cores to use.
"""


def call(name: str, value: Any) -> str:
    """How it is called, without the types."""
    signature = inspect.signature(value)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name not in ("self", "cls") and not parameter.name.startswith("_")
    ]
    return f"{name}{signature.replace(parameters=parameters, return_annotation=signature.empty)}"


def members(kind: type) -> Iterator[str]:
    """A line for each documented method and property that a class has, and no other public class gives it."""
    public = [getattr(lmtools, name) for name in lmtools.__all__]
    inherited = {base for other in kind.__mro__[1:] if other in public for base in other.__mro__}
    seen = {name for base in inherited for name in vars(base)}
    for base in kind.__mro__:
        for name, value in vars(base).items() if base.__module__.startswith("lmtools") else ():
            if name.startswith("_") or name in seen:
                continue
            seen.add(name)
            is_property = isinstance(value, property | cached_property)
            if (is_property or inspect.isroutine(value)) and value.__doc__:
                shown = name if is_property else call(name, getattr(kind, name))
                yield f"- `{shown}`: {' '.join(value.__doc__.split())}"


def page() -> str:
    parts = [INTRODUCTION]
    for title, is_listed in ("Functions", inspect.isfunction), ("Classes", inspect.isclass):
        parts.append(f"## {title}\n")
        for name in sorted(lmtools.__all__, key=str.lower):
            if is_listed(value := getattr(lmtools, name)):
                parts.append(f"### {name}\n")
                if inspect.isfunction(value) or (
                    inspect.isfunction(vars(value).get("__init__")) and not inspect.isabstract(value)
                ):
                    parts.append(f"`{call(name, value)}`\n")
                parts.append(f"{inspect.getdoc(value)}\n")
                if inspect.isclass(value) and (lines := list(members(value))):
                    parts.append("\n".join(lines) + "\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
