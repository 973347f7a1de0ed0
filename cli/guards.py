"""Runs each command as a job, so that `lmtools.files.jobs` keeps its outputs off its inputs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from lmtools.files.jobs import job_files
from lmtools.files.writing import check_output_name

OUTPUTS = ("output", "rejects", "plot", "missing_words")
"""The parameters that name a file to write. Any other `Path` is an input."""

IN_PLACE = {"check": "model", "convert": "model", "merge": "models", "prune": "model", "segment": "texts"}
"""The commands whose output is a new version of an input, and the parameter that names that input."""

_WRITE_RECORDS = ("collect", "count", "filter", "score", "select")


def keeping_inputs(name: str, command: Callable[..., Any]) -> Callable[..., Any]:
    """The command, refusing an output that is one of its inputs unless it works `IN_PLACE`."""

    def guarded(**arguments: Any) -> Any:
        reads = [
            value
            for key, value in arguments.items()
            if key not in OUTPUTS and isinstance(value, Path | list | tuple)
        ]
        is_report = not arguments.get("mend", True)  # That is `check` without --repair.
        in_place = name in IN_PLACE and not is_report
        replaces = [arguments[IN_PLACE[name]] or "-"] if in_place else []
        check_output_name(arguments.get("output") or "-", is_parquet=name in _WRITE_RECORDS)
        with job_files(reads, map(arguments.get, OUTPUTS), replaces):
            return command(**arguments)

    return guarded
