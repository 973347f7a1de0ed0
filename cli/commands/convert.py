"""`lmtools convert`."""

from pathlib import Path
from typing import Annotated

import typer

from lmtools.cli import options
from lmtools.cli.flag_groups import flag
from lmtools.cli.model_output import ModelFlags


def command(
    model: options.ModelFile = Path("-"),
    order: Annotated[int | None, flag("N", "Lower the order.")] = None,
    unk: Annotated[str | None, flag("WORD", "How to spell the unknown word. Default: as it is.")] = None,
    expand: Annotated[bool, typer.Option("--expand", help="Turn a class model into a word model.")] = False,
    ngrams: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="With --expand: at most N n-grams above the unigrams. "
            "Default: 5 million, and twice the class n-grams.",
        ),
    ] = None,
    output: ModelFlags = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Write a model as binary (-o NAME.lmb) or clean ARPA; lower its order, or expand its classes.

    Example: lmtools convert model.arpa.gz -o model.lmb
    """
    [file] = options.inputs([model])
    options.model_output(output.file)
    output.check_order_of([] if order else [file])

    from lmtools.editing.converting import convert

    converted = convert(file, order=order, unk=unk, expand=expand, ngrams=ngrams, encoding=encoding)
    converted.save(output)
