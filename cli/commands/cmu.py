"""`lmtools cmu`. Its commands take single-dash flags, so typer only finds the name; see `cli.cmu`."""

from typing import Annotated

import typer

from lmtools.cli.cmu.commands import COMMANDS
from lmtools.cli.cmu.flags import run
from lmtools.cli.flag_groups import flag

_UNPARSED = {"allow_extra_args": True, "ignore_unknown_options": True, "allow_interspersed_args": False}

command = typer.Typer(no_args_is_help=True)


@command.callback()
def _group(
    context: typer.Context,
    dialect: Annotated[
        str, flag("cmu|palmkit", "Whose defaults and formats to follow where they differ.")
    ] = "cmu",
) -> None:
    """Run the commands of the CMU-Cambridge toolkit and palmkit, with their own flags.

    Example: lmtools cmu text2wfreq < corpus.txt | lmtools cmu wfreq2vocab -top 5000 > words.vocab
    """
    context.obj = dialect


def _run(context: typer.Context) -> None:
    name = str(context.info_name)
    run(name, COMMANDS[name], context.args, context.obj)


for _name, _command in COMMANDS.items():
    command.command(_name, help=_command.summary, context_settings=_UNPARSED, add_help_option=False)(_run)
