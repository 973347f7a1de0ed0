"""The flags that `train` and `count` share."""

from pathlib import Path
from typing import Annotated

import typer

_VOCABULARY = "Vocabulary"
_LARGE = "Large corpora"

Order = Annotated[int, typer.Option(metavar="N", help="The longest n-gram, from 1 to 20.")]
Weights = Annotated[
    str | None, typer.Option(metavar="W,W", help="Multiply each input's counts, as in 3,1. Default: 1 each.")
]
Vocab = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="A fixed vocabulary or lexicon, a word a line.", rich_help_panel=_VOCABULARY
    ),
]
VocabSize = Annotated[
    int | None, typer.Option(metavar="N", help="Keep the N commonest words.", rich_help_panel=_VOCABULARY)
]
Unk = Annotated[
    str | None,
    typer.Option(
        metavar="WORD",
        help="How to spell the unknown word. Default: as --vocab does, or `<unk>`.",
        rich_help_panel=_VOCABULARY,
    ),
]
Closed = Annotated[
    bool,
    typer.Option(
        "--closed", help="No unknown word: skip n-grams with other words.", rich_help_panel=_VOCABULARY
    ),
]
Memory = Annotated[
    str | None,
    typer.Option(
        metavar="SIZE",
        help="A limit for the whole process, such as 2G. Default: what the machine or container has free.",
        rich_help_panel=_LARGE,
    ),
]
TempDir = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="Where to keep what does not fit. Default: TMPDIR.", rich_help_panel=_LARGE
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.", rich_help_panel=_LARGE
    ),
]
