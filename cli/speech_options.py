"""The flags that the speech commands share."""

from pathlib import Path
from typing import Annotated

from lmtools.cli.flag_groups import flag

Lexicon = Annotated[
    Path | None, flag("FILE", "Pronunciations. Default: pocketsphinx's English.", readable=False)
]
AcousticModel = Annotated[Path | None, flag("DIR", "A pocketsphinx acoustic model. Default: US English.")]
OutputEncoding = Annotated[
    str | None,
    flag(
        "utf-8|euc-jp|shift_jis",
        "The encoding of Julius's files. Default: the input's if it is one of these, or else utf-8.",
    ),
]
