"""evallm's prompt."""

import os
import sys
from typing import Any

from lmtools.cli.cmu.commands import EVALLM_COMMANDS
from lmtools.cli.cmu.flags import call, parse
from lmtools.cmu.evallm import Evallm
from lmtools.cmu.files import Dialect
from lmtools.errors import LmtoolsError, UsageError
from lmtools.files.jobs import note_input
from lmtools.text.sources import split_tokens


def _obey(session: Evallm, name: str, arguments: list[str]) -> None:
    if name == "help":
        print(*(command.help(name) for name, command in EVALLM_COMMANDS.items()), "Usage: quit", sep="\n\n")
    elif name in EVALLM_COMMANDS:
        command = EVALLM_COMMANDS[name]
        call(command, getattr(session, command.function), parse(command, arguments))
    else:
        raise UsageError(
            f"{name!r} is not supported; the commands are {', '.join(EVALLM_COMMANDS)}, help and quit"
        )


def evallm(
    *,
    arpa: str | None = None,
    binary: str | None = None,
    context: str | None = None,
    dialect: Dialect = "cmu",
    **scoring: Any,
) -> None:
    """Score the text in `scoring`, or else obey standard input. A failed command fails the run, at its end."""
    if scoring and "text" not in scoring:
        raise UsageError(
            f"-{next(iter(scoring))} needs -text FILE; or give it at the prompt, after perplexity"
        )
    session, failures = Evallm(arpa, binary, context, dialect), 0
    if scoring:
        return session.perplexity(**scoring)
    note_input("-")
    while True:
        print("evallm : ", end="\n" if dialect == "cmu" and not sys.stdin.isatty() else "", flush=True)
        line = sys.stdin.buffer.readline()
        words = split_tokens(os.fsdecode(line))
        if not line or words == ["quit"]:
            break
        try:
            if words:
                _obey(session, "perplexity" if words[0] == "pp" else words[0], words[1:])
        except LmtoolsError as error:
            print(f"lmtools: {error}", file=sys.stderr)
            failures += not sys.stdin.isatty()
    if dialect == "palmkit":
        print("evallm : done.")
    if failures:
        raise LmtoolsError(f"{failures} of evallm's commands failed")
    return None
