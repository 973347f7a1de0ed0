"""The encoding of the files that Julius loads. It compares and prints words as bytes."""

from lmtools.errors import UsageError
from lmtools.files.encoding import find_encoding

ENCODINGS = ("utf-8", "euc-jp", "shift_jis")


def julius_encoding(output_encoding: str | None, input_encoding: str = "utf-8") -> str:
    """One of `ENCODINGS`: that asked for, or else the input's, which an older install shares; or UTF-8."""
    names = {find_encoding(name).codec_info.name: name for name in ENCODINGS}
    found = names.get(find_encoding(output_encoding or input_encoding).codec_info.name)
    if output_encoding and not found:
        raise UsageError(f"--output-encoding takes {' or '.join(ENCODINGS)}, not {output_encoding!r}")
    return found or "utf-8"
