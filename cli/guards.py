"""Stops an output that would destroy an input, or another output."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lmtools.errors import UsageError
from lmtools.files.writing import is_stream

OUTPUTS = {"output": "-o", "rejects": "--rejects", "plot": "--plot", "missing_words": "--missing-words"}
"""The parameters that name a file to write, and their flags. Any other `Path` is an input."""

IN_PLACE = {
    "check": "model",
    "convert": "model",
    "merge": "models",
    "prune": "model",
    "segment": "texts",
}
"""The commands whose output is a new version of an input, and the parameter that names that input."""


def _files(key: str, value: Any) -> list[Path]:
    """The files that a parameter names or implies."""
    values = value if isinstance(value, list | tuple) else [value]
    if key == "classes" and isinstance(value, str):
        return [Path(value)]
    if key == "compare":
        return [Path(file) for group in value or [] for file in group.partition("=")[2].split(",")]
    if key == "grammar" and value:
        from lmtools.grammar.julian import grammar_prefix

        return [value, *(Path(grammar_prefix(value) + suffix) for suffix in (".grammar", ".voca"))]
    if key == "path":  # A corpus's folder. GoLD's tables have names that an output might well be given.
        return [value, *(value / f"{table}.tsv" for table in ("text", "speech", "speakers"))]
    return [item for item in values if isinstance(item, Path)]


def _refuse_clashes(name: str, arguments: dict[str, Any]) -> None:
    written: dict[str, str] = {}
    for key, flag in OUTPUTS.items():
        output = os.fspath(arguments.get(key) or "-")
        if output == "-" or is_stream(Path(output)):
            continue
        if (other := written.setdefault(os.path.realpath(output), flag)) != flag:
            raise UsageError(f"{other} and {flag} both name {output}; give each a file of its own")
        replaceable = {*OUTPUTS, IN_PLACE.get(name) if key == "output" else None}
        inputs = [file for key in arguments.keys() - replaceable for file in _files(key, arguments[key])]
        inputs += [] if name in IN_PLACE else [Path("/dev/stdin")]
        if os.path.isfile(output) and any(os.path.exists(file) and file.samefile(output) for file in inputs):
            raise UsageError(f"{output} is also an input, and would be lost; give {flag} another name")


def keeping_inputs(name: str, command: Callable[..., Any]) -> Callable[..., Any]:
    """The command, refusing an output that is one of its inputs unless it works `IN_PLACE`."""

    @functools.wraps(command)
    def guarded(**arguments: Any) -> Any:
        _refuse_clashes(name, arguments)
        return command(**arguments)

    return guarded
