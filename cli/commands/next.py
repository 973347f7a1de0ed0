"""`lmtools next`."""

from typing import Annotated

import typer

from lmtools.cli import options, scoring
from lmtools.cli.flag_groups import flag
from lmtools.files.cells import table_cell
from lmtools.files.writing import write_lines


def command(
    model: options.ModelFile,
    context: Annotated[
        list[str] | None, typer.Argument(metavar="WORD", help="The first words of a sentence.")
    ] = None,
    prefix: Annotated[
        str | None,
        flag(
            "TEXT",
            "Complete a word that starts with these letters. With '', list only words, as a keyboard would.",
        ),
    ] = None,
    top: Annotated[int, flag("K", "How many words to list.")] = 10,
    everything: Annotated[bool, typer.Option("--all", help="List the whole distribution.")] = False,
    bos: Annotated[bool, typer.Option(help="Whether the words start a sentence.")] = True,
    wrapping: scoring.WrappingFlags = scoring.UNWRAPPED,
    lang: options.RawText = None,
    output: options.Output = "-",
    encoding: options.Encoding = "utf-8",
) -> None:
    """List the likeliest next words, with their probabilities.

    Example: lmtools next model.lmb once upon a --top 5
    """
    options.inputs([model])
    scorer, how = wrapping.open(model, lang, encoding)
    words = scorer.next(
        " ".join(context or []), None if everything else top, prefix=prefix, bos=bos, lang=how
    )
    write_lines(output, (f"{table_cell(word)}\t{prob:.6g}" for word, prob in words))
