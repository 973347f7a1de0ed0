"""The flags that the speech commands share."""

from pathlib import Path
from typing import Annotated

import typer

Lexicon = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Pronunciations. Default: pocketsphinx's English.", readable=False),
]
AcousticModel = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A pocketsphinx acoustic model. Default: US English.")
]
OutputEncoding = Annotated[
    str | None,
    typer.Option(
        metavar="utf-8|euc-jp|shift_jis",
        help="The encoding of Julius's files. Default: the input's if it is one of these, or else utf-8.",
    ),
]
