"""Flags that several commands share, defined once and handed to each command as one object.

A group is a function whose parameters are the flags and whose result is the object. A command asks for it
with one parameter, annotated `Annotated[Result, FlagGroup(function)]`.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, get_args

import typer

from lmtools.cli.console import be_quiet


def flags_under(heading: str) -> Callable[..., Any]:
    """Makes flags that the help lists under a heading, from a placeholder, a description and any names."""
    return lambda metavar, help, *names, **more: typer.Option(
        *names, metavar=metavar, help=help, rich_help_panel=heading, **more
    )


_Quiet = Annotated[
    bool, flags_under("Common")("", "No progress or summary.", "--quiet", "-q", callback=be_quiet)
]


@dataclass(frozen=True)
class FlagGroup:
    """Marks a command's parameter as standing for all the parameters of `build`."""

    build: Callable[..., Any]

    @property
    def flags(self) -> dict[str, inspect.Parameter]:
        return dict(inspect.signature(self.build).parameters)


def with_flag_groups(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command as typer must see it: each group's parameter gives way to its flags, and --quiet is added."""
    parameters = dict(inspect.signature(command).parameters)
    parameters["quiet"] = inspect.Parameter(
        "quiet", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=_Quiet
    )
    groups = {
        name: mark
        for name, parameter in parameters.items()
        for mark in get_args(parameter.annotation)
        if isinstance(mark, FlagGroup)
    }

    @functools.wraps(command)
    def expanded(quiet: bool = False, **arguments: Any) -> Any:
        for name, group in groups.items():
            arguments[name] = group.build(**{flag: arguments.pop(flag) for flag in group.flags})
        return command(**arguments)

    flags = [
        flag.replace(kind=flag.KEYWORD_ONLY)
        for name, parameter in parameters.items()
        for flag in (groups[name].flags.values() if name in groups else [parameter])
    ]
    expanded.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    expanded.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return expanded
