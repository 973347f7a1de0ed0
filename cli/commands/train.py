"""`lmtools train`."""

from typing import Annotated

import typer

from lmtools.cli import options, training_options

SMOOTHINGS = ["witten-bell", "witten-bell-interpolated", "kneser-ney", "good-turing", "absolute", "linear"]


def command(
    texts: options.Texts = None,
    order: training_options.Order = 3,
    smoothing: Annotated[
        str,
        typer.Option(
            metavar="NAME", help=f"One of {', '.join(SMOOTHINGS)}.", autocompletion=lambda: SMOOTHINGS
        ),
    ] = "witten-bell",
    cutoffs: Annotated[
        str | None,
        typer.Option(metavar="K,K", help="For each order from 2: drop the n-grams seen K times or fewer."),
    ] = None,
    reverse: Annotated[
        bool, typer.Option("--reverse", help="Predict each word from those after it.")
    ] = False,
    vocab: training_options.Vocab = None,
    vocab_size: training_options.VocabSize = None,
    unk: training_options.Unk = None,
    closed: training_options.Closed = False,
    classes: Annotated[
        str | None,
        typer.Option(
            metavar="tags|N|FILE",
            help="A class model: from word+class tokens, from N classes learnt from the text, or from a list.",
        ),
    ] = None,
    counts: Annotated[
        bool, typer.Option("--counts", help="The inputs are files of counts, as lmtools count writes them.")
    ] = False,
    weights: training_options.Weights = None,
    memory: training_options.Memory = None,
    temp_dir: training_options.TempDir = None,
    scheduler: training_options.Scheduler = None,
    lang: options.RawText = None,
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
        lang=lang,
        weights=options.comma_list(weights, float, "--weights 3,1"),
        classes=classes,
        counts=counts,
        memory=memory,
        temp_dir=temp_dir,
        scheduler=scheduler,
        encoding=encoding,
        jobs=jobs,
    )
    model.save(output, jobs=jobs)
