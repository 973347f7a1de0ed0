"""Encodings by name, as the web and Windows mean them: Shift_JIS and EUC-JP include ① and 髙."""

import codecs
from typing import Any

import webencodings

from lmtools.errors import UsageError


def find_encoding(name: str) -> Any:
    """The `webencodings.Encoding` for a web or Python name."""
    try:
        encoding = webencodings.lookup(name) or webencodings.Encoding(name, codecs.lookup(name))
        "a".encode(encoding.codec_info.name, STRICT)  # Refuses codecs such as "hex" that are not for text.
    except (LookupError, UnicodeError):
        raise UsageError(f"unknown encoding {name!r}; try --encoding shift_jis, euc-jp or latin-1") from None
    return encoding


def _vendor_character(error: UnicodeError) -> tuple[str, int]:
    """Decode the NEC and IBM rows of EUC-JP, which Python only has in cp932. Other errors stand."""
    if isinstance(error, UnicodeDecodeError) and error.encoding == "euc_jp":
        pair = error.object[error.start : error.start + 2]
        if len(pair) == 2 and min(pair) >= 0xA1 and max(pair) <= 0xFE:
            lead, trail = divmod((pair[0] - 0xA1) * 94 + pair[1] - 0xA1, 188)
            shifted = [lead + (0x81 if lead < 0x1F else 0xC1), trail + (0x40 if trail < 0x3F else 0x41)]
            character = bytes(shifted).decode("cp932", "replace")
            if "\ufffd" not in character:
                return character, error.start + 2
    raise error


def _vendor_character_or_mark(error: UnicodeError) -> tuple[str | bytes, int]:
    try:
        return _vendor_character(error)
    except UnicodeError:
        return codecs.replace_errors(error)


STRICT, LENIENT = "lmtools-strict", "lmtools-lenient"
codecs.register_error(STRICT, _vendor_character)
codecs.register_error(LENIENT, _vendor_character_or_mark)
