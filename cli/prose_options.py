"""The flags that `collect`, `filter` and `select` share."""

from pathlib import Path
from typing import Annotated

import typer

Lang = Annotated[
    str | None,
    typer.Option(
        metavar="CODE",
        help="The language to keep; ja and en are built in. Default: that of the keywords or text.",
    ),
]
Reference = Annotated[
    Path | None, typer.Option(metavar="TEXT", help="Clean text to judge by, in any language.", readable=False)
]
Model = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A word or character model to judge by.", readable=False)
]
Like = Annotated[
    Path | None,
    typer.Option(metavar="TEXT", help="Keep the lines that suit this in-domain text.", readable=False),
]
Keep = Annotated[
    float | None,
    typer.Option(metavar="SHARE", help="Keep this share, such as 0.1, by --like. Default: tuned."),
]
Format = Annotated[
    str | None,
    typer.Option(metavar="text|jsonl", help="jsonl gives each sentence's source. Default: as -o is named."),
]
Rejects = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="Write each dropped line and its reason, as JSON Lines.", readable=False
    ),
]
