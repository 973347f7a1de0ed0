"""`lmtools export`: everything that a recogniser needs, in one folder."""

from pathlib import Path
from typing import Annotated

import typer

from lmtools.cli import options, speech_options
from lmtools.cli.flag_groups import flag
from lmtools.errors import UsageError

_EXAMPLE = "lmtools export julius corpus.txt -o dictation"

command = typer.Typer(
    no_args_is_help=True, help=f"Make what a speech recogniser needs from raw text.\n\nExample: {_EXAMPLE}"
)


@command.command()
def julius(
    output: Annotated[Path, flag("FOLDER", "Where to write.", "--output", "-o")],
    texts: options.Texts = None,
    vocab_size: Annotated[
        int, flag("N", "Keep the N commonest words; 60000 is the other usual size.")
    ] = 20_000,
    order: Annotated[int, flag("N", "The order of the backward model.")] = 3,
    cutoffs: Annotated[
        str, flag("K,K", "For each order from 2: drop the n-grams seen K times or fewer.")
    ] = "1",
    smoothing: Annotated[str, flag("NAME", "As in train.")] = "witten-bell",
    keep: options.Keep = None,
    min_order: options.MinOrder = 2,
    classes: Annotated[
        str | None, flag("tags|N|FILE", "A class model: parts of speech, N learnt classes, or a list.")
    ] = None,
    transparent: Annotated[
        Path | None,
        flag(
            "FILE",
            "Fillers, a word a line: scored, but skipped as context. Default: えー, あのー and the like.",
        ),
    ] = None,
    no_transparent: Annotated[
        bool, typer.Option("--no-transparent", help="Skip no word as context.")
    ] = False,
    readings: Annotated[Path | None, flag("FILE", "Lines of a word and its pronunciations in kana.")] = None,
    dictionary: options.Dictionary = None,
    user_dictionary: options.UserDictionary = None,
    encoding: options.Encoding = "utf-8",
    output_encoding: speech_options.OutputEncoding = None,
) -> None:
    """Make Julius's two language models, dictionary and jconf from raw Japanese text.

    Example: lmtools export julius corpus.txt --vocab-size 60000 -o dictation
    """
    files, limits = options.inputs(texts), options.counts_list(cutoffs, "--cutoffs 1,1")
    if transparent and no_transparent:
        raise UsageError("give --transparent or --no-transparent, but not both")

    from lmtools.speech.julius.dictionary import FILLERS
    from lmtools.speech.julius.export import export_julius

    export_julius(
        files,
        output,
        vocab_size=vocab_size,
        order=order,
        cutoffs=limits or [],
        smoothing=smoothing,
        keep=keep,
        min_order=min_order,
        classes=int(classes) if classes and classes.isdecimal() else classes,
        transparent=transparent or (() if no_transparent else FILLERS),
        readings=readings,
        dictionary=dictionary,
        user_dictionary=user_dictionary,
        encoding=encoding,
        output_encoding=output_encoding,
    )
