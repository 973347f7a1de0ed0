"""`lmtools train`."""

from pathlib import Path
from typing import Annotated

import typer

from lmtools.cli import options, training_options
from lmtools.cli.flag_groups import flag, flags_under
from lmtools.cli.model_output import ModelFlags

SMOOTHINGS = ["witten-bell", "witten-bell-interpolated", "kneser-ney", "good-turing", "absolute", "linear"]

_best = flags_under("The best model for a size")


def command(
    texts: options.Texts = None,
    order: training_options.Order = 3,
    smoothing: Annotated[
        str | None,
        flag(
            "NAME", f"One of {', '.join(SMOOTHINGS)}. Default: the first.", autocompletion=lambda: SMOOTHINGS
        ),
    ] = None,
    cutoffs: Annotated[
        str | None, flag("K,K", "For each order from 2: drop the n-grams seen K times or fewer.")
    ] = None,
    reverse: Annotated[
        bool, typer.Option("--reverse", help="Predict each word from those after it.")
    ] = False,
    classes: Annotated[
        str | None,
        flag(
            "tags|N|FILE",
            "A class model: from word+class tokens, from N classes learnt from the text, or from a list.",
        ),
    ] = None,
    tune: Annotated[
        Path | None,
        _best("TEXT", "Fit the smoothing, classes and each input's weight to held-out text.", readable=False),
    ] = None,
    ngrams: Annotated[int | None, _best("N", "Prune to this many n-grams above the unigrams.")] = None,
    size: Annotated[str | None, _best("SIZE", "Prune to a file of this size, such as 50MB.")] = None,
    counting: training_options.Counting = None,
    lang: options.RawText = None,
    output: ModelFlags = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Train an n-gram model on text; with --tune, the best one for a size.

    Example: lmtools train corpus.txt --order 4 --smoothing kneser-ney -o model.arpa
    """
    files = options.inputs(texts)
    if tune:
        options.inputs([*files, tune])
    options.model_output(output.file)
    output.check(order, has_classes=classes is not None)
    limits = options.counts_list(cutoffs, "--cutoffs 0,1")

    output = output.numbered_by(counting["vocab"], encoding)

    from lmtools import train

    model = train(
        files,
        order=order,
        smoothing=smoothing,
        cutoffs=limits,
        reverse=reverse,
        lang=lang,
        classes=classes,
        tune=tune,
        ngrams=ngrams,
        size=size,
        to=output,
        encoding=encoding,
        **counting,
    )
    model.save(output, memory=counting["memory"], temp_dir=counting["temp_dir"])
