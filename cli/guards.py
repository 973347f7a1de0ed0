"""Runs each command as a job, so that `lmtools.files.jobs` keeps its outputs off its inputs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from lmtools.errors import UsageError
from lmtools.files.jobs import File, job_files
from lmtools.files.writing import check_output_name, content_suffix

OUTPUTS = ("output", "rejects", "plot", "missing_words")
"""The parameters that name a file to write. Any other `Path` is an input."""

IN_PLACE = {"check": "model", "convert": "model", "merge": "models", "prune": "model", "segment": "texts"}
"""The commands whose output is a new version of an input, and the parameter that names that input."""

_WRITE_RECORDS = ("collect", "count", "filter", "score", "select")
_WRITE_LINES = ("decode", "recognize", "rescore", "sample", "segment")
_TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")


def _check_name(command: str, output: File, is_nbest_table: bool) -> None:
    """Lines under the name of a table could not be read again, since the name decides how a file is read."""
    check_output_name(output, is_parquet=command in _WRITE_RECORDS)
    suffix = content_suffix(output)
    if command in _WRITE_LINES and suffix in _TABLE_SUFFIXES and not (is_nbest_table and suffix == ".tsv"):
        raise UsageError(f"{output}: {command} writes lines of text, not {suffix}; end the name in .txt")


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
        _check_name(name, arguments.get("output") or "-", bool(arguments.get("nbest")))
        with job_files(reads, map(arguments.get, OUTPUTS), replaces):
            return command(**arguments)

    return guarded
