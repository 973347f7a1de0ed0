"""`lmtools demo`."""

from pathlib import Path
from typing import Annotated

from lmtools.cli.flag_groups import flag


def command(
    output: Annotated[
        Path | None, flag("DIR", "A new folder to keep the texts and models in.", "--output", "-o")
    ] = None,
) -> None:
    """Segment, train, merge, prune and score two small Japanese sample texts, offline.

    Example: lmtools demo -o demo-models
    """
    from lmtools.corpora.demo import demo
    from lmtools.files.writing import write_lines

    write_lines("-", [str(demo(output))])
