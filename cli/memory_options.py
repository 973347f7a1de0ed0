"""The flags of every command that can keep its work in temporary files."""

from pathlib import Path
from typing import Annotated

from lmtools.cli.flag_groups import flags_under

large = flags_under("Large jobs")

Memory = Annotated[
    str | None, large("SIZE", "A limit for the whole process, such as 2G. Default: what is free.")
]
TempDir = Annotated[Path | None, large("DIR", "Where to keep what does not fit. Default: TMPDIR.")]
