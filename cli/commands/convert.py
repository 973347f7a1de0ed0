"""`lmtools convert`."""

from pathlib import Path
from typing import Annotated

import typer

from lmtools.cli import options


def command(
    model: options.ModelFile = Path("-"),
    order: Annotated[int | None, typer.Option(metavar="N", help="Lower the order.")] = None,
    output: options.Output = "-",
    encoding: options.Encoding = "utf-8",
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
) -> None:
    """Write a model in the binary format (-o NAME.lmb) or as clean ARPA text, or lower its order.

    Example: lmtools convert model.arpa.gz -o model.lmb
    """
    example = "lmtools convert model.arpa -o model.lmb"
    [file], output = options.inputs([model], example), options.model_output(output, example)

    from lmtools.model.converting import convert

    convert(file, order=order, encoding=encoding, jobs=jobs).save(output, jobs=jobs)
