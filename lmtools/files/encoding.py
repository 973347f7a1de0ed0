"""Encodings by name, and the errors that say which name to give.

Names mean what they do on the web and in Windows, so Shift_JIS and EUC-JP include ① and 髙.
"""

import codecs
import re
from typing import Any

import webencodings

from lmtools.errors import FormatError, UsageError

_HEAD_BYTES = 1 << 12
_WESTERN_ENCODINGS = ("cp1252", "cp1250", "macintosh", "shift_jis")
_OTHER_ENCODINGS = ("shift_jis", "euc-jp", "gb18030", "big5", "euc-kr", "cp1251")
_MISTAKEN_FOR_UTF8 = {
    rb"(?:[^\0]\0){6}": "utf-16le",
    rb"(?:\0[^\0]){6}": "utf-16be",
    rb"[\0-\x7f]*\x1b\$[B@][\0-\x7f]*$": "iso-2022-jp",
}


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


def refuse_unnamed_encoding(head: bytes, name: str, encoding: str) -> None:
    """Text in some encodings is valid UTF-8 too, and read as that it would silently be nonsense."""
    for sign, actual in _MISTAKEN_FOR_UTF8.items():
        if re.match(sign, head[:_HEAD_BYTES]) and find_encoding(encoding).name in (
            "utf-8",
            "shift_jis",
            "euc-jp",
        ):
            raise FormatError(f"{name}: this looks like {actual}; add --encoding {actual}")


def encoding_advice(error: UnicodeDecodeError) -> str:
    """What to try with bytes that are not UTF-8: those of the usual encodings that can decode them."""
    lines = error.object[error.object.rfind(b"\n", 0, error.start) + 1 :][: 1 << 16]
    lines = lines[: lines.rfind(b"\n") + 1] or lines[:_HEAD_BYTES]
    if b"\0" in lines:
        return "it is binary data, or else UTF-16, which --encoding utf-16le or utf-16be reads"
    # Western text has a few such bytes among its letters, and other scripts have them in long runs.
    is_western = not re.search(rb"[\x80-\xff]{4}|(?:[\x80-\xff][\x40-\xff]){3}", lines)
    names = _WESTERN_ENCODINGS if is_western else _OTHER_ENCODINGS
    possible = [
        name
        for name in names
        if "\ufffd" not in find_encoding(name).codec_info.decode(lines, LENIENT)[0][:-1]
    ]
    return "name its encoding, which may be " + " or ".join(
        f"--encoding {name}" for name in possible or names
    )
