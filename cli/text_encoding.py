"""`--text-encoding`, for the commands whose `--encoding` is that of Julius's own files."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from lmtools.errors import FormatError

TextEncoding = Annotated[str, typer.Option(metavar="NAME", help="The text's encoding, such as shift_jis.")]


@contextmanager
def naming_text_encoding() -> Iterator[None]:
    """Make the reader's advice name the flag that applies."""
    try:
        yield
    except FormatError as error:
        raise FormatError(str(error).replace("--encoding", "--text-encoding")) from None
