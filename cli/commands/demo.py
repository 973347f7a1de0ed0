"""`lmtools demo`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="A new folder to keep the texts and models in."),
    ] = None,
) -> None:
    """Segment, train, merge, prune and score two small Japanese sample texts, offline.

    Example: lmtools demo -o demo-models
    """
    from lmtools.corpora.demo import demo
    from lmtools.files.writing import write_lines

    write_lines("-", [str(demo(output))])
