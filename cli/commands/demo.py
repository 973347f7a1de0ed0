"""`lmtools demo`."""

from pathlib import Path
from typing import Annotated

from lmtools.cli.flag_groups import flag
from lmtools.errors import UsageError


def command(
    output: Annotated[
        Path | None, flag("DIR", "A new folder to keep the texts and models in.", "--output", "-o")
    ] = None,
    texts: Annotated[
        Path | None, flag("DIR", "Only copy the tutorial's English texts into this new folder.")
    ] = None,
) -> None:
    """Train, merge, prune and score models of two small Japanese texts, and export one to Julius.

    Example: lmtools demo -o demo-models
    """
    if texts is not None:
        if output is not None:
            raise UsageError("--texts only copies the tutorial's texts; leave out -o")
        from lmtools.corpora.tutorial import copy_texts

        return copy_texts(texts)

    from lmtools.corpora.demo import demo
    from lmtools.files.writing import write_lines

    return write_lines("-", [str(demo(output))])
