"""`lmtools train`."""

from pathlib import Path
from typing import Annotated

import typer

from lmtools.cli import options

_VOCABULARY = "Vocabulary"


def command(
    texts: options.Texts = None,
    order: Annotated[int, typer.Option(metavar="N", help="The longest n-gram, from 1 to 20.")] = 3,
    smoothing: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="witten-bell, witten-bell-interpolated, kneser-ney, good-turing, absolute or linear.",
        ),
    ] = "witten-bell",
    cutoffs: Annotated[
        str | None,
        typer.Option(metavar="K,K", help="For each order from 2: drop the n-grams seen K times or fewer."),
    ] = None,
    reverse: Annotated[
        bool, typer.Option("--reverse", help="Predict each word from those after it.")
    ] = False,
    vocab: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A fixed vocabulary or lexicon, a word a line.", rich_help_panel=_VOCABULARY
        ),
    ] = None,
    vocab_size: Annotated[
        int | None, typer.Option(metavar="N", help="Keep the N commonest words.", rich_help_panel=_VOCABULARY)
    ] = None,
    unk: Annotated[
        str, typer.Option(metavar="WORD", help="How to spell the unknown word.", rich_help_panel=_VOCABULARY)
    ] = "<unk>",
    closed: Annotated[
        bool,
        typer.Option(
            "--closed", help="No unknown word: skip n-grams with other words.", rich_help_panel=_VOCABULARY
        ),
    ] = False,
    lang: options.Lang = None,
    unit: options.Unit = "word",
    dictionary: options.Dictionary = None,
    user_dictionary: options.UserDictionary = None,
    output: options.Output = "-",
    encoding: options.Encoding = "utf-8",
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
) -> None:
    """Train an n-gram model on text, a sentence a line.

    Example: lmtools train corpus.txt --order 4 --smoothing kneser-ney -o model.arpa
    """
    example = "lmtools train corpus.txt -o model.arpa"
    files, output = options.inputs(texts, example), options.model_output(output, example)
    limits = options.counts_list(cutoffs, "--cutoffs 0,1")

    from lmtools import train
    from lmtools.text.tokenised import choose_segmenter

    model = train(
        files,
        order=order,
        smoothing=smoothing,
        cutoffs=limits,
        vocab=vocab,
        vocab_size=vocab_size,
        unk=unk,
        closed=closed,
        reverse=reverse,
        lang=choose_segmenter(lang, unit, dictionary, user_dictionary),
        encoding=encoding,
        jobs=jobs,
    )
    model.save(output, jobs=jobs)
