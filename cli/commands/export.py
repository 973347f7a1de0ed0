"""`lmtools export`: what a recogniser needs besides its acoustic model."""

from pathlib import Path
from typing import Annotated

import typer

from lmtools.cli import options, speech_options
from lmtools.cli.flag_groups import flag
from lmtools.errors import UsageError

_EXAMPLE = "lmtools export julius corpus.txt -o dictation"

command = typer.Typer(
    no_args_is_help=True,
    help=f"Make Julius's files, or a dictionary that has all of a model's words.\n\nExample: {_EXAMPLE}",
)


@command.command()
def julius(
    output: Annotated[Path, flag("FOLDER", "Where to write.", "--output", "-o")],
    texts: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="MODEL|TEXT", help="A model, or text files. Default: standard input.", readable=False
        ),
    ] = None,
    vocab_size: Annotated[
        int | None, flag("N", "Keep the N commonest words. Default: 20000 of a text, and all of a model.")
    ] = None,
    order: Annotated[
        int | None, flag("N", "The order of the backward model. Default: 3, or the model's.")
    ] = None,
    cutoffs: Annotated[
        str | None, flag("K,K", "For each order from 2: drop the n-grams seen K times or fewer. Default: 1.")
    ] = None,
    smoothing: Annotated[str | None, flag("NAME", "As in train. Default: witten-bell.")] = None,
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
    lexicon: Annotated[Path | None, flag("FILE", "The model's own .dict or .htkdic, to extend.")] = None,
    dictionary: options.Dictionary = None,
    user_dictionary: options.UserDictionary = None,
    encoding: options.Encoding = "utf-8",
    output_encoding: speech_options.OutputEncoding = None,
) -> None:
    """Make Julius's models, dictionary and jconf from a model, or from raw Japanese text.

    Example: lmtools export julius model.arpa -o dictation
    """
    files, limits = options.inputs(texts), options.counts_list(cutoffs, "--cutoffs 1,1")
    if transparent and no_transparent:
        raise UsageError("give --transparent or --no-transparent, but not both")

    from lmtools.speech.julius.export import export_julius
    from lmtools.speech.julius.words import FILLERS

    export_julius(
        files,
        output,
        vocab_size=vocab_size,
        order=order,
        cutoffs=limits,
        smoothing=smoothing,
        keep=keep,
        min_order=min_order,
        classes=int(classes) if classes and classes.isdecimal() else classes,
        transparent=transparent or (() if no_transparent else FILLERS),
        readings=readings,
        lexicon=lexicon,
        dictionary=dictionary,
        user_dictionary=user_dictionary,
        encoding=encoding,
        output_encoding=output_encoding,
    )


@command.command("lexicon")
def lexicon_command(
    model: options.ModelFile = Path("-"),
    lexicon: speech_options.Lexicon = None,
    output: options.Output = "-",
    encoding: options.Encoding = "utf-8",
) -> None:
    """Add a model's new words to a pronunciation dictionary, for pocketsphinx, Kaldi or Vosk.

    Their pronunciations are guessed from their spelling, and come last so that you can correct them. Name the output
    .dict or .dic for pocketsphinx.

    Example: lmtools export lexicon adapted.lm.bin -o adapted.dict
    """
    [file] = options.inputs([model])

    from lmtools import export_lexicon

    export_lexicon(file, output, lexicon=lexicon, encoding=encoding)
