"""MeCab dictionaries: finding them, checking them, and naming them by their content."""

import os
import struct
import zlib
from pathlib import Path

from lmtools.errors import FormatError, LmtoolsError
from lmtools.files.reading import File

_HEADER = struct.Struct("<4I24x32s")  # Magic, version, kind, number of words; then the character set.
_MAGIC = 0xEF718F77  # MeCab stores this XOR the file's size.
_SYSTEM, _USER = 0, 1
_CHECKSUM_BYTES = 1 << 20


def dictionary_folder(dictionary: File | None) -> Path:
    """The given folder, or unidic-lite's. fugashi itself would prefer `unidic`, even an empty one."""
    import unidic_lite

    return Path(dictionary or unidic_lite.DICDIR)


def _fingerprint(path: Path, kind: int, remedy: str) -> str:
    """The size and checksum of a compiled dictionary. A system dictionary is large, so only its start is read."""
    try:
        with open(path, "rb") as stream:
            data = stream.read(_CHECKSUM_BYTES if kind == _SYSTEM else -1)
    except OSError as error:
        raise LmtoolsError(f"{path}: cannot read it: {error.strerror}; {remedy}") from None
    magic, _, found_kind, words, charset = _HEADER.unpack_from(data.ljust(_HEADER.size))
    if magic ^ _MAGIC != os.path.getsize(path) or found_kind != kind:
        raise FormatError(f"{path}: not the right kind of MeCab dictionary, or cut short; {remedy}")
    charset = charset.rstrip(b"\0").decode(errors="replace")
    if charset.lower() not in ("utf8", "utf-8", "utf_8"):
        raise FormatError(f"{path}: the dictionary is in {charset}; compile it with -t utf8")
    return f"{words} words, crc32 {zlib.crc32(data):08x}"


def dictionary_name(dictionary: File | None) -> str:
    """A name for a system dictionary that is the same on every machine."""
    import unidic_lite

    remedy = "--dictionary takes the folder that holds sys.dic"
    given, bundled = (
        _fingerprint(dictionary_folder(folder) / "sys.dic", _SYSTEM, remedy) for folder in (dictionary, None)
    )
    return f"unidic-lite {unidic_lite.VERSION}" if given == bundled else given


def user_dictionary_name(user_dictionary: File) -> str:
    """A name for a user dictionary that is the same on every machine."""
    remedy = "--user-dictionary takes a compiled file: fugashi-build-dict -d DICTIONARY -u user.dic words.csv"
    return _fingerprint(Path(user_dictionary), _USER, remedy)
