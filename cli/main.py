"""The `lmtools` command: finds the subcommand, and turns errors into exit statuses."""

import _thread
import atexit
import gc
import importlib
import os
import signal
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

import typer

from lmtools.cli import console, standard_streams
from lmtools.cli.flag_groups import with_flag_groups
from lmtools.cli.guards import keeping_inputs
from lmtools.cli.plain_values import convert_quickly
from lmtools.errors import LmtoolsError, UsageError

_CLOSED_PIPE = 141
"""What a shell reports for a tool that SIGPIPE ended."""

_HELP = ["-h", "--help"]

JOBS = {
    "Build models": ["segment", "train", "count", "cluster", "demo"],
    "Adapt and shrink models": ["merge", "prune", "curve", "convert"],
    "Use models": ["ppl", "score", "next", "sample", "info", "check"],
    "Gather text": ["collect", "filter", "select"],
    "Speech recognition": ["decode", "rescore", "recognize", "wer", "export", "grammar", "corpus"],
    "Older toolkits": ["cmu"],
}


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"lmtools {version('lmtools')}")
        raise typer.Exit


def _root(
    version: bool = typer.Option(False, "--version", callback=_show_version, help="Show the version."),
) -> None:
    """N-gram language models: train, convert, merge, prune, score and decode.

    Example: lmtools train corpus.txt | lmtools prune --keep 0.1 > small.arpa
    """


def _show_plainly(parameter: Any) -> None:
    """Have the help leave out Python's types, such as `<list[Path]>`, and the braces of `{MODEL}`."""
    if parameter.param_type_name == "argument":
        parameter.metavar = parameter.metavar or parameter.name.upper()
        name = parameter.metavar if parameter.required else f"[{parameter.metavar}]"
        parameter.get_usage_pieces = lambda _: [name + "..." * (parameter.nargs != 1)]
        parameter.display_type_rich = lambda ctx: None
    elif parameter.is_flag:
        parameter.metavar = ""


def _guard_and_tidy(command: Any, name: str = "") -> None:
    """Guard the inputs of a command and its subcommands, and tidy their help."""
    for parameter in command.get_params(typer.Context(command, help_option_names=_HELP)):
        _show_plainly(parameter)
        if hasattr(parameter, "get_runtime_param"):
            convert_quickly(parameter)
    if command.callback:
        command.callback = keeping_inputs(name, command.callback)
    for own_name, subcommand in getattr(command, "commands", {}).items():
        _guard_and_tidy(subcommand, f"{name} {own_name}".strip())


def _expand_flag_groups(app: typer.Typer) -> None:
    for group in app.registered_groups:
        _expand_flag_groups(group.typer_instance or typer.Typer())
    for command in app.registered_commands:
        if command.callback and not command.context_settings:  # Those of `cmu` parse their own flags.
            command.callback = with_flag_groups(command.callback)


def build_app(wanted: str | None = None) -> Callable[..., Any]:
    """The application. If `wanted` names a command, only that one is loaded."""
    app = typer.Typer(
        no_args_is_help=True,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": _HELP},
    )
    app.callback()(_root)
    job_of = {name: job for job, names in JOBS.items() for name in names}
    for name in [wanted] if wanted in job_of else job_of:
        command = importlib.import_module(f"lmtools.cli.commands.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=job_of[name])
        else:
            app.command(name, rich_help_panel=job_of[name])(command)
    _expand_flag_groups(app)
    root = typer.main.get_command(app)
    _guard_and_tidy(root)
    return root


def _terminate(number: int, frame: FrameType | None) -> None:
    """Unwind as Ctrl-C does, so that temporary and partial files are removed."""
    raise SystemExit(128 + number)


def _repeat_lost_signal(lost: Any) -> None:
    """Python drops an exception that is raised in a finaliser. If it stood for a signal, send that again."""
    if isinstance(lost.exc_value, KeyboardInterrupt | SystemExit):
        number = getattr(lost.exc_value, "code", 128 + signal.SIGINT) - 128
        again = threading.Timer(0.01, _thread.interrupt_main, [number])
        again.daemon = True
        again.start()
    elif not isinstance(lost.exc_value, AttributeError):  # An object that a signal left half made gives that.
        sys.__unraisablehook__(lost)


def run(arguments: list[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        try:
            with console.reporting():
                build_app(arguments[0] if arguments else None)(arguments, prog_name="lmtools")
        except SystemExit as stop:
            if isinstance(stop.__context__, BrokenPipeError):
                return _CLOSED_PIPE
            sys.stdout.flush()
            return int(stop.code or 0)
    except BrokenPipeError:
        return _CLOSED_PIPE
    except OSError as error:  # The library reports its own files. This is what was printed, such as the help.
        print(
            f"lmtools: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}",
            file=sys.stderr,
        )
        return 1
    except LmtoolsError as error:
        print(f"lmtools: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except MemoryError:
        print("lmtools: out of memory; use a smaller model, or give a --memory limit", file=sys.stderr)
        return 1
    return 0


def main() -> None:
    """The entry point."""
    # No command uses BLAS threads, and each costs start-up time and address space.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stop in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(stop) == signal.SIG_DFL:  # Under nohup the signal is ignored, and stays so.
            signal.signal(stop, _terminate)
    sys.unraisablehook = _repeat_lost_signal
    # Collect garbage rarely, since searching the imported modules for cycles would take a fifth of start-up.
    gc.set_threshold(200_000)
    standard_streams.prepare()
    # This runs after all later exit handlers, and saves taking the imported modules apart.
    status: list[int] = []
    atexit.register(lambda: status and os._exit(status[0]))
    status.append(run(sys.argv[1:]))
    standard_streams.abandon_output()
    sys.exit(status[0])


# CPython keeps frames in small chunks, and maps and unmaps one on each call that crosses a chunk's end. Where that
# falls inside a loop of numba's, start-up takes a third longer. A huge first frame gets a chunk with room for all.
main.__code__ = main.__code__.replace(co_stacksize=1 << 16)
