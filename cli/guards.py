"""Stops an `-o` that would destroy an input."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lmtools.errors import UsageError

IN_PLACE = {
    "check": "model",
    "convert": "model",
    "filter": "files",
    "merge": "models",
    "prune": "model",
    "segment": "texts",
}
"""The commands whose output is a new version of an input, and the parameter that names that input."""


def keeping_inputs(name: str, command: Callable[..., None]) -> Callable[..., None]:
    """The command, refusing an output that is one of its inputs unless it works `IN_PLACE`."""

    @functools.wraps(command)
    def guarded(**arguments: Any) -> None:
        output = arguments.get("output") or "-"
        if output != "-" and os.path.isfile(output):
            others = [value for key, value in arguments.items() if key not in ("output", IN_PLACE.get(name))]
            for file in (
                item for value in others for item in (value if isinstance(value, list) else [value])
            ):
                if isinstance(file, Path) and file.exists() and file.samefile(output):
                    raise UsageError(f"{output} is also an input, and would be lost; give -o another name")
        command(**arguments)

    return guarded
