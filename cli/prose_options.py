"""The flags that `collect`, `filter` and `select` share."""

from pathlib import Path
from typing import Annotated

from lmtools.cli.flag_groups import flag

Lang = Annotated[
    str | None,
    flag("CODE", "The language to keep; ja and en are built in. Default: that of the keywords or text."),
]
Reference = Annotated[Path | None, flag("TEXT", "Clean text to judge by, in any language.", readable=False)]
Model = Annotated[Path | None, flag("FILE", "A word or character model to judge by.", readable=False)]
Like = Annotated[Path | None, flag("TEXT", "Keep the lines that suit this in-domain text.", readable=False)]
Keep = Annotated[float | None, flag("SHARE", "Keep this share, such as 0.1, by --like. Default: tuned.")]
Extract = Annotated[
    str,
    flag("all|article", "Judge all of a page's text, or only its article, without comments and side notes."),
]
Format = Annotated[
    str | None,
    flag(
        "NAME",
        "text; or jsonl, parquet, csv, tsv or xlsx, with sources or other columns. Default: as -o is named.",
    ),
]
Rejects = Annotated[
    Path | None,
    flag("FILE", "Write each dropped line and its reason, as JSON Lines or as it is named.", readable=False),
]
