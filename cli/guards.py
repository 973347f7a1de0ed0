"""Runs each command as a job, so that `lmtools.files.jobs` keeps its outputs off its inputs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from lmtools.errors import UsageError
from lmtools.files.jobs import job_files
from lmtools.files.writing import RECORD_FORMATS, check_output_name, content_suffix

OUTPUTS = ("output", "rejects", "plot", "missing_words")
"""The parameters that name a file to write. Any other `Path` is an input."""

IN_PLACE = {"check": "model", "convert": "model", "merge": "models", "prune": "model", "segment": "texts"}
"""The commands whose output is a new version of an input, and the parameter that names that input."""

_WRITE_RECORDS = ("collect", "count", "filter", "score", "select")
_WRITE_TABS = ("cluster", "curve", "next", "grammar accept")
_TABS_FLAGS = ("nbest", "screen")
"""The flags that make another command write columns with tabs between them."""


def _is_report(arguments: dict[str, Any]) -> bool:
    """Whether the command is `check` without --repair, which writes no model."""
    return not arguments.get("mend", True)


def _check_name(command: str, arguments: dict[str, Any]) -> None:
    """Refuse a table's name for any other output. It could not be read again, since the name decides how."""
    output = arguments.get("output") or "-"
    writes_records = command in _WRITE_RECORDS and not arguments.get("cover")
    check_output_name(output, formats=RECORD_FORMATS.values() if writes_records else ())
    suffixes: tuple[str, ...]
    if arguments.get("as_json"):
        written, suffixes = "JSON", (".json", ".jsonl", ".ndjson")
    elif command in _WRITE_TABS or any(map(arguments.get, _TABS_FLAGS)):
        written, suffixes = "columns with tabs", (".tsv",)
    else:
        written, suffixes = "lines of text", (".txt",)
    suffix = content_suffix(output)
    is_model = "to" in arguments and not _is_report(arguments)  # `ModelOutput` checks a model's name.
    if suffix in RECORD_FORMATS and suffix not in suffixes and not (writes_records or is_model):
        raise UsageError(f"{output}: {command} writes {written}, not {suffix}; end the name in {suffixes[0]}")


def keeping_inputs(name: str, command: Callable[..., Any]) -> Callable[..., Any]:
    """The command, refusing an output that is one of its inputs unless it works `IN_PLACE`."""

    def guarded(**arguments: Any) -> Any:
        reads = [
            value
            for key, value in arguments.items()
            if key not in OUTPUTS and isinstance(value, Path | list | tuple)
        ]
        in_place = name in IN_PLACE and not _is_report(arguments)
        replaces = [arguments[IN_PLACE[name]] or "-"] if in_place else []
        with job_files(reads, map(arguments.get, OUTPUTS), replaces):
            _check_name(name, arguments)
            return command(**arguments)

    return guarded
