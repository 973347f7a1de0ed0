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


def with_flag_groups(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command as typer must see it: with each group's flags in its place, and then --jobs and --quiet."""
    command = inspect.unwrap(command)  # A subcommand is expanded each time that the application is built.
    parameters, common = inspect.signature(command).parameters, FlagGroup(_every_command)
    groups = {
        name: mark
        for name, parameter in parameters.items()
        for mark in get_args(parameter.annotation)
        if isinstance(mark, FlagGroup)
    }

    @functools.wraps(command)
    def expanded(**arguments: Any) -> Any:
        EXAMPLE.set(str(command.__doc__).rpartition("Example:")[2].strip())
        with common.take(arguments):
            built = {name: group.take(arguments) for name, group in groups.items()}
            return command(**arguments, **built)

    flags = [
        flag.replace(kind=flag.KEYWORD_ONLY)
        for name, parameter in parameters.items()
        for flag in (groups[name].flags.values() if name in groups else [parameter])
    ] + [flag.replace(kind=flag.KEYWORD_ONLY) for flag in common.flags.values()]
    expanded.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    expanded.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return expanded
