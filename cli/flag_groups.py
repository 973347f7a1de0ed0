"""Flags that several commands share, defined once and handed to each command as one object.

A group is a function whose parameters are the flags and whose result is the object. A command asks for it
with one parameter, annotated `Annotated[Result, FlagGroup(function)]`.
"""

import functools
import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from lmtools.cli.console import be_quiet
from lmtools.runtime.parallel import using_jobs

EXAMPLE: ContextVar[str] = ContextVar("example")
"""The example in the running command's help, which usage errors show."""


def flags_under(heading: str | None) -> Callable[..., Any]:
    """Makes flags that the help lists under a heading, from a placeholder, a description and any names."""
    return lambda metavar, help, *names, **more: typer.Option(
        *names, metavar=metavar, help=help, rich_help_panel=heading, **more
    )


flag = flags_under(None)
"""Makes a flag that the help lists with the command's own."""
_input = flags_under("Input")


def _every_command(
    jobs: Annotated[
        int | None, flags_under("Common")("N", "Cores to use. Default: all.", "--jobs", "-j")
    ] = None,
    quiet: Annotated[bool, flags_under("Common")("", "No progress or summary.", "--quiet", "-q")] = False,
) -> AbstractContextManager[None]:
    be_quiet(quiet)
    return using_jobs(jobs)


@dataclass(frozen=True)
class FlagGroup:
    """Marks a command's parameter as standing for all the parameters of `build`."""

    build: Callable[..., Any]

    @property
    def flags(self) -> dict[str, inspect.Parameter]:
        return dict(inspect.signature(self.build).parameters)

    def take(self, arguments: dict[str, Any]) -> Any:
        """Remove the group's flags from a call's arguments, and build its object from them."""
        return self.build(**{flag: arguments.pop(flag) for flag in self.flags})


def _layout(
    field: Annotated[
        str | None,
        _input("NAME", "The column with the text, in CSV, TSV, Excel, JSON Lines or Parquet. Default: text."),
    ] = None,
    input_format: Annotated[
        str | None,
        _input("NAME", "plain, csv, tsv, jsonl, parquet, kaldi, trn or stm. Default: by name and content."),
    ] = None,
) -> tuple[str | None, str | None]:
    return field, input_format


def _text_flags(flags: list[inspect.Parameter]) -> dict[str, bool]:
    """The parameters that name files of text, and whether each is a side text: a flag beside a main text."""
    is_flag = {
        flag.name: isinstance(info, typer.models.OptionInfo)
        for flag in flags
        for kind, info in pairwise(get_args(flag.annotation))
        if getattr(info, "metavar", None) in ("TEXT", "MODEL|TEXT") and "Path" in str(kind)
    }
    return {name: side and not all(is_flag.values()) for name, side in is_flag.items()}


def _mark_texts(
    arguments: dict[str, Any], texts: dict[str, bool], field: str | None, input_format: str | None
) -> None:
    """Make the files carry --field and --input-format with them, so that no command has to pass those on."""
    if field is None and input_format is None:
        return
    from lmtools.text.sources import with_layout

    has_side_text = any(arguments[name] for name, is_side_text in texts.items() if is_side_text)
    for name, is_side_text in texts.items():
        default = [Path("-")] if name in ("text", "texts") else None
        if text := arguments[name] or default:
            arguments[name] = with_layout(
                text, field, input_format, is_side_text=is_side_text, is_one_of_several=has_side_text
            )


def with_flag_groups(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command as typer must see it: with each group's flags in its place, and then --jobs and --quiet.

    One that takes a file shown as TEXT also gets --field and --input-format, unless it declares them itself.
    """
    command = inspect.unwrap(command)  # A subcommand is expanded each time that the application is built.
    parameters, common = inspect.signature(command).parameters, FlagGroup(_every_command)
    groups = {
        name: mark
        for name, parameter in parameters.items()
        for mark in get_args(parameter.annotation)
        if isinstance(mark, FlagGroup)
    }

    flags = [
        flag
        for name, parameter in parameters.items()
        for flag in (groups[name].flags.values() if name in groups else [parameter])
    ]
    layout = FlagGroup(_layout)
    texts = {} if layout.flags.keys() & {flag.name for flag in flags} else _text_flags(flags)
    flags += [*(layout.flags.values() if texts else ()), *common.flags.values()]

    @functools.wraps(command)
    def expanded(**arguments: Any) -> Any:
        EXAMPLE.set(str(command.__doc__).rpartition("Example:")[2].strip())
        if texts:
            _mark_texts(arguments, texts, *layout.take(arguments))
        with common.take(arguments):
            built = {name: group.take(arguments) for name, group in groups.items()}
            return command(**arguments, **built)

    flags = [flag.replace(kind=flag.KEYWORD_ONLY) for flag in flags]
    expanded.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    expanded.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return expanded
